"""A unit in its program: what its names stand for, and which inputs its values come from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import TypeVar, cast

from scanner.model import ir
from scanner.model.ir import Expr, Node, Site, UnitId
from scanner.program.conduct.inputs import DECLARED, SOME, WHOLE, Input, spelt_input
from scanner.program.links import code_run
from scanner.program.name_hints import Words
from scanner.program.outline import outline_of, spelling
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, called_name, key_read, operands, receiver_of, text_of, words_in
from scanner.program.targets import Definition, Library, Variable
from scanner.program.unit_index import UnitIndex, index_of

Inputs = frozenset[Input]
Seeds = tuple[tuple[str, Inputs], ...]  # what the parameters hold

T = TypeVar("T")

MAX_CALL_DEPTH = 3
MAX_REACH = 40  # functions that are read for what one handler does
_MOST_HOPS = 6  # variables that are looked through for a value
_MOST_INPUTS = 24
_DEEPEST_CALL = 12  # a call inside this many expressions is not entered, which bounds the stack
_NONE: Inputs = frozenset()
# Calls whose result is still what they were given.
_CONVERSIONS = Words(
    "str int float bool bytes dict list tuple set String Number parseInt Boolean UUID ObjectId loads parse "
    "json_decode b64decode urlsafe_b64decode atob unquote unquote_plus decodeURIComponent escape text format join eq"
)
_WHOLE_VIEWS = Words("to_dict dict model_dump copy items decode entries toString")
_MAY_READ_REQUEST = re.compile(r"req|session|user|token|jwt|cookie|\bg\.|self\.get_", re.IGNORECASE)


class Code:
    """`depth` counts the calls that were entered to get here; results never depend on what was asked before."""

    def __init__(self, program: Program, unit_id: UnitId, seeds: Seeds, depth: int) -> None:
        self.program, self.unit_id, self.seeds, self.depth = program, unit_id, seeds, depth
        self.unit = program.unit(unit_id)
        self.notes: dict[object, object] = {}  # what other modules have worked out about it
        self._inputs: dict[int, Inputs] = {}  # by the id of an expression or of a binding
        self._is_bound = False

    @cached_property
    def index(self) -> UnitIndex:
        return index_of(self.unit)

    @cached_property
    def text(self) -> str:
        return "\n".join(self.unit.text)

    @cached_property
    def lower_text(self) -> str:
        return self.text.lower()

    @cached_property
    def words(self) -> set[str]:
        """Of every name and string in the body."""
        return words_in(self.unit.body)

    @property
    def name(self) -> str:
        return self.unit.symbol.rpartition(".")[2]

    @property
    def language(self) -> str:
        return self.program.modules[self.unit_id.path].language

    @property
    def head(self) -> Site:
        """The row that names a function or class, below its decorators."""
        rows = range(min(self.unit.signature_rows, len(self.unit.text)))
        after = max((decorator.row for decorator in self.unit.decorators), default=-1)
        named = (row for row in rows if row > after and self.name in self.unit.text[row])
        return self.site(next(named, next((row for row, line in enumerate(self.unit.text) if line), 0)))

    @property
    def parent(self) -> Code | None:
        """The class or function around it, where that is shown."""
        unit = self.program.scope(self.unit_id.path).parent(self.unit)
        return self.other(UnitId(self.unit_id.path, unit.key)) if unit else None

    def site(self, at: Node | int) -> Site:
        return Site(*self.unit_id, at if isinstance(at, int) else at.row)

    def other(self, unit_id: UnitId) -> Code:
        return code_of(self.program, unit_id)

    def library(self, expr: Expr | None) -> str:
        """The library's name for `expr`, or the empty string."""
        return self.program.library_name(self.unit_id, expr) or ""

    def definition(self, expr: Expr | None) -> UnitId | None:
        return self.program.definition(self.unit_id, expr)

    def written(self, expr: Expr) -> tuple[Code, Expr]:
        """Where the value of `expr` is written out, seen through variables that are assigned once."""
        code = self
        for _ in range(_MOST_HOPS):
            bindings = code.index.reaching(expr) if isinstance(expr, ir.Name) else ()
            if bindings:
                if len(bindings) > 1 or not bindings[0].exact or bindings[0].value is None:
                    break
                expr = bindings[0].value
                continue
            target = code.program.resolve(code.unit_id, expr) if isinstance(expr, ir.Name | ir.Attribute) else None
            if not isinstance(target, Variable) or (value := code.other(target.unit_id).assigned(target.name)) is None:
                break
            code, expr = code.other(target.unit_id), value
        return code, expr

    def assigned(self, name: str) -> Expr | None:
        """The value of a name that this unit assigns once."""
        origins = outline_of(self.unit).origins.get(name, ())
        return origins[0].value if len(origins) == 1 and not isinstance(origins[0].value, ir.Import) else None

    def constant(self, expr: Expr | None) -> ir.Const | None:
        value = expr and (expr if isinstance(expr, ir.Const) else self.written(expr)[1])
        return value if isinstance(value, ir.Const) else None

    def string(self, expr: Expr | None) -> str | None:
        return text_of(self.constant(expr))

    def member(self, name: str) -> tuple[Code, Expr] | None:
        """The value of an attribute of this class, or of a base."""
        target = self.program.member(Definition(self.unit_id), name)
        if isinstance(target, Variable) and (value := self.other(target.unit_id).assigned(target.name)) is not None:
            return self.other(target.unit_id).written(value)
        return None

    def method(self, name: str) -> UnitId | None:
        target = self.program.member(Definition(self.unit_id), name)
        return target.unit_id if isinstance(target, Definition) else None

    @cached_property
    def library_bases(self) -> list[str]:
        return [base.name for base in self.program.ancestors(self.unit_id) if isinstance(base, Library)]

    def callee(self, call: ir.Call) -> UnitId | None:
        """The function of the project that `call` runs."""
        known, spelt = self.program.derived(_callees), spelling(call.callee)
        if (self.unit_id, spelt) not in known:
            known[self.unit_id, spelt] = self._find_callee(call.callee) if spelt[:1] not in ("?", "") else None
        return known[self.unit_id, spelt]

    def _find_callee(self, named: Expr) -> UnitId | None:
        """Resolves the one name: linking the whole unit costs far more, and most of its links are never asked for."""
        callee = code_run(self.program.resolver, self.program.follow(self.unit_id, named), set())
        return callee if callee and callee != self.unit_id and self.program.unit(callee).kind == "function" else None

    def entering(self, call: ir.Call, *, seeded: bool = True) -> Code | None:
        """The function that `call` runs, its parameters holding what the call passes."""
        callee = self.callee(call) if self.depth < MAX_CALL_DEPTH else None
        outer = islice(self.index.around(call), _DEEPEST_CALL)
        if callee is None or sum(isinstance(node, Expr) for node in outer) == _DEEPEST_CALL:
            return None
        given = ((name, self.inputs(value)) for name, value in self.passed(call, callee)) if seeded else ()
        return code_of(self.program, callee, tuple(seed for seed in given if seed[1]), self.depth + 1)

    def passed(self, call: ir.Call, callee: UnitId) -> Iterator[tuple[str, Expr]]:
        """Each argument, with the parameter that receives it."""
        names = [parameter.name for parameter in self.program.unit(callee).parameters if parameter.kind == "plain"]
        yield from zip(names[1:] if names[:1] in (["self"], ["cls"]) else names, call.args, strict=False)
        yield from ((keyword.name, keyword.value) for keyword in call.keywords if keyword.name)

    def inputs(self, expr: Expr | None) -> Inputs:
        if expr is None or isinstance(expr, ir.Const):
            return _NONE
        if not self._is_bound:
            self._bind()
        return self._of(expr)

    def chosen(self, expr: Expr | None) -> list[Input]:
        """The inputs that the client picks and that `expr` holds as they came."""
        return sorted(each for each in self.inputs(expr) if each.is_chosen)

    def tells_who(self, expr: Expr | None) -> bool:
        return any(each.tells_who for each in self.inputs(expr))

    @cached_property
    def returned(self) -> Inputs:
        """What the result comes from, and the checks of the user that decide it."""
        if not _MAY_READ_REQUEST.search(self.text):
            return _NONE
        found = {each for result in self.index.returns for each in self.inputs(result.value)}
        tested = (each for branch in self.index.branches for each in self.inputs(branch.node.test))
        return _limited(found.union(each._replace(direct=False) for each in tested if each.tells_who))

    def _bind(self) -> None:
        """Works out every variable in order, so that a long chain of them needs no recursion."""
        self._is_bound = True
        seeds = dict(self.seeds)
        for binding in self.index.bindings:
            if isinstance(binding.node, ir.Parameter):
                self._inputs[id(binding)] = seeds.get(binding.name, _NONE)
            elif binding.value is not None:
                found = self._of(binding.value)
                self._inputs[id(binding)] = found if binding.exact else _field(found, SOME)

    def _of(self, expr: Expr) -> Inputs:
        found = self._inputs.get(id(expr))
        if found is None:
            found = self._inputs[id(expr)] = _limited(self._work_out(expr))
        return found

    def _work_out(self, expr: Expr) -> Inputs:
        if isinstance(expr, ir.Const | ir.Lambda):
            return _NONE
        if (spelt := spelt_input(expr)) is not None:
            return frozenset((spelt,))
        if self.depth == 0 and ir.dotted_name(expr) == "self.user":  # in a callee, it is as often a record's owner
            return frozenset((Input("identity", "self"),))
        if isinstance(expr, ir.Name):
            return _NONE.union(*(self._inputs.get(id(binding), _NONE) for binding in self.index.reaching(expr)))
        if isinstance(expr, ir.Attribute):
            return _field(self._of(expr.value), expr.name)
        if isinstance(expr, ir.Index):
            return _field(self._of(expr.value), text_of(expr.key) or SOME) | _indirect(self._of(expr.key))
        if isinstance(expr, ir.Call):
            return self._of_call(expr)
        if isinstance(expr, ir.Binary) and expr.op in ("in", "not in") and (key := text_of(expr.left)):
            return _field(self._of(expr.right), key)
        if isinstance(expr, ir.Entries):
            parts = (self._of(value) if key is None else _field(self._of(value), SOME) for key, value in expr.entries)
            return _NONE.union(*parts)
        return _NONE.union(*map(self._of, operands(expr)))

    def _of_call(self, call: ir.Call) -> Inputs:
        name, receiver = called_name(call), receiver_of(call)
        given = _NONE.union(*map(self._of, arguments_of(call)))
        if entered := self.entering(call, seeded=False):
            return entered.returned | _indirect(given | (self._of(receiver) if receiver else _NONE))
        if (spelt := spelt_input(call.callee)) is not None:  # `request.get_json()`, `req.header("name")`
            return (
                _field(frozenset((spelt,)), key)
                if call.args and (key := text_of(call.args[0]))
                else frozenset((spelt,))
            )
        held = self._of(receiver) if receiver else _NONE
        held = held if name in _WHOLE_VIEWS else _field(held, key_read(call) or SOME)
        return held | (given if name in _CONVERSIONS else _indirect(given))


