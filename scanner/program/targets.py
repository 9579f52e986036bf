"""What a name can stand for."""

from msgspec import Struct

from scanner.model.ir import Entries, UnitId


class Library(Struct, frozen=True, gc=False):
    """Something outside the project, by the way it is reached: `flask.Flask().route`."""

    name: str


class Namespace(Struct, frozen=True, gc=False):
    """A file of the project, or a folder of them."""

    path: str
    language: str


class Definition(Struct, frozen=True, gc=False):
    """A function or class of the project."""

    unit_id: UnitId


class Instance(Struct, frozen=True, gc=False):
    """An object of a class of the project. `inherited` skips the class's own members, as `super()` does."""

    unit_id: UnitId
    inherited: bool = False


class Variable(Struct, frozen=True, gc=False):
    """`name` as the unit assigns it: a module's constant, a class's attribute or a function's local."""

    unit_id: UnitId
    name: str


class Record(Struct, frozen=True, gc=False):
    """An object literal, written in the unit."""

    unit_id: UnitId
    literal: Entries


class Anonymous(Struct, frozen=True, gc=False):
    """A lambda that a module or a class keeps, by its place among the unit's."""

    unit_id: UnitId
    ordinal: int


Target = Library | Namespace | Definition | Instance | Variable | Record
