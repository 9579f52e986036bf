"""What one unit needs from the rest of the program."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from scanner.model import ir
from scanner.model.ir import Unit, UnitId
from scanner.program.collaborators import collaborators
from scanner.program.indirect_calls import choice_at, inferred, override_of, overrides, wrapper_at, wrappers
from scanner.program.inference import Inference
from scanner.program.language import Language
from scanner.program.outline import outline_of, spelling
from scanner.program.read_sets import ReadSet, members_of
from scanner.program.resolver import Resolution, Resolver, code_run, is_property
from scanner.program.syntax import arguments_of, called_name
from scanner.program.targets import Anonymous, Definition, Library, Target, Variable
from scanner.rules.index import RuleIndex

_RENDERS = re.compile(r"render|template|<include>|^view$", re.IGNORECASE)


class Links(Struct, frozen=True, array_like=True, gc=False):
    references: tuple[UnitId, ...]
    callees: tuple[UnitId, ...]
    calls: dict[str, UnitId]  # by the callee's spelling; a class stands for itself where it has no constructor
    templates: dict[str, UnitId]  # by the name that the code gives
    libraries: tuple[str, ...]  # what it uses of all that the rules describe
    names: tuple[str, ...]  # every name that was looked up: defining one may change these links
    inferred: dict[str, str] = {}  # the sinks that calls run on objects of no declared type, by `call_at`
    lambdas: dict[str, tuple[Anonymous, ...]] = {}  # that calls may run, likewise
    by_name: tuple[str, ...] = ()  # the calls that only a method's name links, likewise


_NO_LINKS = Links((), (), {}, {}, (), ())


class Linking(Resolution):
    """What a language and its libraries run, or make a unit rest on, though no call names it."""

    run_a_function: tuple[str, ...] = ("map", "forEach", "flatMap", "filter", "submit")  # the one that they are given

    def choices(
        self, resolver: Resolver, at: UnitId, call: ir.Call, target: Target | None, reads: ReadSet
    ) -> Iterable[Target | None]:
        """The functions one of which a call runs, where its `target` is none of the project's."""
        return ()

    def started(self, call: ir.Call) -> ir.Expr | None:
        """The function that the call has run elsewhere, with the same arguments."""
        return None

    def fields_validated(self, method: Unit) -> list[object]:
        """The fields for which a library calls this method."""
        return []

    def implied(
        self, resolver: Resolver, at: UnitId, mentioned: dict[str, Target | None], reads: ReadSet
    ) -> dict[str, UnitId]:
        """Add to `reads` what else the unit rests on. Give the functions of which it only uses the results."""
        return {}

    def templates_filled(self, resolver: Resolver, at: UnitId, reads: ReadSet) -> list[ir.Expr]:
        """What names the templates that a framework renders with the unit's result."""
        return []


_PLAIN = Linking()


def linking_of(language: Language) -> Linking:
    return language.part("linking", _PLAIN)


def is_plain_import(unit: Unit) -> bool:
    return unit.kind == "import" and unit.parent is None and all(isinstance(node, ir.Import) for node in unit.body)


def link(resolver: Resolver, rules: RuleIndex, unit_id: UnitId) -> Links:
    # Settings of one name have nothing to do with each other.
    if is_plain_import(resolver.unit(unit_id)) or resolver.scope_of(unit_id.path).language.holds_settings:
        return _NO_LINKS
    return _Linker(resolver, rules, unit_id).links()


