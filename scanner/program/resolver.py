"""Finds what an expression names, across files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from scanner.model import ir
from scanner.model.ir import Expr, Import, Unit, UnitId
from scanner.program.language import Language
from scanner.program.memo import Memo
from scanner.program.outline import Origin, outline_of, spelling
from scanner.program.paths import Paths
from scanner.program.read_sets import REACH, Answers, ReadSet, members_of
from scanner.program.rulebook import Rules
from scanner.program.scopes import FileScope, unshadowed
from scanner.program.targets import Definition, Instance, Library, Namespace, Record, Target, Variable

_RETURN_COST = 4
_LONGEST_NAME = 200
_PROPERTIES = frozenset({"property", "cached_property"})
_WRAPPING_TYPES = frozenset({"Optional", "Annotated", "Final", "ClassVar", "Union", "Awaitable", "Promise"})


def is_property(unit: Unit) -> bool:
    return any((ir.dotted_name(mark) or "").rpartition(".")[2] in _PROPERTIES for mark in unit.decorators)


class Resolution:
    """Where a language's libraries give a name a meaning. A hook that returns None leaves it to the resolver."""

    def attribute(
        self, resolver: "Resolver", at: UnitId, expr: ir.Attribute, owner: Library, reads: ReadSet, reach: int
    ) -> Target | None:
        return None

    def result(
        self, resolver: "Resolver", at: UnitId, call: ir.Call, callee: Library, reads: ReadSet, reach: int
    ) -> Target | None:
        return None

    def injected(
        self, resolver: "Resolver", at: UnitId, type_name: ir.Name, reads: ReadSet, reach: int
    ) -> Target | None:
        """The object that is given where an interface is asked for."""
        return None

    def provided(self, parameter: ir.Parameter) -> Expr | None:
        """What a framework evaluates to fill the parameter."""
        return None

    def implied_calls(self, unit: Unit) -> Iterable[ir.Call]:
        """The calls that a framework makes with what the unit lists."""
        return ()

    def is_telling(self, method: str) -> bool:
        """Whether a library's object is unlikely to have a method of this name."""
        return False

    def shelf(self, holder: Expr, target: Target | None) -> str:
        """Which of a framework's objects `holder` is, if it is one on which code leaves things for other code."""
        return ""

    def imported(self, resolver: "Resolver", path: str, statement: Import, reads: ReadSet, reach: int) -> Target | None:
        """For imports that name no file or folder."""
        return None

    def unbound(self, resolver: "Resolver", at: UnitId, name: str, reads: ReadSet, reach: int) -> Target | None:
        """What a name means that its file neither defines nor imports."""
        return None

    def returned(
        self, resolver: "Resolver", at: UnitId, call: ir.Call, callee: Target | None, reads: ReadSet, reach: int
    ) -> Target | None:
        """The result of any call, where declarations tell it."""
        return None

    def stored_in(self, resolver: "Resolver", at: UnitId, store: Expr | None) -> UnitId | None:
        """The class of the records that a repository keeps, where its type says."""
        return None

    def item(self, resolver: "Resolver", at: UnitId, expr: ir.Index, reads: ReadSet, reach: int) -> Target | None:
        """An item of a container, where declarations tell its type."""
        return None

    def usages(self, unit: Unit) -> set[str]:
        """Where types are declared, the only ones that `program/usages.py` keeps of a unit."""
        return set()

    def dispatched(
        self, resolver: "Resolver", at: UnitId, call: ir.Call, target: Target | None, reads: ReadSet
    ) -> Sequence[UnitId] | None:
        """The overloads or implementations of `target`, one of which this call runs. With none, it is a library's."""
        return None


_PLAIN = Resolution()


def resolution_of(language: Language) -> Resolution:
    return language.part("linking", _PLAIN)


