"""Calls to the project's own functions, through their summaries."""

from collections.abc import Iterable

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import checks_on
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import read_path
from scanner.dataflow.names import PROJECT
from scanner.dataflow.narrowing import narrowed
from scanner.dataflow.outer_variables import shared_with
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.summary import Callee, Summary
from scanner.dataflow.taint import ANY, CALLED, REQUEST_STATE, UNSURE, Taint, joined
from scanner.dataflow.unproven import MAY_FIT_QUOTES, unproven
from scanner.dataflow.values import UNKNOWN, Value, any_of, either, made_from, record, sequence, taints_of
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site
from scanner.program.indirect_calls import override_of
from scanner.program.links import call_at
from scanner.program.outline import spelling
from scanner.program.targets import Instance, Variable


def call_project(
    frame: Frame, node: ir.Call, callee: Callee, arguments: Arguments, seen: dict[str, Value] | None = None
) -> Value:
    """`seen` are the variables of a closure."""
    summary = callee.summary
    if summary.sort == "class":
        return _plain_instance(frame, summary, arguments)
    written = node.callee
    holder: ir.Expr | None = written.value if isinstance(written, ir.Attribute) else written
    on_super = spelling(holder) in ("super()", "super")
    is_named = isinstance(written, ir.Attribute) and written.name in frame.language.constructors
    creates = summary.sort == "constructor" and not on_super and not is_named
    positional = list(node.args)
    if on_super:
        holder = ir.Name(node.row, frame.language.receivers[0])
        arguments.receiver = frame.evaluate(holder)
    elif (
        summary.receiver
        and arguments.receiver is PROJECT
        and spelling(next(iter(positional), None)) == summary.receiver
        and frame.language.receiver_is_parameter
    ):
        holder, arguments.receiver = positional.pop(0), arguments.positional.pop(0)
    unbound = replace(summary, positional=tuple(p for p in summary.positional if p not in seen)) if seen else summary
    given = _bound(frame, node, unbound, arguments)
    if summary.receiver and not creates and arguments.receiver not in (None, PROJECT):
        given[summary.receiver] = arguments.receiver or UNKNOWN
    shared = shared_with(frame, callee) if summary.outer else {}
    given = shared | given | (seen or {})
    if summary.uses_request_state:
        given[REQUEST_STATE] = frame.request_state()
    if frame.state.checks and semantics_of(frame.language).narrows_arguments:
        given = {name: narrowed(frame.rules, value, frame.state.checks) for name, value in given.items()}
    note = f"passed to `{callee.symbol}`"
    substitution = Substitution(frame.rules, given.get, arguments.site, note)
    _make_open_calls(frame, node, summary, given, substitution)
    is_unsure = _is_linked_by_name(frame, node)
    apply_hits(frame, summary, substitution, is_unsure=is_unsure)
    for name, raised in summary.raised.items():
        frame.note_raised(name, substitution.value(raised))
    handed = {name: value.mapped(_unsure) for name, value in given.items()} if is_unsure else given
    frame.hand_over(callee.unit_id, carried(frame, handed, arguments.site, note))
    returning = Substitution(frame.rules, given.get, arguments.site, f"returned by `{callee.symbol}`")
    returning.results = substitution.results
    for name in filter(summary.changes.__contains__, shared):
        frame.state.variables[name] = either(shared[name], returning.value(summary.changes[name]))
    if creates:
        made = returning.value(summary.changes.get(summary.receiver, UNKNOWN))
        return replace(made, library=summary.returned.library)
    places = dict(zip(unbound.positional, positional, strict=False)) | {summary.receiver: holder}
    is_own_field = isinstance(holder, ir.Attribute) and spelling(holder.value) in frame.language.receivers
    if is_own_field and not semantics_of(frame.language).follows_changes_in_fields:
        del places[summary.receiver]
    for name, changed in summary.changes.items():
        if not (place := places.get(name)):
            continue
        before, after = given.get(name), returning.value(changed)
        if _matters(after, before) if before else arguments.receiver is PROJECT and after.all_taints():
            frame.alias(before or UNKNOWN, after)
            if isinstance(place, ir.Name | ir.Attribute):
                frame.assign(place, after)
    if REQUEST_STATE in summary.changes:
        frame.state.variables[REQUEST_STATE] = returning.value(summary.changes[REQUEST_STATE])
    frame.assume(substitution.checks(summary.ensures) + given.get(summary.asserts, UNKNOWN).when_true)
    frame.ended = frame.ended or summary.never_returns
    result = returning.value(summary.returned)
    for method, (*values, named) in summary.delegated.items():
        is_override = "." not in method
        for delegate in _delegates(frame, node, callee, method):
            passed = Arguments(frame.rules, arguments.site, arguments.receiver if is_override else None)
            passed.positional = [substitution.value(value) for value in values]
            passed.named = dict(substitution.value(named).fields or {})
            inner = ir.Call(node.row, ir.Attribute(node.row, holder or written, f"<{method}>"))
            if is_override:
                result = either(result, call_one_of(frame, inner, [delegate], passed))
            else:
                call_one_of(frame, ir.Call(node.row, ir.Name(node.row, method)), [delegate], passed)
    return _with_unproven_defences(callee, arguments, _for_key(result, arguments))


