"""Analyses one unit, given the summaries of what it calls."""

from collections.abc import Mapping
from functools import reduce
from itertools import islice
from typing import Literal

from msgspec.structs import replace

from scanner.dataflow.conditions import truthiness
from scanner.dataflow.frame import TEMPLATE_PREFIX
from scanner.dataflow.function_values import closed
from scanner.dataflow.interpreter import Interpreter
from scanner.dataflow.names import instance_library, parameter_value
from scanner.dataflow.outer_variables import CLASS_VARIABLE
from scanner.dataflow.project_calls import captured, carried, essence
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.state import State, checked, join
from scanner.dataflow.summary import Callee, Danger, Hit, Summaries, Summary, UnitFlow
from scanner.dataflow.taint import MARKUP, REQUEST_STATE, Constraint, common, most_telling
from scanner.dataflow.templates import fill
from scanner.dataflow.unproven import kinds_defended
from scanner.dataflow.values import HOLE, UNKNOWN, Value, any_of, constant, sequence
from scanner.model import ir
from scanner.model.ir import Site, UnitId
from scanner.program.outline import outline_of, spelling
from scanner.program.resolver import is_property
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.targets import Instance

MOST_SUMMARY_HITS = 48  # the rest are found from the callee's side, through its inflow
_MOST_EXCEPTIONS = 4
_MOST_OUTER = 8
_MOST_OUTER_CHANGES = 3
_RETURNED = Danger("html", "return", precondition="returned")