class Resolver:
    """Every step spends `reach`, which ends cycles. No answer depends on what was asked before."""

    def __init__(
        self,
        paths: Paths,
        rules: Rules,
        scope_of: Callable[[str], FileScope],
        classes_binding: Callable[[str], Sequence[UnitId] | None],
        units_with: Callable[[str], Sequence[UnitId] | None],
        stores_of: Callable[[str], Mapping[str, Sequence[tuple[UnitId, int]]]],
        memo: Memo,
    ) -> None:
        self.paths = paths
        self.rules = rules
        self.languages = rules.languages
        self.classes_binding = classes_binding
        self.units_with = units_with
        self.stores_of = stores_of
        self.scope_of = scope_of
        self.once = Answers(memo).once
        self._hooks_in = cache(lambda path: resolution_of(scope_of(path).language))

    def resolve(self, at: UnitId, expr: Expr | None, reads: ReadSet, reach: int = REACH) -> Target | None:
        """What `expr` names, stopping at a variable."""
        if type(expr) is ir.Name:
            return self.once(self._name, reads, reach, at, expr.id)
        if type(expr) is ir.Attribute:
            owner = self.holder(at, expr.value, reads, reach)
            if isinstance(owner, Definition) and is_property(self.unit(owner.unit_id)):
                owner = self.result(owner, reads, reach)
            if isinstance(owner, Library) and (found := self._hooks(at).attribute(self, at, expr, owner, reads, reach)):
                return found
            return owner and self.member(owner, expr.name, reads, reach)
        if type(expr) is ir.Call:
            if isinstance(expr.callee, ir.Name) and expr.callee.id == "super":
                return self.once(self._name, reads, reach, at, "super")
            callee = self.value(at, expr.callee, reads, reach)
            if found := self._hooks(at).returned(self, at, expr, callee, reads, reach):
                return found
            if isinstance(callee, Library) and (found := self._hooks(at).result(self, at, expr, callee, reads, reach)):
                return found
            return self.result(callee, reads, reach)
        if isinstance(expr, ir.Nested) and expr.key in self.scope_of(at.path).units:
            reads.add(UnitId(at.path, expr.key))
            return Definition(UnitId(at.path, expr.key))
        if isinstance(expr, ir.Conditional):
            return self.once(self._first_known, reads, reach, at, (Origin(expr.then), Origin(expr.otherwise)))
        if isinstance(expr, ir.Binary) and expr.op in ("or", "and"):
            return self.once(self._first_known, reads, reach, at, (Origin(expr.right), Origin(expr.left)))
        if isinstance(expr, ir.Bind):
            return self.once(self.resolve, reads, reach, at, expr.value)
        if isinstance(expr, ir.Entries) and self.scope_of(at.path).language.has_members_in_literals:
            return Record(at, expr)
        return self._hooks(at).item(self, at, expr, reads, reach) if isinstance(expr, ir.Index) else None

    def value(self, at: UnitId, expr: Expr | None, reads: ReadSet, reach: int = REACH) -> Target | None:
        """What `expr` names, seen through variables."""
        target = self.resolve(at, expr, reads, reach)
        return self.follow(target, reads, reach) if type(target) is Variable else target

    def holder(self, at: UnitId, expr: Expr | None, reads: ReadSet, reach: int = REACH) -> Target | None:
        """The value of what stands before a dot. That is a field, where a method may have the same name."""
        found = self.value(at, expr, reads, reach)
        if type(found) is Definition and (scope := self.scope_of(found.unit_id.path)).language.members_in_scope:
            method = self.unit(found.unit_id)
            owner = scope.parent(method) if method.kind == "function" and method.binds else None
            if owner is not None and method.binds[0] in outline_of(owner).origins:
                field = self.bound(found.unit_id.path, [owner], method.binds[0], reads, reach, inside=True)
                return self.follow(field, reads, reach)
        return found

    def follow(self, target: Target | None, reads: ReadSet, reach: int = REACH) -> Target | None:
        if isinstance(target, Variable):
            return self.once(self._assigned, reads, reach, target.unit_id, target.name)
        return target

    def member(self, owner: Target, name: str, reads: ReadSet, reach: int = REACH) -> Target | None:
        if isinstance(owner, Library):
            return Library(f"{owner.name}.{name}") if len(owner.name) < _LONGEST_NAME else None
        if isinstance(owner, Namespace):
            return self.once(self._exported, reads, reach, owner, name)
        if isinstance(owner, Record):
            keyed = (value for key, value in owner.literal.entries if isinstance(key, ir.Const) and key.value == name)
            written = next(keyed, None)
            if written is None:
                spread = (value for key, value in reversed(owner.literal.entries) if key is None)
                origins = tuple(Origin(ir.Attribute(value.row, value, name)) for value in spread)
                found = self.once(self.attached, reads, reach, owner.unit_id, name)
                if found is None and origins:
                    return self.once(self._first_known, reads, reach, owner.unit_id, origins)
                return found
            return self.once(self.resolve, reads, reach, owner.unit_id, written)
        return None if isinstance(owner, Variable) else self.once(self._class_member, reads, reach, owner, name)

    def annotated(self, at: UnitId, annotation: Expr | None, reads: ReadSet, reach: int = REACH) -> Target | None:
        """An object of the type that `annotation` names."""
        if isinstance(annotation, ir.Const) and isinstance(annotation.value, str):
            annotation = ir.Name(annotation.row, annotation.value)
        if isinstance(annotation, ir.Binary):
            return self.annotated(at, annotation.left, reads, reach)
        if isinstance(annotation, ir.Index):
            if (ir.dotted_name(annotation.value) or "").rpartition(".")[2] not in _WRAPPING_TYPES:
                return self.annotated(at, annotation.value, reads, reach)
            inner = annotation.key
            return self.annotated(
                at, inner.items[0] if isinstance(inner, ir.Items) and inner.items else inner, reads, reach
            )
        if isinstance(annotation, ir.Name) and (found := self._hooks(at).injected(self, at, annotation, reads, reach)):
            return found
        alias = self.resolve(at, annotation, reads, reach)
        if isinstance(alias, Variable) and reach > _RETURN_COST:  # `Files = Annotated[Store, Depends()]`
            for written, _ in outline_of(self.unit(alias.unit_id)).origins.get(alias.name, ())[:1]:
                if isinstance(written, ir.Index):
                    return self.annotated(alias.unit_id, written, reads, reach - _RETURN_COST)
        named = self.follow(alias, reads, reach)
        if isinstance(named, Library):
            return None if named.name.startswith("typing.") else Library(f"{named.name}()")
        return Instance(named.unit_id) if isinstance(named, Definition) else None

    def bases(self, class_id: UnitId, reads: ReadSet, reach: int = REACH) -> list[Definition | Library]:
        written = (base.value if isinstance(base, ir.Index) else base for base in self.unit(class_id).bases)
        found = (self.value(class_id, base, reads, reach) for base in written)
        return [base for base in found if isinstance(base, Definition | Library)]

    def imported(self, path: str, statement: Import, reads: ReadSet, reach: int = REACH) -> Target | None:
        language = self.scope_of(path).language
        if found := resolution_of(language).imported(self, path, statement, reads, reach):
            return found
        module, name = statement.module, None if statement.name == "*" else statement.name
        if statement.name is None and statement.alias is None:
            module = module.partition(".")[0]
        location = self.paths.located(language.locate, path, module)
        if (aliased := self.paths.located(language.aliased, path, module)) and aliased[0] != location:
            location = aliased[0]
            reads.add(aliased[1])
        if location is None:
            location = language.guess(self.paths, path, module) if name else None
            found = (
                self.member(Namespace(location, language.name), name, reads, reach)
                if name and location is not None
                else None
            )
            return found or (None if module.startswith(".") else Library(language.library_name(module, name)))
        if name is not None:
            return self.member(Namespace(location, language.name), name, reads, reach)
        whole = None
        if language.whole_export and statement.name is None:
            whole = self.member(Namespace(location, language.name), language.whole_export, reads, reach)
        return whole or Namespace(location, language.name)

    def dispatched(self, at: UnitId, call: ir.Call, target: Target | None, reads: ReadSet) -> Sequence[UnitId] | None:
        return self._hooks(at).dispatched(self, at, call, target, reads)

    def stored_in(self, at: UnitId, store: Expr | None) -> UnitId | None:
        return self._hooks(at).stored_in(self, at, store)

    def unit(self, unit_id: UnitId) -> Unit:
        return self.scope_of(unit_id.path).units[unit_id.key]

    def _hooks(self, at: UnitId) -> Resolution:
        return self._hooks_in(at.path)

    def _name(self, at: UnitId, name: str, reads: ReadSet, reach: int) -> Target | None:
        scope = self.scope_of(at.path)
        language = scope.language
        reads.add(name)
        unit: Unit | None = scope.units[at.key]
        if (name in language.receivers or name == "super") and (owner := self._receiver(at, reads)):
            return Definition(owner) if name == "cls" else Instance(owner, inherited=name == "super")
        while unit is not None:
            unit_id = UnitId(at.path, unit.key)
            is_own_body = unit.key == at.key and not language.methods_stand_apart  # where it names only types
            if unit.kind != "class" or is_own_body or language.members_in_scope:
                if inner := scope.binding(unit.key, name):
                    return self.bound(at.path, inner, name, reads, reach)
                outline = outline_of(unit)
                if name in outline.origins and name not in outline.outer:
                    local = self.bound(at.path, [unit], name, reads, reach, inside=True)
                    if unit.kind != "statement" or name not in unit.binds or len(scope.binding(None, name)) < 2:
                        return local
                if unit.kind == "class" and language.members_in_scope and unit.key != at.key:
                    inherited = self.member(Instance(unit_id), name, reads, reach)
                    if inherited is not None and not isinstance(inherited, Library):
                        return inherited
            unit = scope.parent(unit)
        file = Namespace(at.path, scope.language.name)
        found = self.once(self.top_level, reads, reach, file, name)
        return found or self._hooks(at).unbound(self, at, name, reads, reach) or Library(name)

    def _receiver(self, at: UnitId, reads: ReadSet) -> UnitId | None:
        """The class around a method; failing that, a function that is used as one, or else the outermost."""
        scope = self.scope_of(at.path)
        unit = scope.units[at.key]
        while unit.kind != "class" and (parent := scope.parent(unit)) is not None:
            if parent.kind == "function" and unit.binds and scope.is_constructor(unit):
                break
            unit = parent
        if unit.kind != "class" and (scope.language.receiver_is_parameter or unit.kind != "function"):
            return None
        reads.add(UnitId(at.path, unit.key))
        return UnitId(at.path, unit.key)

    def top_level(self, namespace: Namespace, name: str, reads: ReadSet, reach: int) -> Target | None:
        reads.update((name, "*"))
        path = namespace.path
        files = self.languages[namespace.language].scope_files(self.paths, path)
        for file in sorted(files, key=lambda file: file != path) if len(files) > 1 else files:
            units = self.scope_of(file).binding(None, name)
            if units and (found := self.bound(file, units, name, reads, reach)):
                return found
        for unit in self.scope_of(path).star_importers if path in self.paths.files else ():
            for star in outline_of(unit).stars:
                source = self.imported(path, star, reads, reach)
                if isinstance(source, Namespace) and (found := self.member(source, name, reads, reach - 2)):
                    reads.add(UnitId(path, unit.key))
                    return found
        return None

    def _exported(self, namespace: Namespace, name: str, reads: ReadSet, reach: int) -> Target | None:
        language = self.languages[namespace.language]
        found = None
        if language.whole_export and namespace.path in self.paths.files:
            reads.add(own := unshadowed(name))
            if units := self.scope_of(namespace.path).binding(None, own):
                found = self.bound(namespace.path, units, own, reads, reach)
        found = found or self.top_level(namespace, name, reads, reach)
        if found is None and language.whole_export and name != language.whole_export:
            whole = self.follow(self.top_level(namespace, language.whole_export, reads, reach), reads, reach)
            found = whole and self.member(whole, name, reads, reach)
        if found is None and (inner := language.submodule(self.paths, namespace.path, name)) is not None:
            return Namespace(inner, namespace.language)
        return found

    def bound(
        self, path: str, units: list[Unit], name: str, reads: ReadSet, reach: int, *, inside: bool = False
    ) -> Target | None:
        """What `units` bind `name` to: around themselves, or `inside`."""
        reads.update(UnitId(path, unit.key) for unit in units)
        if not inside and (defined := [unit for unit in units if unit.kind in ("function", "class")]):
            return Definition(UnitId(path, next(filter(is_property, defined), defined[-1]).key))
        for unit in units:
            for origin in outline_of(unit).origins.get(name, ()):
                if isinstance(origin.value, Import) and (found := self.imported(path, origin.value, reads, reach)):
                    return found
        assigning = [unit for unit in units if unit.kind != "import"]
        if len(assigning) > 1:  # a bare declaration says the least
            assigning.sort(key=lambda unit: any(map(any, outline_of(unit).origins.get(name, ()))))
        return Variable(UnitId(path, assigning[-1].key), name) if assigning else None

    def attached(self, holder: UnitId, name: str, reads: ReadSet, reach: int) -> Target | None:
        """A member that is added to an object after it is made: `controller.list = ...`."""
        for variable in self.unit(holder).binds:
            reads.add(f"{variable}.{name}")
            if units := self.scope_of(holder.path).binding(None, f"{variable}.{name}"):
                return self.bound(holder.path, units, f"{variable}.{name}", reads, reach)
        return None

    def origins(self, variable: Variable) -> Sequence[Origin]:
        unit, (holder, _, name) = self.unit(variable.unit_id), variable.name.rpartition(".")
        if holder:
            return outline_of(unit).fields.get((holder, name), ())
        origins = outline_of(unit).origins.get(name, ())
        for parameter in unit.parameters:
            if parameter.name == name and (made := self._hooks(variable.unit_id).provided(parameter)):
                return (Origin(made, parameter.annotation), *origins[1:])
        return origins

    def _assigned(self, at: UnitId, name: str, reads: ReadSet, reach: int) -> Target | None:
        return self._first_known(at, self.origins(Variable(at, name)), reads, reach)

    def _first_known(self, at: UnitId, origins: Iterable[Origin], reads: ReadSet, reach: int) -> Target | None:
        for value, annotation in origins:
            # A long chain spends reach too, so that chains of chains cannot exhaust the stack.
            left = reach - spelling(value).count(".") // 4 if isinstance(value, ir.Call | ir.Attribute) else reach
            found = None if isinstance(value, Import) else self.value(at, value, reads, left)
            if annotation is not None and not isinstance(found, Instance | Definition):
                declared = self.annotated(at, annotation, reads, reach)
                is_better = isinstance(declared, Instance) or self._is_obscure(at, found)
                found = (declared or found) if is_better else found or declared
            if found is not None:
                return found
        return None

    def _is_obscure(self, at: UnitId, value: Target | None) -> bool:
        """Whether the type that is declared for a value says more than the call that made it."""
        language = self.scope_of(at.path).language
        return language.declares_types and isinstance(value, Library) and not self.rules.knows(language, value.name)

    def result(self, callee: Target | None, reads: ReadSet, reach: int = REACH) -> Target | None:
        if isinstance(callee, Library):
            return Library(f"{callee.name}()")
        if not isinstance(callee, Definition):
            return None
        if self.unit(callee.unit_id).kind == "class":
            return Instance(callee.unit_id)
        return self.once(self._returned, reads, reach - _RETURN_COST, callee.unit_id)

    def _returned(self, at: UnitId, reads: ReadSet, reach: int) -> Target | None:
        unit = self.unit(at)
        outline = outline_of(unit)
        scope = self.scope_of(at.path)
        has_members = any(holder in scope.language.receivers for holder, _ in outline.fields) or scope.child_keys(
            at.key
        )
        is_constructor = scope.is_constructor(unit) or all(_makes_itself(unit, each) for each in outline.returned)
        if has_members and is_constructor and not scope.language.receiver_is_parameter:
            return Instance(at)
        found = self._first_known(at, [Origin(value, unit.returns) for value in outline.returned], reads, reach)
        return found or self.annotated(at, unit.returns, reads, reach)

    def _class_member(self, owner: Definition | Instance, name: str, reads: ReadSet, reach: int) -> Target | None:
        class_id, on_instance = owner.unit_id, isinstance(owner, Instance)
        if class_id.key not in self.scope_of(class_id.path).units:  # a chunk may hold a method without its class
            return None
        reads.update((class_id, name))
        own = None if isinstance(owner, Instance) and owner.inherited else self._own_member(owner, name, reads, reach)
        if own is not None:
            return own
        library = None
        for base in self.bases(class_id, reads, reach):
            if isinstance(base, Library):
                found: Target | None = Library(f"{base.name}{'()' if on_instance else ''}.{name}")
            else:
                found = self.member(Instance(base.unit_id) if on_instance else base, name, reads, reach)
            if found is not None and not isinstance(found, Library):
                return found
            if found is not None and (library is None or _is_mixin(library)):
                library = found
        return library

    def _own_member(self, owner: Definition | Instance, name: str, reads: ReadSet, reach: int) -> Target | None:
        path, key = owner.unit_id
        scope = self.scope_of(path)
        unit = scope.units[key]
        if units := scope.binding(key, name):
            return self.bound(path, units, name, reads, reach)
        if scope.language.methods_stand_apart:
            package = Namespace(path, scope.language.name)
            if found := self.once(self.top_level, reads, reach, package, f"{unit.symbol}.{name}"):
                return found
        declared = None
        if unit.kind == "class" and name in outline_of(unit).origins:
            declared = self.bound(path, [unit], name, reads, reach, inside=True)
            if self.follow(declared, reads, reach) is not None:
                return declared
        reads.add(members_of(owner.unit_id))  # any method may come to assign it
        constructors_first = sorted(
            scope.assigning(key, name), key=lambda m: set(scope.language.constructors).isdisjoint(m.binds)
        )
        for method in (unit, *constructors_first):
            for receiver in scope.language.receivers:
                if (receiver, name) in outline_of(method).fields:
                    field = Variable(UnitId(path, method.key), f"{receiver}.{name}")
                    if self.follow(field, reads, reach) is not None:
                        reads.add(field.unit_id)
                        return field
        return declared


def code_run(resolver: Resolver, target: Target | None, reads: ReadSet) -> UnitId | None:
    """The unit that runs when `target` is called."""
    if isinstance(target, Instance):
        target = resolver.member(target, "constructor" if target.inherited else "__call__", reads)
    if not isinstance(target, Definition):
        return None
    unit = resolver.unit(target.unit_id)
    if unit.kind == "class":
        for name in (*resolver.scope_of(target.unit_id.path).language.constructors, *unit.binds):
            constructor = resolver.member(target, name, reads)
            if isinstance(constructor, Definition):
                return constructor.unit_id
    return target.unit_id


def _makes_itself(function: Unit, returned: Expr) -> bool:
    """`return new Cart()`, in a `Cart` that was called without `new`."""
    return (
        isinstance(returned, ir.Call)
        and spelling(returned.callee) in function.binds
        and bool(outline_of(function).fields)
    )


def _is_mixin(member: Library) -> bool:
    base = member.name.rpartition(".")[0].removesuffix("()")
    return base.endswith(("Mixin", "ABC", "Generic", "object"))
