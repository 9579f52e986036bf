"""The rules of one language, by name."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

from scanner.rules.names import expand, last_part
from scanner.rules.schema import Entry, Kind, Misuse, Propagator, Renderer, RuleFile, Sanitiser, Sink, Source, Validator

Rule = TypeVar("Rule", Source, Sanitiser, Validator, Propagator, Renderer)


class RuleIndex:
    def __init__(
        self, language: str, every_file: Sequence[RuleFile], own: Iterable[RuleFile], kinds: dict[str, Kind]
    ) -> None:
        files = [file for file in every_file if file.language == language]
        self.kinds = kinds
        self.modules = frozenset(module for file in files for module in file.modules)
        self.all_kinds = frozenset(kinds)
        self._aliases = {name: meant for f in files for names, meant in f.aliases.items() for name in expand(names)}
        self.parameters = {name: meant for f in files for name, meant in f.parameters.items()}
        self.conventional = {last_part(name): name for f in files for names in f.conventional for name in expand(names)}
        self.protections = {
            n: text for f in files for names, text in f.protections.items() for n in self._names([names])
        }
        self.exits = frozenset(self._names(names for f in files for names in f.exits))
        self.channels = {n: channel for f in files for channel, names in f.channels.items() for n in self._names(names)}
        self.conversions = frozenset(self._names(names for f in files for names in f.conversions))
        written = (name for f in files for names in (*f.channels.values(), f.conversions) for name in names)
        self.channel_words = frozenset(last_part(name).strip("()") for name in _expanded(written))
        # Masking rests on the calls that take a secret, so any language's count.
        secretive = (rule for f in every_file for rule in f.operation if rule.does == "takes a secret")
        operations = (*secretive, *(rule for f in files for rule in f.operation))
        self.operations = {(name, rule.does): rule for rule in operations for name in _expanded(rule.names)}
        self.operation_words = frozenset((last_part(name), does) for name, does in self.operations)
        self.misuses: dict[str, list[Misuse]] = {}
        for misuse in (rule for f in files for rule in f.misuse):
            for name in _expanded(misuse.names):
                self.misuses.setdefault(name, []).append(misuse)
        self.misuse_words = frozenset(map(last_part, self.misuses))
        self.sources = self._by_name(rule for f in files for rule in f.source)
        self.sanitisers = self._by_name(rule for f in files for rule in f.sanitiser)
        self.validators = self._by_name(rule for f in files for rule in f.validator)
        self.propagators = self._by_name(rule for f in files for rule in f.propagator)
        self.renderers = self._by_name(rule for f in files for rule in f.renderer)
        self.sinks: dict[str, list[Sink]] = {}
        for sink in (rule for f in files for rule in f.sink):
            for name in self._names(sink.names):
                self.sinks.setdefault(name, []).append(sink)

        self.sink_words = frozenset(map(last_part, self.sinks))

        self.entries: dict[tuple[str, str], Entry] = {
            (name, rule.on): rule for f in files for rule in f.entry for name in self._names(rule.names)
        }
        self.entry_words = frozenset(last_part(name) for name, on in self.entries if on == "argument")
        tables = (self.sources, self.sanitisers, self.validators, self.propagators, self.renderers, self.sinks)
        self.described = self.exits.union(*tables)
        # These alone may name the project's own functions.
        own = [file for file in own if file.language == language]
        patterns = (rule.names for f in own for table in _call_tables(f) for rule in table)
        self.own_names = frozenset(self._names(pattern for names in patterns for pattern in names))
        aliases = (*self._aliases, *self._aliases.values(), *self.parameters.values())
        entries = (name for name, _ in self.entries)
        self._prefixes = prefixes_of({*self.described, *self.protections, *aliases, *entries, *self._settings()})
        self.words = frozenset(last_part(name).replace("()", "") for name in self._prefixes)
        # The objects that request data can be read from.
        requested = frozenset(name for name, source in self.sources.items() if source.origin == "request")
        self.source_owners = frozenset(name.rpartition(".")[0] for name in requested) - {"", "*"}
        self.request_names = requested | self.source_owners | {f"*.{name}" for name in self.parameters}
        self.wildcards = frozenset(
            name[2:] for name in (*self.request_names, *self.protections, *self.sinks) if name[:2] == "*."
        )
        self._canonical: dict[str, str] = {}
        self._along: dict[str, tuple[str, ...]] = {}

    def step(self, owner: str, suffix: str) -> str:
        """The name of a member (`.read`) or the result (`()`) of `owner`, or "" once no rule can be about it."""
        name = self.aliased(owner, suffix)
        return name if name in self._prefixes else self._aliases.get(f"{owner}{suffix[0]}*", "")

    def canonical(self, name: str) -> str:
        """`name` with every alias along it applied, or "" if no rule can be about it."""
        known = self._canonical.get(name)
        if known is None:
            first, *rest = _parts(name)
            known = self.step("", first) if first else ""
            for part in rest:
                known = known and self.step(known, part)
            self._canonical[name] = known
        return known

    def along(self, name: str) -> tuple[str, ...]:
        """The canonical names of `name` and of its owners, among those that a rule or a protection is about."""
        known = self._along.get(name)
        if known is None:
            owners = map(self.canonical, accumulate(_parts(name)))
            tables = (self.described, self.source_owners, self.protections)
            known = self._along[name] = tuple(owner for owner in owners if any(owner in table for table in tables))
        return known

    def aliased(self, owner: str, suffix: str) -> str:
        return self._aliases.get(owner + suffix, owner + suffix)

    def _settings(self) -> Iterator[str]:
        for sink in (sink for sinks in self.sinks.values() for sink in sinks):
            for values in (*sink.when.values(), *sink.unless.values()):
                yield from (value for value in values if isinstance(value, str))

    def _names(self, patterns: Iterable[str]) -> list[str]:
        names = set()
        for written in _expanded(patterns):
            name = ""
            for part in _parts(written):
                name = self.aliased(name, part)
            names.add(name)
        return sorted(names)

    def _by_name(self, rules: Iterable[Rule]) -> dict[str, Rule]:
        return {name: rule for rule in rules for name in self._names(rule.names)}


def _expanded(patterns: Iterable[str]) -> Iterator[str]:
    return (name for pattern in patterns for name in expand(pattern))


def _call_tables(file: RuleFile) -> tuple[Sequence[Source | Sink | Sanitiser | Validator | Propagator], ...]:
    return (file.source, file.sink, file.sanitiser, file.validator, file.propagator)


def _parts(name: str) -> list[str]:
    """`a`, `.b`, `()` for `a.b()`."""
    return name.replace(".", " .").replace("()", " ()").split(" ")


def prefixes_of(names: Iterable[str]) -> frozenset[str]:
    found: set[str] = set()
    for name in names:
        while name and name not in found:
            found.add(name)
            name = name[:-2] if name.endswith("()") else name.rpartition(".")[0]
    return frozenset(found)