def _matters(after: Value, before: Value) -> bool:
    return bool(after.all_taints() or before.all_taints()) or any(each.library or each.code for each in after.members())


def _make_open_calls(
    frame: Frame, node: ir.Call, summary: Summary, given: dict[str, Value], substitution: Substitution
) -> None:
    """Call the functions that were passed, as the callee would. It may not, so what they check holds of nothing."""
    for call in summary.open_calls:
        site = frame.site(node)
        function = read_path(frame.rules, given.get(call.root, UNKNOWN), call.path, site)
        if call.path and function is UNKNOWN:
            continue
        passed, named = Arguments(frame.rules, site), substitution.value(call.named)
        passed.positional, passed.named = list(map(substitution.value, call.positional)), dict(named.fields or {})
        passed.more = call.more and substitution.value(call.more)
        passed.more_named = Value(named.taints) if named.taints else None
        name = (call.root, *call.path)[-1]
        written = ir.Attribute(node.row, ir.Unknown(node.row), name) if call.path else ir.Name(node.row, name)
        checks, ended = frame.state.checks, frame.ended
        result = frame.invoke(ir.Call(node.row, written), function, passed)
        frame.state.checks, frame.ended = checks, ended
        if result is not None:
            key = (call.root, *call.path[:-1], f"{name}()" if call.path else CALLED)
            substitution.results[key] = either(substitution.results.get(key, result), result)


def _delegates(frame: Frame, node: ir.Call, callee: Callee, method: str) -> list[Callee]:
    """What the callee's `method` is for this call: the one that the objects here have, or else any that it may be."""
    if known := frame.callees.get(override_of(spelling(node.callee), method)):
        return [known]
    options = callee.summary.options.get(method, ())
    if not options or frame.summaries is None or not all(map(frame.program.has, (callee.unit_id, *options))):
        return []
    if "." not in method and isinstance(node.callee, ir.Attribute):
        owner = frame.program.follow(frame.unit_id, node.callee.value)
        if isinstance(owner, Instance) and owner.unit_id.key != frame.program.unit(callee.unit_id).parent:
            return []  # a subclass that does not override it
    summaries = map(frame.summaries.callee, options)
    return [replace(each, summary=replace(each.summary, options={})) for each in summaries]  # which ends a cycle


