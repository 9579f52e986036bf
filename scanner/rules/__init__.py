"""Sources, sinks, sanitisers and guards, as TOML: one file per library, and the user's own."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from scanner.model.hashing import digest
from scanner.rules.index import RuleIndex
from scanner.rules.names import expand
from scanner.rules.reader import check_rule_file, read_rule_file, read_text
from scanner.rules.schema import GuardKind, Kind, RuleFile


class Rules:
    def __init__(self, built_in: tuple[RuleFile, ...], own: tuple[RuleFile, ...] = ()) -> None:
        self.own = own
        self.files = built_in + own
        self.kinds: dict[str, Kind] = {kind.name: kind for file in self.files for kind in file.kind}
        self._indexes: dict[str, RuleIndex] = {}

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

    def of(self, language: str) -> RuleIndex:
        if language not in self._indexes:
            self._indexes[language] = RuleIndex(language, self.files, self.own, self.kinds)
        return self._indexes[language]


def load_rules(user_files: Sequence[Path] = (), texts: Iterable[tuple[str, str]] = ()) -> Rules:
    """The built-in rules, and the user's own from files and from (text, origin) pairs. Raises InputError."""
    written = [*((read_text(path), str(path)) for path in user_files), *texts]
    if not written:
        return _built_in()
    own = [(read_rule_file(text, origin), origin) for text, origin in written]
    rules = Rules(_built_in().files, tuple(file for file, _ in own))
    for file, origin in own:
        check_rule_file(file, origin, rules.kinds)
    return rules


@cache
def _built_in() -> Rules:
    paths = sorted(Path(__file__).parents[1].glob("**/rules/*.toml"), key=Path.as_posix)
    return Rules(tuple(read_rule_file(path.read_text(encoding="utf-8"), path.name) for path in paths))
