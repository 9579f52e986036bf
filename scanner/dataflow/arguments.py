"""The evaluated arguments of a call, and how rules pick among them."""

import re

from scanner.dataflow.command_lines import operands_of_command
from scanner.dataflow.members import member
from scanner.dataflow.taint import ANY, OPAQUE, PARSED, SEAL, UNSURE
from scanner.dataflow.values import UNKNOWN, Value, made_from, record, sequence, taints_of
from scanner.model.ir import Site
from scanner.rules.index import RuleIndex
from scanner.rules.schema import Argument, Setting

_SHELL = re.compile(
    r"(?:.*[/\\])?(?:(?:ba|z|da|k)?sh|cmd|powershell|pwsh|python[\d.]*|node|perl|ruby|php|osascript)(?:\.exe)?"
)
_UNSURE = frozenset({UNSURE})
_RUNS_NEXT = frozenset({"-c", "/c", "/C", "-e", "-Command", "-lc"})


class Arguments:
    __slots__ = ("more", "more_named", "named", "positional", "receiver", "rules", "site")

    def __init__(self, rules: RuleIndex, site: Site, receiver: Value | None = None) -> None:
        self.rules = rules
        self.site = site
        self.receiver = receiver
        self.positional: list[Value] = []
        self.named: dict[str, Value] = {}
        self.more: Value | None = None  # any of the positional arguments that were spread
        self.more_named: Value | None = None  # a mapping that was spread

    def at(self, index: int) -> Value | None:
        return self.positional[index] if index < len(self.positional) else self.more

    def all(self) -> list[Value]:
        return [*self.positional, *self.named.values(), *filter(None, (self.more, self.more_named))]

    def flat(self) -> list[Value]:
        """The positional ones, and a few for any that were spread."""
        return self.positional if self.more is None else [*self.positional, *[self.more] * 3]

    def as_sequence(self, start: int = 0) -> Value:
        rest = taints_of([self.more]) if self.more else ()
        return sequence(self.positional[start:], whole=self.more is None, rest=rest)

    def as_record(self, without: tuple[str, ...] = (), library: str = "") -> Value:
        fields = {name: value for name, value in self.named.items() if name not in without}
        more = self.more_named or UNKNOWN
        return record(fields | (more.fields or {}), more.taints, library)

    def select(self, selector: Argument) -> list[Value]:
        """The values that a rule's `arguments` entry names."""
        first, *path = str(selector).split(".")
        if first == "*" and path in (["*program"], ["*options"]):
            found = [self.as_sequence()]
        elif first == "*":
            found = [*self.positional, *filter(None, [self.more])]
        elif first == "**":
            found = [*(() if path else self.named.values()), *filter(None, [self.more_named])]
        else:
            value = (
                self.receiver
                if first == "self"
                else self.at(int(first))
                if first.isdecimal()
                else self.named.get(first)
            )
            found = [value] if value else []
        for name in path:
            found = [part for value in found for part in self._parts(value, name)]
        return found

    def has(self, selector: str, settings: tuple[Setting, ...]) -> bool:
        """Whether an argument has one of the values that a rule's `when` or `unless` lists. "" means absent."""
        first, *fields = selector.split(".")
        values = self.select(first)
        for field in fields:
            values = [value.fields[field] for value in values if value.fields and field in value.fields]
        if not values:
            return "" in settings
        return any(self._is(value, setting) for value in values for setting in settings)

    def _is(self, value: Value, setting: Setting) -> bool:
        if isinstance(setting, bool):
            return value.truth is setting
        if isinstance(setting, str) and setting:
            named = bool(value.library) and value.library == self.rules.canonical(setting)
            text = value.text or value.start
            return named or (text.endswith(setting[1:]) if setting[0] == ANY else text.startswith(setting))
        return value.is_constant and value.constant == setting

    def _parts(self, value: Value, name: str) -> list[Value]:
        if name == "*program":
            return self._program(value)
        if name == "*options":
            return [operands_of_command(value)]
        if name == "*body":  # of a response: not a structure, which is sent as JSON, nor the headers beside it
            body = value.items[0] if value.items else value
            return [] if body.depth else [Value(tuple(taint for taint in body.taints if OPAQUE not in taint.facts))]
        if name == "*keys":
            return [value.own_keys()]
        if name == "*computed":  # the keys that the code put there
            return [value.own_keys()] if value.depth else []
        if name == "*text":  # not an object of options
            return [] if value.depth else [value]
        if name == "*entries":
            whole = tuple(t for t in value.taints if t.exact and (OPAQUE in t.facts or t.origin == "parameter"))
            whole += tuple(t for t in value.taints if PARSED in t.facts and not t.exact and SEAL not in t.path)
            return [value if value.depth else Value(whole)]
        if name.startswith("$") and not (value.fields and name in value.fields):
            return [part for inner in value.members() for part in self._parts(inner, name)]
        return [member(self.rules, value, name, self.site)]

    def _program(self, command: Value) -> list[Value]:
        """What decides the program that a list of arguments runs: its first item, or the script given to a shell."""
        items = command.items or ()
        if items and (items[0].text is None or _SHELL.fullmatch(items[0].text)):
            for index, item in enumerate(items):
                if item.text in _RUNS_NEXT:
                    return [items[0], made_from(*items[index + 1 : index + 2], Value(command.taints))]
        if command.items is None:  # of a parameter that was rearranged, nothing says what comes first
            command = Value(tuple(taint for taint in command.taints if taint.exact or taint.origin != "parameter"))
        if not items:
            command = command.mapped(
                lambda t: t if t.exact or t.built_at or t.path[-1:] == ("split",) else t.knowing(_UNSURE)
            )
        return [member(self.rules, command, "0", self.site)]