def call_one_of(frame: Frame, node: ir.Call, callees: Iterable[Callee], arguments: Arguments) -> Value:
    """None is sure to run, so what one checks, changes or refuses holds of nothing, but for what a constructor sets."""
    before, ended, results = frame.state, frame.ended, []
    receiver = frame.language.receivers[0]
    is_building = frame.unit.symbol.endswith(frame.language.constructors) and spelling(node.callee).startswith(receiver)
    for callee in callees:
        frame.state = before.assuming()
        changes = callee.summary.changes if is_building or callee.summary.sort == "constructor" else {}
        results.append(
            call_project(frame, node, replace(callee, summary=replace(callee.summary, changes=changes)), arguments)
        )
        if is_building and (built := frame.state.variables.get(receiver)):
            before.variables[receiver] = either(before.variables.get(receiver, built), built)
    frame.state, frame.ended = before, ended
    return any_of(results)


def note_delegation(frame: Frame, name: str, callee: Callee | None, arguments: Arguments) -> None:
    """A method that is missing, or does nothing with its data, is for a subclass or a collaborator to fill in."""
    is_blank = callee is None or not (callee.summary.hits or callee.summary.changes or callee.summary.returned.taints)
    if is_blank and any(value.all_taints() for value in arguments.all()):
        passed = (*map(essence, arguments.positional), essence(record(arguments.named)))
        before = frame.delegated.get(name, ())
        frame.delegated[name] = tuple(map(either, before, passed)) if len(before) == len(passed) else passed


def _for_key(returned: Value, arguments: Arguments) -> Value:
    """`field("a")` and `field("b")` read different fields, so that checking one says nothing of the other."""
    key = next((value.text for value in arguments.positional if value.text), None) if returned.taints else None
    if key is None:
        return returned

    def named(taint: Taint) -> Taint:
        if taint.origin != "request" or ANY not in taint.path:
            return taint
        index = taint.path.index(ANY)
        return replace(taint, path=(*taint.path[:index], key, *taint.path[index + 1 :]))

    return returned.mapped(named)


def _with_unproven_defences(callee: Callee, arguments: Arguments, result: Value) -> Value:
    if callee.summary.receiver and callee.symbol.endswith(".escape_string"):  # it stands in for its driver's
        result = result.mapped(lambda taint: taint.knowing(frozenset({MAY_FIT_QUOTES})))
    if not callee.summary.may_clear:
        return result
    facts = unproven(*callee.summary.may_clear)
    checks = checks_on(made_from(*arguments.all()), facts, arguments.site, f"checked by `{callee.symbol}`")
    step = Step(arguments.site, f"passes through `{callee.symbol}`", "sanitiser")
    result = result.mapped(lambda taint: taint.knowing(facts, step))
    if result.items and len(result.items) == 2:  # a verdict, and why not
        verdict, error = result.items
        verdict = replace(verdict, when_true=verdict.when_true + checks)
        result = replace(result, items=(verdict, replace(error, when_false=error.when_false + checks)))
    return replace(result, when_true=result.when_true + checks)


def read_property(frame: Frame, node: ir.Attribute, owner: Value) -> Value | None:
    callee = frame.callees.get(spelling(node))
    if callee is None or callee.summary.sort != "property":
        return None
    return call_project(frame, ir.Call(node.row, node), callee, Arguments(frame.rules, frame.site(node), owner))


def apply_hits(frame: Frame, summary: Summary, substitution: Substitution, *, is_unsure: bool = False) -> None:
    for hit in summary.hits:
        taints = substitution.taints(hit.taint)
        frame.reach(hit.site, hit.danger, list(map(_unsure, taints)) if is_unsure else taints)


def _unsure(taint: Taint) -> Taint:
    return taint.knowing(frozenset({UNSURE}))


def _is_linked_by_name(frame: Frame, node: ir.Call) -> bool:
    calls = frame.program.links(frame.unit_id).by_name if frame.summaries else ()
    return bool(calls) and call_at(spelling(node.callee), node.row) in calls


def captured(frame: Frame, inner: ir.UnitId, variables: dict[str, Value]) -> dict[str, Value]:
    """The variables that a function nested in this one can see."""
    unit = frame.program.unit(inner)
    if unit.parent != frame.unit_id.key or frame.unit.kind != "function":
        return {}
    own = {parameter.name for parameter in unit.parameters}
    text = "\n".join(unit.text)
    return {name: value for name, value in variables.items() if name not in own and name in text}