class Analysis:
    def __init__(
        self, program: Program, unit_id: UnitId, callees: Mapping[str, Callee], summaries: Summaries | None = None
    ) -> None:
        self.frame = frame = Interpreter(program, unit_id, callees, summaries)
        unit = frame.unit
        parent = program.scope(unit_id.path).parent(unit)
        self._class = UnitId(unit_id.path, parent.key) if parent and parent.kind == "class" else None
        self._parameters = list(unit.parameters)
        self._receiver = self._take_receiver()
        is_in_a_type = parent is None or parent.kind == "class" or unit.is_member
        self._is_method = is_in_a_type or frame.language.receiver_is_parameter
        self._initial = {parameter.name: parameter_value(frame, parameter) for parameter in self._parameters}
        assumed = semantics_of(frame.language).assumed(frame)
        end = frame.run(unit.body, State({name: checked(value, assumed) for name, value in self._initial.items()}))
        self._returns = frame.exits.returns
        for node, value, state in self._returns:
            self._note_returned(node, value, state)
        semantics_of(frame.language).finish(frame)
        if end is not None:
            self._returns.append((ir.Node(0), constant(None), end))

    def flow(self) -> UnitFlow:
        frame = self.frame
        exits = [(closed(frame, value, state.variables), state.checks) for _, value, state in self._returns]
        end = join(state.assuming() for _, _, state in self._returns)
        for inner in frame.program.children(frame.unit_id) if frame.unit.kind == "function" else ():
            visible = captured(frame, inner, (end or frame.state).variables)
            frame.hand_over(inner, carried(frame, visible, Site(*inner, 0), "captured by a nested function"))
        hits = [hit for hit in frame.hits.values() if hit.taint.origin == "parameter" and not hit.danger.precondition]
        summary = replace(
            self._signature(),
            returned=self._returned(exits),
            hits=tuple(sorted(hits, key=lambda hit: hit.danger.kind == "log")[:MOST_SUMMARY_HITS]),
            changes=self._changes(end) if end else {},
            ensures=self._on_parameters(reduce(common, (checks for _, checks in exits))) if exits else (),
            asserts=_asserted(frame.unit),
            never_returns=not exits and self._class is None and isinstance(frame.unit.body[-1], ir.Raise | ir.Evaluate),
            delegated=frame.delegated,
            options=frame.options,
            open_calls=tuple(frame.open_calls.values()),
            hands_back=any(value.all_taints() for value in frame.handed_back),
            raised={name: Value(value.all_taints()) for name, value in islice(frame.raised.items(), _MOST_EXCEPTIONS)},
            may_clear=kinds_defended(frame),
        )
        outputs = (summary.returned, *(v for passing in frame.passings.values() for v in passing.arguments.values()))
        taints = (*(hit.taint for hit in hits), *(taint for value in outputs for taint in value.all_taints()))
        if REQUEST_STATE in summary.changes or any(taint.root == REQUEST_STATE for taint in taints):
            summary = replace(summary, uses_request_state=True)
        summary = self._with_outer(summary)
        preconditions = frozenset(
            "markup" if hit.danger.precondition == "returned" and MARKUP in hit.taint.facts else hit.danger.precondition
            for hit in frame.hits.values()
        )
        return UnitFlow(
            summary, tuple(frame.passings.values()), preconditions, tuple(sorted(frame.limits)), self._possible_flaws()
        )

    def _possible_flaws(self) -> tuple[Hit, ...]:
        """Most functions return what they were given, which is no page."""
        frame, hits = self.frame, tuple(self.frame.hits.values())
        others = tuple(hit for hit in hits if hit.danger != _RETURNED or MARKUP in hit.taint.facts)
        if len(others) == len(hits):
            return hits
        routes = route_table(frame.program).serving(frame.unit_id)
        return hits if semantics_of(frame.language).returns_page(frame.program, frame.unit_id, routes) else others

    def _with_outer(self, summary: Summary) -> Summary:
        """A few are followed call by call. Any captured variable also comes to a function as its inflow."""
        outputs = (summary.returned, *summary.changes.values(), *(v for c in summary.open_calls for v in c.positional))
        taints = (*(hit.taint for hit in summary.hits), *(taint for value in outputs for taint in value.all_taints()))
        roots = [taint.root for taint in taints if taint.origin == "parameter"]
        used = dict.fromkeys((*(call.root for call in summary.open_calls), *summary.changes, *roots))
        outer = tuple(islice(filter(self._is_outer, used), _MOST_OUTER))
        return replace(summary, outer=outer) if outer else summary

    def _is_outer(self, name: str) -> bool:
        unit, outline = self.frame.unit, outline_of(self.frame.unit)
        if unit.kind != "function" or name in self._initial or (name == self._receiver and self._is_method):
            return False
        is_read = name in self.frame.outer_names and name not in outline.origins
        return is_read or name in outline.outer or name.startswith(CLASS_VARIABLE)

    def _take_receiver(self) -> str:
        language, unit = self.frame.language, self.frame.unit
        if not language.receiver_is_parameter:
            return language.receivers[0]
        first = self._parameters[0].name if self._parameters else ""
        is_method = self._class is not None and not any(spelling(mark) == "staticmethod" for mark in unit.decorators)
        if first and self._parameters[0].kind == "plain" and (is_method or first in language.receivers[:1]):
            return self._parameters.pop(0).name
        return ""

    def _note_returned(self, node: ir.Node, value: Value, state: State) -> None:
        frame = self.frame
        for decorator in frame.unit.decorators:  # `@template("page.html")` renders what its function returns
            first = decorator.args[0] if isinstance(decorator, ir.Call) and decorator.args else None
            if isinstance(first, ir.Const) and f"{TEMPLATE_PREFIX}{first.value}" in frame.callees:
                fill(frame, node, str(first.value), value)
        body = semantics_of(frame.language).answer(frame, node, value, state)
        if not body.depth and not body.library.endswith("Response()"):
            frame.reach(frame.site(node), _RETURNED, body.taints)

    def _signature(self) -> Summary:
        unit = self.frame.unit
        if unit.kind == "template":
            return Summary(keyword=tuple(sorted(self.frame.outer_names)), sort="template")
        if unit.kind == "class":
            declared = outline_of(unit).origins.items()
            return Summary(tuple(name for name, origins in declared if origins[0].annotation), sort="class")
        named = {
            kind: tuple(parameter.name for parameter in self._parameters if parameter.kind == kind)
            for kind in ("plain", "keyword", "rest", "keywords")
        }
        rest, keywords = "".join(named["rest"][:1]), "".join(named["keywords"][:1])
        return Summary(named["plain"], named["keyword"], rest, keywords, self._receiver, self._sort())

    def _sort(self) -> Literal["function", "property", "constructor"]:
        unit, language = self.frame.unit, self.frame.language
        if self._class is not None and not set(language.constructors).isdisjoint(unit.binds):
            return "constructor"
        return "property" if is_property(unit) else "function"

    def _returned(self, exits: list[tuple[Value, tuple[Constraint, ...]]]) -> Value:
        frame = self.frame
        made = frame.unit_id if frame.unit.kind == "class" else self._class if self._sort() == "constructor" else None
        if made is not None:
            return Value(library=instance_library(frame, Instance(made)))
        value = any_of(value for value, _ in exits if not value.is_constant or len(exits) == 1)
        value = any_of([value, *frame.handed_back])
        start = value.text or value.start
        value = replace(essence(value), start=start[:40] if "/" in start[:40] else "")
        if len(exits) > 1 and all(len(each.items or ()) == 2 and each.whole for each, _ in exits):  # `ok, error`
            items = [
                self._proving(item, [((each.items or ())[index], checks) for each, checks in exits])
                for index, item in enumerate(value.items or (UNKNOWN, UNKNOWN))
            ]
            value = sequence(items, rest=value.taints)
        return self._proving(value, exits)

    def _proving(self, value: Value, exits: list[tuple[Value, tuple[Constraint, ...]]]) -> Value:
        """`value`, with what holds at all the exits where it may be true, and at all where it may be false."""
        proved, site = [], Site(*self.frame.unit_id, 0)
        for side, outcome in enumerate((True, False)):
            possible = [c + truthiness(each, site)[side] for each, c in exits if _truth(each) in (None, outcome)]
            proved.append(self._on_parameters(reduce(common, possible)) if possible else ())
        return replace(value, when_true=proved[0], when_false=proved[1])

    def _changes(self, end: State) -> dict[str, Value]:
        changes = {}
        rebound = outline_of(self.frame.unit).origins
        for name in (self._receiver, *self._initial, REQUEST_STATE):
            value = end.variables.get(name)
            if value is not None and len(rebound.get(name, ())) < 2 and _is_changed(name, value):
                changes[name] = essence(semantics_of(self.frame.language).widened(value, self.frame.rules.all_kinds))
        outer = ((name, value) for name, value in end.variables.items() if self._is_outer(name))
        added = ((name, tuple(t for t in value.all_taints() if t.root != name)) for name, value in outer)
        flat = ((name, Value(tuple(most_telling(taints, 2)))) for name, taints in added if taints)
        return changes | dict(islice(flat, _MOST_OUTER_CHANGES))

    def _on_parameters(self, checks: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        return tuple(dict.fromkeys(c for c in checks if c.root in self._initial or c.root == self._receiver))


def _truth(value: Value) -> bool | None:
    """A message that is built around some words is never empty."""
    return True if value.start.strip(HOLE) else value.truth


def _asserted(unit: ir.Unit) -> str:
    match unit.body:
        case (ir.If(test=ir.Unary(op="not", operand=ir.Name(id=name)), then=(*before, ir.Raise())), *_):
            return "" if any(isinstance(each, ir.Return) for each in ir.walk(tuple(before))) else name
    return ""


def _is_changed(name: str, value: Value) -> bool:
    if any(taint.root != name for taint in value.all_taints()):
        return True
    is_itself = any(taint.exact and not taint.path for taint in value.taints)
    return any(not field.taints and (field.library or is_itself) for field in value.members())
