"""What a language and its libraries do that no rule can say. The engine asks these, and knows no language."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import ClassVar

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.declared_types import declared_field, is_harmless_type
from scanner.dataflow.frame import Frame
from scanner.dataflow.state import State
from scanner.dataflow.taint import Constraint
from scanner.dataflow.values import UNKNOWN, Value
from scanner.model import ir
from scanner.model.ir import Unit, UnitId
from scanner.program.language import Language
from scanner.program.outline import outline_of
from scanner.program.routes.route import Route
from scanner.program.symbols import Program
from scanner.program.targets import Variable

Method = Callable[[Frame, ir.Call, Value, Arguments], Value | None]


def by_name(*tables: Mapping[str, Method]) -> dict[str, Method]:
    """A table's key holds several names, with blanks between them."""
    return {name: method for table in tables for names, method in table.items() for name in names.split()}


class Semantics:
    """A hook that returns None leaves the question to the engine."""

    # By bare name, where no rule knows the callee. A function gets its first argument in the place of a receiver.
    methods: ClassVar[Mapping[str, Method]] = {}  # beside those that most languages have
    functions: ClassVar[Mapping[str, Method]] = {}
    loose_names: tuple[str, ...] = ()  # conventional names that other things go by too
    binding_keywords: tuple[str, ...] = ()  # those that give a form or a model all that it holds
    unwrapping_methods: tuple[str, ...] = ()  # `Wrapper(text).method()` makes no wrapper
    runs_elsewhere: tuple[str, ...] = ()  # `name(function, x)` calls `function(x)`
    narrows_arguments = False  # what was checked of an object's fields is kept when the object is passed on
    reports_where_markup_is_built = False  # and not where the page is sent
    follows_changes_in_fields = True  # what `this.helper.method(x)` keeps in `helper`, which can be a great deal
    passes_functions_around = False  # so that a function with no known caller is nothing unusual

    # Expressions and statements

    def assumed(self, frame: Frame) -> tuple[Constraint, ...]:
        """What is taken to hold of the unit's parameters from its start."""
        return ()

    def call(self, frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value | None:
        """The result of a call outside the project. It is asked before the rules are."""
        return None

    def after_call(self, frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
        """The result of any call, with what else is known of it."""
        return result

    def has_run_callback(self, frame: Frame, name: str, arguments: Arguments) -> bool:
        """Whether `call` has already run the function that the call was given."""
        return False

    def is_continuation(self, value: Value) -> bool:
        """Whether it is a function through which the unit hands its result to its caller."""
        return False

    def callback_argument(self, position: int, parameter: ir.Parameter, declared: Value, given: Value) -> Value:
        """What a lambda's parameter holds. `declared` is what its name or its type says."""
        return given if declared.taints else declared

    def swallows_errors(self, manager: ir.Expr) -> bool:
        """Whether the code after a `With` runs even if its block raises."""
        return False

    def library_member(self, frame: Frame, node: ir.Attribute, value: Value) -> Value:
        """`value`, which the rules know as a library's, within what the project declares for it."""
        return value

    def attribute(self, frame: Frame, owner: Value, name: str, *, is_called: bool) -> Value | None:
        return None

    def index(self, frame: Frame, node: ir.Index, owner: Value, key: Value) -> Value | None:
        return None

    def binary(self, frame: Frame, node: ir.Binary, left: Value, right: Value) -> Value | None:
        """The engine compares, and joins text with `+`. To it, any other operator gives a number."""
        return None

    def assign(self, frame: Frame, target: ir.Attribute | ir.Index, owner: Value, key: Value, value: Value) -> None:
        """Note the harm that storing data in a member does."""

    def delete(self, frame: Frame, target: ir.Index, key: Value) -> None:
        """Note the harm that removing a member does."""

    def answer(self, frame: Frame, node: ir.Node, value: Value, state: State) -> Value:
        """Note what a framework does with a returned value, and give the part that it may send as a page."""
        return value

    def finish(self, frame: Frame) -> None:
        """Note the harm that shows only once the whole unit has been read."""

    def is_the_user(self, call: ir.Call) -> bool:
        """Whether the call gives the signed-in user, though neither a rule nor its code shows it."""
        return False

    def output_fix(self, row: str) -> str:
        """How to mend the row of a template that writes a value unescaped, if the usual advice does not suit it."""
        return ""

    # Declarations

    def as_declared(self, frame: Frame, owner: ir.Expr, name: str, value: Value) -> Value:
        """`value`, which was read as the member `name` of `owner`, within what the owner's class declares for it."""
        if not isinstance(owner, ir.Name) or frame.unit.kind == "template" or owner.id in frame.language.receivers:
            return value
        program = frame.program
        field = declared_field(program, program.follow(frame.unit_id, owner), name)
        annotation = field and outline_of(program.unit(field.unit_id)).origins[name][0].annotation
        return UNKNOWN if field and annotation and is_harmless_type(program, field.unit_id, annotation) else value

    def as_typed(self, frame: Frame, annotation: ir.Expr, value: Value) -> Value:
        """`value`, in a variable of this declared type."""
        return value

    def widened(self, value: Value, kinds: frozenset[str]) -> Value:
        """`value`, with less detail if it has much, for a summary or for what a caller passes."""
        return value

    def conventional_name(self, frame: Frame, parameter: ir.Parameter) -> str:
        """The name under which the rules' `parameters` may list it, whatever the code calls it."""
        return parameter.name

    def global_value(self, frame: Frame, variable: Variable, value: Value) -> Value:
        """`value`, with what other functions may have left in the variable."""
        return value

    def is_filled_later(self, unit: Unit, name: str, initial: object) -> bool:
        """Whether a global that starts as `initial` is one in which requests leave data for each other."""
        return isinstance(initial, ir.Items) and not initial.items

    # Entry points

    def entry_values(self, program: Program, unit_id: UnitId, routed: dict[str, Value]) -> dict[str, Value]:
        """What frameworks pass to a function that has parameters. `routed` is what the route table says."""
        return routed

    def is_in_a_library(self, program: Program, path: str) -> bool:
        """Whether its build says so, which outweighs the pages and containers that make a tree look like a site."""
        return False

    def is_published(self, program: Program, path: str) -> bool:
        """Whether the file is part of a package that others install."""
        return False

    def is_public(self, program: Program, unit_id: UnitId) -> bool:
        """Whether the function is one that the users of a published package can call."""
        return False

    def can_be_imported(self, program: Program, unit_id: UnitId) -> bool:
        """Whether they can call it, though nothing shows that they are meant to. Only what it loads or runs counts."""
        return False

    def injected_values(self, program: Program, unit_id: UnitId) -> dict[str, Value]:
        """What it is given by the project's code that a framework runs before it."""
        return {}

    def route_checks(self, program: Program, unit_id: UnitId) -> tuple[Constraint, ...]:
        """What is known of the request before the unit runs, by whichever route it is reached."""
        return ()

    def returns_page(self, program: Program, unit_id: UnitId, routes: Sequence[Route]) -> bool:
        """Whether text that the unit returns is sent as HTML."""
        return False

    def has_no_client(self, path: str, unit: Unit) -> bool:
        """Whether a tool runs the unit once, as it does a migration."""
        return False


_DEFAULT = Semantics()


@cache
def semantics_of(language: Language) -> Semantics:
    return language.part("semantics", _DEFAULT)