def carried(frame: Frame, given: dict[str, Value], site: Site, note: str) -> dict[str, Value]:
    """Of `given`, what holds data or can yield some."""
    step = (Step(site, note),)
    widened, rules = semantics_of(frame.language).widened, frame.rules
    kept = {name: essence(widened(value, rules.all_kinds), rules.source_owners) for name, value in given.items()}
    return {
        name: value.mapped(lambda taint: replace(taint, steps=joined(taint.steps, step)))
        for name, value in kept.items()
        if value is not UNKNOWN
    }


def essence(value: Value, libraries: frozenset[str] | None = None) -> Value:
    """`value` without what is of no use in another function. `libraries` are the only types to keep."""
    if value.code is not None and libraries is None:
        return replace(essence(replace(value, code=None)), code=value.code)
    library = "" if value is PROJECT or (libraries is not None and value.library not in libraries) else value.library
    if value.fields:
        settings = libraries is None and bool(library)
        fields = {name: f if settings and f.is_constant else essence(f, libraries) for name, f in value.fields.items()}
        has_others = bool(value.taints) or fields.get(ANY, UNKNOWN) is not UNKNOWN
        # A result may be spread beside such entries later.
        has_others = has_others or (libraries is None and any(field.taints for field in fields.values()))
        fields = {name: field for name, field in fields.items() if field is not UNKNOWN or has_others}
        if fields:
            return record(fields, value.taints, library)
    elif value.items:
        items = [essence(item, libraries) for item in value.items]
        if value.taints or any(item is not UNKNOWN for item in items):  # or else any item could be the first
            return sequence(items, whole=value.whole, rest=value.taints)
    return Value(value.taints, library) if value.taints or library else UNKNOWN


def _bound(frame: Frame, node: ir.Call, summary: Summary, arguments: Arguments) -> dict[str, Value]:
    given = {}
    forwarded = _forwarded(frame, node)
    for index, name in enumerate((*summary.positional, *summary.keyword)):
        value = arguments.named.get(name) or (arguments.at(index) if index < len(summary.positional) else None)
        if forwarded is not None and value is not None and value is arguments.more:
            value = frame.member(forwarded, str(index - len(arguments.positional)), node)
        if value is None and arguments.more_named is not None:
            value = frame.member(arguments.more_named, name, node)
        if value is not None:
            given[name] = value
    if summary.rest:
        given[summary.rest] = arguments.as_sequence(len(summary.positional))
    if summary.keywords:
        given[summary.keywords] = arguments.as_record(without=(*summary.positional, *summary.keyword))
    return given


def _forwarded(frame: Frame, node: ir.Call) -> Value | None:
    """The value of `args` in `f(...args)`, if it is an untouched rest parameter: each item then keeps its place."""
    spreads = [argument for argument in node.args if isinstance(argument, ir.Spread)]
    if len(spreads) != 1 or spreads[0] is not node.args[-1] or not isinstance(name := spreads[0].value, ir.Name):
        return None
    value = frame.seen.get(id(name), UNKNOWN)
    if value.depth or [(t.origin, t.root, t.path, t.exact) for t in value.taints] != [("parameter", name.id, (), True)]:
        return None
    variable = frame.program.resolve(frame.unit_id, name)
    owner = frame.program.unit(variable.unit_id) if isinstance(variable, Variable) else frame.unit
    return value if any(p.kind == "rest" and p.name == name.id for p in owner.parameters) else None


def _plain_instance(frame: Frame, summary: Summary, arguments: Arguments) -> Value:
    """An object of a class with no constructor in the project: a record, a model or a form."""
    fields = dict(zip(summary.positional, arguments.positional, strict=False)) | arguments.named
    rest = [*arguments.positional[len(summary.positional) :], *filter(None, (arguments.more, arguments.more_named))]
    if not summary.positional:
        rest += (fields.pop(name) for name in semantics_of(frame.language).binding_keywords if name in fields)
    return record(fields, taints_of(rest), summary.returned.library)
