"""Calls that run more than the function that they spell: an entry of a table, or an override."""

from collections.abc import Iterator

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.inference import Inference
from scanner.program.outline import outline_of
from scanner.program.read_sets import ReadSet, members_of
from scanner.program.resolver import Resolver, resolution_of
from scanner.program.syntax import arguments_of, own_name
from scanner.program.targets import Anonymous, Definition, Instance, Library, Target, Variable
from scanner.program.usages import defining
from scanner.rules.index import RuleIndex

_MOST_NAMESAKES = 4


def choice_at(spelt: str, row: int, index: int) -> str:
    """The key of one of the functions that a call may run."""
    return f"{spelt}@{row}#{index}"


def override_of(spelt: str, method: str) -> str:
    """The key of what `self.method` means inside an inherited method that is called as `spelt`."""
    return f"{spelt}>{method}"


def wrapper_at(spelt: str, index: int) -> str:
    """The key of a function that a decorator has put around the one called as `spelt`."""
    return f"{spelt}^{index}"


def wrappers(resolver: Resolver, function: UnitId, reads: ReadSet) -> Iterator[UnitId]:
    for mark in resolver.unit(function).decorators:
        made = resolver.value(function, ir.Call(mark.row, mark), reads)
        if isinstance(made, Definition) and resolver.unit(made.unit_id).kind == "function":
            yield made.unit_id


def chosen_by(unit: ir.Unit, call: ir.Call) -> tuple[ir.Expr, str]:
    """What picks the function or the object that is called, seen through a variable, and the method's name."""
    method = call.callee.name if isinstance(call.callee, ir.Attribute) else ""
    chosen = call.callee.value if isinstance(call.callee, ir.Attribute) else call.callee
    origins = outline_of(unit).origins.get(chosen.id, ()) if isinstance(chosen, ir.Name) else ()
    written = origins[0].value if len(origins) == 1 else None
    return written if isinstance(written, ir.Index | ir.Call) else chosen, method


def overrides(resolver: Resolver, unit_id: UnitId, call: ir.Call, method: UnitId, reads: ReadSet) -> dict[str, UnitId]:
    """The methods that an inherited `method` calls on itself, as the class of the call's receiver defines them."""
    unit = resolver.unit(method)
    if unit.parent is None or not isinstance(call.callee, ir.Attribute):
        return {}
    receiver = resolver.value(unit_id, call.callee.value, reads)
    base = Instance(UnitId(method.path, unit.parent))
    if not isinstance(receiver, Instance) or receiver.unit_id == base.unit_id:
        return {}
    found, itself = {}, resolver.scope_of(method.path).language.receivers[0]
    for inner in outline_of(unit).calls:
        match inner.callee:
            case ir.Attribute(value=ir.Name(id=holder), name=name) if holder == itself and arguments_of(inner):
                own = resolver.member(Instance(receiver.unit_id), name, reads)
                if isinstance(own, Definition) and own != resolver.member(base, name, reads):
                    found[name] = own.unit_id
    return found


def inferred(
    inference: Inference, rules: RuleIndex, at: UnitId, call: ir.Call, target: Target | None, reads: ReadSet
) -> tuple[list[Target | Anonymous], bool]:
    """What a call may run beside its `target`, or for one that is not known, and whether only a name says so."""
    resolver, callee = inference.resolver, call.callee
    found: list[Target | Anonymous] = []
    inference.reads, is_by_name = set(), False
    if isinstance(callee, ir.Attribute):
        is_own = own_name(callee.value) in resolver.scope_of(at.path).language.receivers
        is_open = is_blank = not isinstance(target, Definition) or _is_stub(resolver.unit(target.unit_id))
        if isinstance(target, Library):
            is_open = not rules.canonical(target.name) and inference.may_be_stored(at, callee)
        is_defined = (is_open or is_own) and bool(inference.users(defining(callee.name)))
        if is_open and (is_defined or is_own or (callee.name in rules.sink_words and arguments_of(call))):
            found = inference.targets(at, callee)
        if target is None and is_defined and not (found or is_own) and arguments_of(call):
            found = _namesakes(inference, rules, at, call, callee.name)
            is_by_name = bool(found)
        may_be_an_heir = is_defined and (is_own or is_blank)
        if not is_blank and not is_own and arguments_of(call):  # a parameter's declared class is only a bound
            may_be_an_heir = _is_a_parameter(resolver, at, callee.value, reads)
        owner = resolver.value(at, callee.value, reads) if may_be_an_heir else None
        if isinstance(owner, Instance) and not owner.inherited:
            found += inference.overrides(owner.unit_id, callee.name)
    elif target is None and not _is_a_parameter(resolver, at, callee, reads):
        found = inference.targets(at, callee)
    found = [each for each in found if each != target and _is_of_interest(rules, each)]
    # What led nowhere is no part of the unit's meaning, though an edit to it may change that.
    reads.update(e if found or isinstance(e, str) else members_of(e) for e in inference.reads)
    return found, is_by_name


def _namesakes(
    inference: Inference, rules: RuleIndex, at: UnitId, call: ir.Call, name: str
) -> list[Target | Anonymous]:
    """On an object of no known class, a method's name tells, if it is one that few of the project's classes have."""
    resolver, defined = inference.resolver, inference.users(defining(name))
    language = resolver.scope_of(at.path).language
    if len(defined) > _MOST_NAMESAKES or f"*.{name}" in rules.described or name in rules.sink_words:
        return []
    if not resolution_of(language).is_telling(name):
        return []
    found: list[Target | Anonymous] = []
    for each in defined:
        scope, unit = resolver.scope_of(each.path), resolver.unit(each)
        inference.reads.add(members_of(each))
        owner = scope.parent(unit)
        if each != at and scope.language is language and owner and owner.kind == "class" and _accepts(unit, call):
            found += [] if _is_stub(unit) else [Definition(each)]
    inference.reads.update(each.unit_id for each in found if isinstance(each, Definition))
    return found


def _accepts(method: ir.Unit, call: ir.Call) -> bool:
    kinds = [each.kind for each in method.parameters]
    names = {None, *(each.name for each in method.parameters)}
    takes_keywords = "keywords" in kinds or all(each.name in names for each in call.keywords)
    return takes_keywords and ("rest" in kinds or len(call.args) <= kinds.count("plain"))


def _is_of_interest(rules: RuleIndex, target: Target | Anonymous) -> bool:
    return not isinstance(target, Library) or rules.canonical(target.name) in rules.sinks


def _is_stub(unit: ir.Unit) -> bool:
    """Whether a method is only there to be overridden."""
    match unit.body:
        case () | (ir.Raise(),) | (ir.Evaluate(value=ir.Const() | ir.Unknown(operands=())),):
            return unit.kind == "function" and unit.parent is not None
    return False


def _is_a_parameter(resolver: Resolver, at: UnitId, callee: ir.Expr, reads: ReadSet) -> bool:
    """The engine calls what each caller passes, and so tells callers apart."""
    variable = resolver.resolve(at, callee, reads) if isinstance(callee, ir.Name) else None
    parameters = resolver.unit(variable.unit_id).parameters if isinstance(variable, Variable) else ()
    return any(each.name == own_name(callee) for each in parameters)