class _Linker:
    def __init__(self, resolver: Resolver, rules: RuleIndex, at: UnitId) -> None:
        self._resolver, self._rules, self._at, self._unit = resolver, rules, at, resolver.unit(at)
        language = resolver.scope_of(at.path).language
        self._linking = linking_of(language)
        infers = not language.declares_types and not resolver.languages.is_test_path(at.path)
        self._inference = Inference(resolver, self._linking) if infers else None
        self._reads: ReadSet = set()
        self._seen: dict[str, Target | None] = {}
        self._calls: dict[str, UnitId] = {}
        self._values: dict[str, UnitId] = {}  # functions that the engine may run, though this unit names no such call
        self._sinks: dict[str, Library] = {}
        self._lambdas: dict[str, tuple[Anonymous, ...]] = {}
        self._by_name: list[str] = []

    def links(self) -> Links:
        resolver, at, reads, calls, seen = self._resolver, self._at, self._reads, self._calls, self._seen
        outline = outline_of(self._unit)
        for mention in outline.mentions:
            spelt = spelling(mention)
            if spelt not in seen:
                target = seen[spelt] = resolver.value(at, mention, reads) if spelt[:1] not in ("?", "") else None
                if isinstance(target, Definition) and is_property(resolver.unit(target.unit_id)):
                    calls[spelt] = target.unit_id
        dispatched: dict[tuple[str, int], dict[UnitId, None]] = {}
        for call in outline.calls:
            spelt = spelling(call.callee)
            if (run := resolver.dispatched(at, call, seen.get(spelt), reads)) is None:
                self._link_call(call, spelt)
            else:
                dispatched.setdefault((spelt, call.row), {}).update(dict.fromkeys(run))
        for place, options in dispatched.items():
            calls |= {choice_at(*place, n) if len(options) > 1 else call_at(*place): f for n, f in enumerate(options)}
        self._values |= self._functions_among(outline.returned)
        templates = dict(_templates(resolver, at, self._unit, reads))
        if (parent := resolver.scope_of(at.path).parent(self._unit)) is not None:
            reads.add(UnitId(at.path, parent.key))
        reads.update(templates.values())
        callees = {callee for callee in (*calls.values(), *templates.values()) if resolver.unit(callee).kind != "class"}
        calls |= {key: each for key, each in self._values.items() if key not in calls}
        calls |= self._linking.implied(resolver, at, seen, reads)
        return Links(
            references=tuple(sorted(entry for entry in reads if not isinstance(entry, str) and entry != at)),
            callees=tuple(sorted(callees)),
            calls=calls,
            templates=templates,
            libraries=_libraries(self._rules, {**seen, **self._sinks}),
            names=tuple(sorted(entry for entry in reads if isinstance(entry, str))),
            inferred={key: self._rules.canonical(sink.name) for key, sink in self._sinks.items()},
            lambdas=self._lambdas,
            by_name=tuple(self._by_name),
        )

    def _link_call(self, call: ir.Call, spelt: str) -> None:
        resolver, at, reads, calls = self._resolver, self._at, self._reads, self._calls
        target = self._seen.get(spelt)
        if target is None and (task := self._linking.started(call)):
            target = resolver.value(at, task, reads)
        if callee := code_run(resolver, target, reads):
            calls[spelt] = callee
            if given := arguments_of(call):
                self._values |= self._functions_among(given)
                calls |= {override_of(spelt, k): v for k, v in collaborators(resolver, at, call, callee, reads)}
            self._values |= {wrapper_at(spelt, n): each for n, each in enumerate(wrappers(resolver, callee, reads))}
            calls |= {override_of(spelt, k): v for k, v in overrides(resolver, at, call, callee, reads).items()}
        elif target is None and isinstance(call.callee, ir.Attribute):  # a method of a function, which may bind it
            owner = resolver.value(at, call.callee.value, reads) if call.args else None
            if isinstance(owner, Definition) and resolver.unit(owner.unit_id).kind == "function":
                self._values[spelling(call.callee.value)] = owner.unit_id
        self._link_choices(call, spelt, target, is_linked=callee is not None)
        latest = code_run(resolver, _by_latest_assignment(resolver, at, call, reads), reads)
        if latest and latest != callee:
            calls[call_at(spelt, call.row)] = latest
        if called_name(call) in self._linking.run_a_function and (
            self._unit.kind == "function" or ir.Nested in map(type, call.args)
        ):
            calls |= self._functions_among(arguments_of(call))

    def _link_choices(self, call: ir.Call, spelt: str, target: Target | None, *, is_linked: bool) -> None:
        resolver, at, reads, key = self._resolver, self._at, self._reads, call_at(spelt, call.row)
        found: list[Target | None] = []
        inference = self._inference
        targets, is_by_name = inferred(inference, self._rules, at, call, target, reads) if inference else ([], False)
        self._by_name += [key] if is_by_name else []
        for each in targets:
            if isinstance(each, Anonymous):
                self._lambdas[key] = (*self._lambdas.get(key, ()), each)
                if each.unit_id != at:  # its own need no summary, and would make it a cycle
                    self._values[members_of(each.unit_id)] = each.unit_id
            elif isinstance(each, Library):
                self._sinks.setdefault(key, each)
            else:
                found.append(each)
        is_inferred = bool(found)
        found += () if is_linked else self._linking.choices(resolver, at, call, target, reads)
        chosen = list(dict.fromkeys(filter(None, (code_run(resolver, each, reads) for each in found))))
        if len(chosen) == 1 and is_inferred and not is_linked:
            self._calls[key] = chosen[0]
        else:
            self._calls |= {choice_at(spelt, call.row, index): each for index, each in enumerate(chosen)}

    def _functions_among(self, written: Iterable[ir.Expr]) -> dict[str, UnitId]:
        spellings = (spelling(each) for each in written if isinstance(each, ir.Name | ir.Attribute | ir.Nested))
        named = ((spelt, self._seen.get(spelt)) for spelt in spellings)
        defined = ((spelt, target.unit_id) for spelt, target in named if isinstance(target, Definition))
        return {spelt: unit_id for spelt, unit_id in defined if self._resolver.unit(unit_id).kind == "function"}


