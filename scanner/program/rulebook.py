"""All that a scan knows before it reads any code: the languages, their rules, and the user's own."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import astuple

from scanner.model.hashing import digest
from scanner.program.language import Language, Languages
from scanner.rules.index import RuleIndex, prefixes_of
from scanner.rules.names import expand
from scanner.rules.reader import SHARED_RULES, check_rule_file, read_rule_file, read_rule_files
from scanner.rules.schema import GuardKind, Kind, RuleFile


class Rules:
    def __init__(self, languages: Languages, built_in: tuple[RuleFile, ...], own: tuple[RuleFile, ...] = ()) -> None:
        self.languages = languages
        self.own = own
        self.files = built_in + own
        self.kinds: dict[str, Kind] = {kind.name: kind for file in self.files for kind in file.kind}
        self._indexes: dict[str, RuleIndex] = {}
        self._written: dict[str, frozenset[str]] = {}

    @cached_property
    def digest(self) -> str:
        return digest(self.files)

    @cached_property
    def libraries(self) -> frozenset[tuple[str, str]]:
        """Each (language, top-level module) that a rules file describes."""
        return frozenset((file.language, module) for file in self.files for module in file.modules)

    @cached_property
    def guards(self) -> dict[str, GuardKind]:
        """What each named guard does. A name is a library's, or the end of a dotted path in the project."""
        guards = (guard for file in self.files for guard in file.guard)
        return {name: guard.kind for guard in guards for pattern in guard.names for name in expand(pattern)}

    def knows(self, language: Language, name: str) -> bool:
        """Whether any rule is about this name of a library, or about a member of it."""
        if language.rules not in self._written:
            files = (file for file in self.files if file.language == language.rules)
            self._written[language.rules] = prefixes_of(name for file in files for name in _written_names(file))
        return bool(self.of(language.rules).canonical(name)) or name in self._written[language.rules]

    def of(self, language: str) -> RuleIndex:
        if language not in self._indexes:
            self._indexes[language] = RuleIndex(language, self.files, self.own, self.kinds)
        return self._indexes[language]

    def extended(self, written: Sequence[tuple[str, str]]) -> "Rules":
        """With more of the user's own, from (text, origin) pairs. Raises InputError."""
        marks = {each.name: each.decorator_mark for each in self.languages.all if each.rules == each.name}
        added = [each for text, origin in written for each in read_rule_files(text, origin, list(marks))]
        built_in = self.files[: len(self.files) - len(self.own)]
        rules = Rules(self.languages, built_in, (*self.own, *(file for file, _ in added)))
        for file, origin in added:
            check_rule_file(file, origin, rules.kinds, marks)
        return rules


def _written_names(file: RuleFile) -> Iterator[str]:
    rules = (rule for table in astuple(file) if isinstance(table, tuple) for rule in table)
    listed = (*(getattr(rule, "names", ()) for rule in rules), *file.channels.values(), file.conversions)
    return (name for patterns in listed for pattern in patterns for name in expand(pattern))


def read_rules(languages: Languages, written: Sequence[tuple[str, str]]) -> Rules:
    """The built-in rules, and the user's own from (text, origin) pairs. Raises InputError."""
    return _built_in(languages).extended(written) if written else _built_in(languages)


@cache
def _built_in(languages: Languages) -> Rules:
    folders = {each.rules_folder: each.rules for each in languages.all} | {SHARED_RULES: languages.all[0].name}
    paths = sorted((path for folder in folders for path in folder.glob("*.toml")), key=Path.as_posix)
    files = (read_rule_file(path.read_text(encoding="utf-8"), path.name, folders[path.parent]) for path in paths)
    return Rules(languages, tuple(files))
