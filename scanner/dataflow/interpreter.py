"""Runs a unit's statements over what is known of their values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import of_each_item
from scanner.dataflow.expressions import EVALUATORS
from scanner.dataflow.frame import STATE_HOLDERS, Frame
from scanner.dataflow.function_values import as_value, closed, invoke
from scanner.dataflow.library_calls import call_unknown, reach_sinks
from scanner.dataflow.liveness import renewed_in
from scanner.dataflow.members import key_of
from scanner.dataflow.names import PROJECT, parameter_value
from scanner.dataflow.operators import branches
from scanner.dataflow.outer_variables import assign_class_variable, is_own_class
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.state import State, checked, join
from scanner.dataflow.summary import Callee, Summaries
from scanner.dataflow.taint import ANY, REQUEST_STATE
from scanner.dataflow.values import UNKNOWN, Value, any_of, constant, either, made_from, sequence
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.outline import spelling
from scanner.program.symbols import Program
from scanner.program.syntax import last_name

# Past this many steps in one unit, each loop and each lambda is followed once, so the cost stays linear.
MOST_STEPS = 50_000
_MANY_STEPS = 2_000  # past these, a lambda is not run again on the same data, whatever else has changed
_KEPT_RUNS = 4  # of one lambda
_LOOP_PASSES = 2  # and more, while data still spreads
_DEEPEST_CALL = 48  # of a lambda, counted as `_depth` is
_READS = frozenset({ir.Name, ir.Attribute, ir.Index, ir.Slice, ir.Call})
_CATCH_ALL = frozenset({"Exception", "BaseException", "RuntimeException", "Throwable"})
_TOO_MANY_STEPS = f"over {MOST_STEPS:,} steps"


@dataclass
class Exits:
    """The ways out of the function and of the loop that are being run."""

    returns: list[tuple[ir.Node, Value, State]] = field(default_factory=list)
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


class _Run(NamedTuple):
    """Of a lambda."""

    given: object
    result: Value
    assigned: list[tuple[str, Value]]  # to the variables around it


class Interpreter(Frame):
    def __init__(
        self, program: Program, unit_id: UnitId, callees: Mapping[str, Callee], summaries: Summaries | None = None
    ) -> None:
        super().__init__(program, unit_id, callees, summaries)
        self.exits = Exits()
        self._depth = 0  # of the expressions and blocks being run
        self._running: list[int] = []  # lambdas
        self._has_run: set[int] = set()
        self._runs: dict[int, tuple[_Run, ...]] = {}

    def evaluate(self, expr: ir.Expr) -> Value:
        self.steps += 1
        self._depth += 1
        value = EVALUATORS[type(expr)](self, expr)
        self._depth -= 1
        # What is made from checked data carries its facts. Only what is read may not have them yet.
        if self.state.checks and value.taints and type(expr) in _READS:
            value = checked(value, self.state.checks)
        self.seen[id(expr)] = value
        return value

    def run(self, body: tuple[ir.Stmt, ...], state: State | None) -> State | None:
        """The state after `body`, or None if it never gets to its end."""
        for statement in body:
            if state is None:
                break
            self.state, waiting = state, len(self.lambdas)
            self._depth += 1
            state = self._statement(statement)
            if self.ended:
                self.ended, state = False, None
            for index in range(waiting, len(self.lambdas)):
                if index not in self._has_run:  # stored or returned: it may be called from anywhere
                    self.state = (state or self.state).assuming()
                    self.run_lambda(index, [])
            self._depth -= 1
        return state

    def invoke(self, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
        result = invoke(self, node, function, arguments)
        if result is None and isinstance(node.callee, ir.Name):
            return call_unknown(self, node, node.callee.id, UNKNOWN, arguments)
        return result

    def run_lambda(self, index: int, arguments: list[Value], seen: dict[str, Value] | None = None) -> Value:
        """`seen` are the variables that it keeps from a scope that has ended."""
        if index >= len(self.lambdas) or index in self._running:
            return made_from(*arguments)
        if self._depth > _DEEPEST_CALL or (self.steps > MOST_STEPS and index in self._has_run):
            self.limits.add("callbacks nested too deeply" if self._depth > _DEEPEST_CALL else _TOO_MANY_STEPS)
            return made_from(*arguments)
        given = self._data_for(arguments, seen) if self.steps > _MANY_STEPS else None
        run = next((each for each in self._runs.get(index, ()) if each.given == given), None)
        if run is None:
            run = _Run(given, *self._enter(index, arguments, seen))
            if given is not None:
                self._runs[index] = (run, *self._runs.get(index, ()))[:_KEPT_RUNS]
        variables = self.state.variables
        for name, value in run.assigned:
            if name in variables:
                variables[name] = either(variables[name], value)
        return run.result

    def _data_for(self, arguments: list[Value], seen: dict[str, Value] | None) -> object:
        held = {name: value for name, value in self.state.variables.items() if value.all_taints()}
        return arguments, seen, held, self.state.checks

    def _enter(
        self, index: int, arguments: list[Value], seen: dict[str, Value] | None
    ) -> tuple[Value, list[tuple[str, Value]]]:
        function, outside, exits, ended = self.lambdas[index], self.state, self.exits, self.ended
        self._has_run.add(index)
        self._running.append(index)
        self.exits, self.ended, inside = Exits(), False, outside.assuming()
        inside.variables |= seen or {}
        for position, parameter in enumerate(function.parameters):
            if parameter.kind == "rest":
                inside.variables[parameter.name] = sequence(arguments[position:], whole=False)
                continue
            given = arguments[position] if position < len(arguments) else UNKNOWN
            declared = parameter_value(self, parameter)
            inside.variables[parameter.name] = semantics_of(self.language).callback_argument(
                position, parameter, declared, given
            )
        end = self.run(function.body, inside)
        returns = self.exits.returns
        self._running.pop()
        self.state, self.exits, self.ended = outside, exits, ended
        own = {parameter.name for parameter in function.parameters}.union(seen or ())
        assigned = [
            (name, value)
            for state in filter(None, (end, *(state for _, _, state in returns)))
            for name, value in state.variables.items()
            if outside.variables.get(name, value) is not value and name not in own
        ]
        return any_of(closed(self, value, state.variables) for _, value, state in returns), assigned

    def as_declared(self, owner: ir.Expr, name: str, value: Value) -> Value:
        return semantics_of(self.language).as_declared(self, owner, name, value)

    def assign(self, target: ir.Expr, value: Value) -> None:
        if isinstance(target, ir.Name):
            self.state.variables[target.id] = value
        elif isinstance(target, ir.Attribute | ir.Index):
            self._assign_member(target, value)
        elif isinstance(target, ir.Items):
            self._unpack(target, value)
        elif isinstance(target, ir.Entries):
            for key, item in target.entries:
                self.assign(item, self.member(value, key_of(self.evaluate(key)), target) if key else value)
        elif isinstance(target, ir.Spread):
            self.assign(target.value, made_from(value))
        elif isinstance(target, ir.Slice):
            self.assign(target.value, sequence((), whole=False).holding(self.evaluate(target.value), value))
        elif isinstance(target, ir.Bind):  # a target with a default
            self.assign(target.target, either(value, self.evaluate(target.value)))

    def _unpack(self, target: ir.Items, value: Value) -> None:
        size = len(target.items)
        star = next((index for index, item in enumerate(target.items) if isinstance(item, ir.Spread)), size)
        for index, item in enumerate(target.items):
            if isinstance(item, ir.Spread) and value.whole:
                self.assign(item.value, sequence((value.items or ())[index : index + 1 - size or None]))
            else:
                place = str(index) if index < star else str(index - size) if value.whole else ANY
                self.assign(item, self.member(value, place, target))

    def _assign_member(self, target: ir.Attribute | ir.Index, value: Value) -> None:
        owner = self.evaluate(target.value)
        key = constant(target.name) if isinstance(target, ir.Attribute) else self.evaluate(target.key)
        if value.taints or value.depth or key.taints:
            self._reach_by_assignment(target, owner, key, value)
            semantics_of(self.language).assign(self, target, owner, key, value)
        if isinstance(target, ir.Attribute) and (owner is PROJECT or is_own_class(self, target.value)):
            assign_class_variable(self, target, value)
        if owner is PROJECT or (owner.library and owner.library in self.rules.sinks):
            return
        if owner.library in STATE_HOLDERS and key.text and self.is_kept_on(owner, key.text):
            self.state.variables[REQUEST_STATE] = self.request_state().with_field(key.text, value)
            return
        index = key.constant
        if owner.items is not None and isinstance(index, int) and 0 <= index < len(owner.items):
            items = (*owner.items[:index], value, *owner.items[index + 1 :])
            changed = sequence(items, whole=owner.whole, rest=owner.taints)
        elif key.is_constant and owner.items is None:
            changed = owner.with_field(key_of(key), value)
        elif owner.fields is not None or (owner.items is None and key.taints):
            changed = owner.with_entry(key, value)
        else:
            changed = (sequence((), whole=False).holding(owner) if owner.items else owner).holding(key, value)
        self.alias(owner, changed)
        if isinstance(target.value, ir.Name):
            self.state.variables[target.value.id] = changed
        elif isinstance(target.value, ir.Attribute | ir.Index) and self.steps < MOST_STEPS:
            self._assign_member(target.value, changed)
        elif isinstance(target.value, ir.Attribute | ir.Index) and value.all_taints():
            self.limits.add(_TOO_MANY_STEPS)

    def _reach_by_assignment(self, target: ir.Attribute | ir.Index, owner: Value, key: Value, value: Value) -> None:
        if isinstance(target, ir.Attribute):
            names = (owner.library and self.rules.step(owner.library, f".{target.name}"), f"*.{target.name}")
        else:
            names = (owner.library, f"*.{target.value.name}" if isinstance(target.value, ir.Attribute) else "")
        sinks = next(filter(None, map(self.rules.sinks.get, names)), [])
        arguments = Arguments(self.rules, self.site(target), owner)
        arguments.positional = [value, key]
        spelt = spelling(target if isinstance(target, ir.Attribute) else target.value)
        reach_sinks(self, [sink for sink in sinks if sink.on == "assign"], arguments, spelt)

    def _statement(self, node: ir.Stmt) -> State | None:
        if isinstance(node, ir.Evaluate):
            self.discarded = node.value
            self.evaluate(node.value)
        elif isinstance(node, ir.Assign):
            value = self.evaluate(node.value) if node.value is not None else UNKNOWN
            if node.annotation is not None and value.taints:
                value = semantics_of(self.language).as_typed(self, node.annotation, value)
            for target in node.targets:
                self.assign(target, value)
        elif isinstance(node, ir.If):
            then, otherwise = branches(self, node.test)
            self.ended = False
            return join((self.run(node.then, then), self.run(node.otherwise, otherwise)))
        elif isinstance(node, ir.Return):
            value = self.evaluate(node.value) if node.value is not None else constant(None)
            value = as_value(self, node.value, value)
            if not self.ended:
                self.exits.returns.append((node, made_from(value) if node.resumes else value, self.state.assuming()))
            return self.state if node.resumes else None
        elif isinstance(node, ir.Raise):
            if node.value is not None:
                raised = node.value.callee if isinstance(node.value, ir.Call) else None
                self.note_raised(last_name(raised), self.evaluate(node.value))
            return None
        elif isinstance(node, ir.Jump):
            (self.exits.breaks if node.kind == "break" else self.exits.continues).append(self.state)
            return None
        elif isinstance(node, ir.Loop):
            return self._loop(node)
        elif isinstance(node, ir.Try):
            return self._try(node)
        elif isinstance(node, ir.With):
            for entered, bound in node.items:
                value = self.evaluate(entered)
                if bound is not None:
                    self.assign(bound, value)
            before, self.ended = self.state.assuming(), False
            suppresses = any(semantics_of(self.language).swallows_errors(item) for item, _ in node.items)
            return join((self.run(node.body, self.state), before if suppresses else None))
        return self.state

    def _loop(self, node: ir.Loop) -> State | None:
        over = self.evaluate(node.over) if node.target else UNKNOWN
        item = self.item_of(over, node) if node.target else UNKNOWN
        outer, before = self.exits, self.state
        self.exits = Exits(outer.returns)
        head, done = self._next_pass(node, before)
        if isinstance(node.over, ir.Call | ir.Items) and over.whole:  # a variable may have been filled out of sight
            head, done = (head, None) if over.items else (None, done)
        elif isinstance(node.over, ir.Call) and node.over.args and last_name(node.over) == "split":
            done = None  # there is always one piece
        end = None
        for passes in count(1):
            if head is None:
                break
            self.state = head.assuming()
            if node.target is not None:
                self.assign(node.target, item)
            end = join((self.run(node.body, self.state), *self.exits.continues))
            self.exits.continues.clear()
            again, left = self._next_pass(node, end) if end else (None, None)
            done = join((done, left))
            if again is None or not self._widens(head, again, node, is_late=passes >= _LOOP_PASSES):
                break
            if self.steps > MOST_STEPS:
                self.limits.add(_TOO_MANY_STEPS)
                break
        if done is None and node.target is None and not isinstance(node.over, ir.Const):
            done = head  # what it waits for may be changed out of sight
        breaks, self.exits = self.exits.breaks, outer
        if done and end and item.taints and not breaks:
            done = done.assuming(of_each_item(end.checks, item, are_keys=self.language.loops_over_keys))
        return join((self.run(node.otherwise, done), *breaks))

    def _widens(self, head: State, again: State, node: ir.Loop, *, is_late: bool) -> bool:
        """Whether a further pass would start with more."""
        before = head.variables.copy()
        if not head.absorb(again):
            return False
        has_closures = self.lambdas or self.program.children(self.unit_id)
        renewed = () if has_closures else renewed_in(self.unit, node)
        return any(
            self._needs_a_pass(before.get(name, UNKNOWN), value, is_late=is_late)
            for name, value in head.variables.items()
            if value is not before.get(name) and name not in renewed
        )

    def _needs_a_pass(self, old: Value, new: Value, *, is_late: bool) -> bool:
        """Late on, only further data counts, or a flag that may now open a branch; not a further form."""
        if self.steps > MOST_STEPS:
            return not new.sources() <= old.sources()
        return not is_late or (old.is_constant and not new.is_constant) or not new.sources() <= old.sources()

    def _next_pass(self, node: ir.Loop, state: State) -> tuple[State | None, State | None]:
        """The states in which a loop goes round, and in which it ends."""
        self.state = state.assuming()
        outcomes = branches(self, node.over) if node.target is None else (self.state, state.assuming())
        self.ended = False
        return outcomes

    def _try(self, node: ir.Try) -> State | None:
        state: State | None = self.state
        raised = self.state.assuming()
        earlier, self.raised = self.raised, {}
        for statement in node.body:
            if state is not None:
                raised.absorb(state)
                state = self.run((statement,), state)
                if state is None or not isinstance(statement, ir.Assign | ir.Evaluate):
                    raised.absorb(state or self.state)
        thrown, self.raised = self.raised, earlier
        ends = [self.run(node.otherwise, state)]
        for catch in node.catches:
            caught = raised.assuming()
            exception = any_of([thrown.pop(name) for name in list(thrown) if _catches(catch, name)])
            if catch.name:
                caught.variables[catch.name] = exception
            ends.append(self.run(catch.body, caught))
        for name, value in thrown.items():
            self.note_raised(name, value)
        end = join(ends)
        after = self.run(node.final, end or raised)
        return after if end else None


def _catches(catch: ir.Catch, exception: str) -> bool:
    named = [last_name(node) for node in ir.walk(catch.caught)]
    return not named or not exception or exception in named or not _CATCH_ALL.isdisjoint(named)