def call_at(spelt: str, row: int) -> str:
    """The key of a call that means something else on this row than elsewhere in its unit."""
    return f"{spelt}@{row}"


def _by_latest_assignment(resolver: Resolver, unit_id: UnitId, call: ir.Call, reads: ReadSet) -> Target | None:
    """The method that is called on a variable which holds objects of several classes in turn."""
    method = call.callee
    if not isinstance(method, ir.Attribute) or not isinstance(method.value, ir.Name):
        return None
    origins = outline_of(resolver.unit(unit_id)).origins.get(method.value.id, ())
    made = [origin.value for origin in origins if isinstance(origin.value, ir.Call)]
    earlier = [value for value in made if value.row < call.row] if len(made) > 1 else []
    if not earlier:
        return None
    latest = max(earlier, key=lambda value: value.row)
    return resolver.value(unit_id, ir.Attribute(call.row, latest, method.name), reads)


def _libraries(rules: RuleIndex, seen: dict[str, Target | None]) -> tuple[str, ...]:
    found = {f"*.{word}" for word in rules.wildcards.intersection(".".join(seen).split("."))}
    for target in seen.values():
        if isinstance(target, Library):
            found.update(rules.along(rules.conventional.get(target.name, target.name)))
    return tuple(sorted(found))


def _templates(resolver: Resolver, unit_id: UnitId, unit: Unit, reads: ReadSet) -> Iterator[tuple[str, UnitId]]:
    if not resolver.paths.templates:
        return
    for name in sorted(set(_template_names(resolver, unit_id, unit, reads))):
        path = resolver.paths.template(name, unit_id.path)
        if path is not None and path != unit_id.path:
            yield name, UnitId(path, resolver.scope_of(path).module.units[0].key)


def _template_names(resolver: Resolver, unit_id: UnitId, unit: Unit, reads: ReadSet) -> Iterator[str]:
    outline = outline_of(unit)
    written: list[object] = [
        origin.value for name, origins in outline.origins.items() if _RENDERS.search(name) for origin in origins
    ]
    for call in outline.calls:
        callee = call.callee
        if _RENDERS.search(called_name(call) or spelling(callee)):
            written += (*call.args[:2], *(keyword.value for keyword in call.keywords if _names_template(keyword)))
        elif any(call is returned for returned in outline.returned):  # a helper of the project's own may render it
            written += (arg for arg in call.args[:2] if type(arg) is ir.Const and str(arg.value).endswith(".html"))
    written += linking_of(resolver.scope_of(unit_id.path).language).templates_filled(resolver, unit_id, reads)
    for node in written[:]:
        if isinstance(node, ir.Name | ir.Attribute) and spelling(node) not in ("request", "self.request"):
            held = resolver.resolve(unit_id, node, reads)
            if isinstance(held, Variable):
                written += (each.value for each in outline_of(resolver.unit(held.unit_id)).origins.get(held.name, ()))
    written += [arm for node in written if isinstance(node, ir.Conditional) for arm in (node.then, node.otherwise)]
    yield from (node.value for node in written if isinstance(node, ir.Const) and isinstance(node.value, str))


def _names_template(keyword: ir.Keyword) -> bool:
    return keyword.name == "name" or "template" in (keyword.name or "")