def _field(inputs: Inputs, name: str) -> Inputs:
    if not inputs:
        return inputs
    return frozenset(
        each._replace(field=name) if each.direct and each.field in (WHOLE, DECLARED) else each for each in inputs
    )


def _indirect(inputs: Inputs) -> Inputs:
    return frozenset(each._replace(direct=False) for each in inputs) if inputs else inputs


def _limited(inputs: Inputs | set[Input]) -> Inputs:
    if len(inputs) <= _MOST_INPUTS:
        return frozenset(inputs)
    return frozenset(sorted(inputs, key=lambda each: (not each.tells_who, not each.direct, each))[:_MOST_INPUTS])


def _callees(_: Program) -> dict[tuple[UnitId, str], UnitId | None]:
    return {}


def _codes(_: Program) -> dict[tuple[UnitId, Seeds, int], Code]:
    return {}


def code_of(program: Program, unit_id: UnitId, seeds: Seeds = (), depth: int = 0) -> Code:
    codes = program.derived(_codes)
    code = codes.get((unit_id, seeds, depth))
    if code is None:
        code = codes[unit_id, seeds, depth] = Code(program, unit_id, seeds, depth)
    return code


def noted(work_out: Callable[[Code], T]) -> Callable[[Code], T]:
    """Makes a function of a `Code` run once for it."""

    def recalled(code: Code) -> T:
        if work_out not in code.notes:
            code.notes[work_out] = work_out(code)
        return cast("T", code.notes[work_out])

    return recalled


@noted
def reach(code: Code) -> list[Code]:
    """`code` and the functions that it calls, nearest first, each with what it is passed. Recovery is left out."""
    found = [code]
    for caller in found:
        for call in caller.index.calls:
            entered = caller.entering(call) if len(found) < MAX_REACH else None
            if entered and entered not in found and not any(isinstance(n, ir.Catch) for n in caller.index.around(call)):
                found.append(entered)
    return found
