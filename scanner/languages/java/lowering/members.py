"""Which bare names in a method stand for members of its own object."""

from typing import NamedTuple

from tree_sitter import QueryCursor

from scanner.languages.syntax import Syntax, child_of_type, parts_of, query, text_of
from scanner.languages.units import Outline

GRAMMAR = "tree_sitter_java:language"
_VARIABLES = """
[(variable_declarator name: (identifier) @name) (formal_parameter name: (identifier) @name)
 (enhanced_for_statement name: (identifier) @name) (resource name: (identifier) @name)
 (lambda_expression parameters: (identifier) @name) (inferred_parameters (identifier) @name)]
"""


class Surroundings(NamedTuple):
    """A name that is no local and is not `foreign` is a member, perhaps an inherited one."""

    has_this: bool = False
    own: frozenset[str] = frozenset()  # the class's fields, and its methods with `()`
    foreign: frozenset[str] = frozenset()  # those of the classes around it, and static imports
    captured: frozenset[str] = frozenset()  # the variables of the methods around it
    imports_any: bool = False  # a static import with a star may supply any name

    def is_member(self, name: str) -> bool:
        return self.has_this and (name in self.own or not (self.imports_any or name in self.foreign))


class Members:
    def __init__(self, root: Syntax) -> None:
        static = (node for node in root.children if node.type == "import_declaration" and child_of_type(node, "static"))
        names = {text_of(node).rpartition(".")[2].strip(" ;") for node in static}
        self._top = Surroundings(foreign=frozenset(names | {f"{name}()" for name in names}), imports_any="*" in names)
        self._inside: dict[int, Surroundings] = {}

    def seen_from(self, unit: Outline) -> Surroundings:
        if unit.kind == "class":  # its fields' values are read where there is no object yet
            return self._within(unit)._replace(has_this=False)
        return self._within(unit.parent)

    def _within(self, unit: Outline | None) -> Surroundings:
        if unit is None:
            return self._top
        if unit.node.id not in self._inside:
            outer = self._within(unit.parent)
            if unit.kind == "class":
                inside = outer._replace(
                    has_this=True, own=_declared(unit.node), foreign=outer.foreign | outer.own | {unit.name}
                )
            else:
                variables = QueryCursor(query(GRAMMAR, _VARIABLES)).captures(unit.node).get("name", ())
                inside = outer._replace(captured=outer.captured.union(map(text_of, variables)))
            self._inside[unit.node.id] = inside
        return self._inside[unit.node.id]


def _declared(class_: Syntax) -> frozenset[str]:
    body = class_.child_by_field_name("body")
    members = parts_of(child_of_type(body, "enum_body_declarations") or body)
    fields = [*parts_of(class_.child_by_field_name("parameters"))]
    fields += (each for member in members for each in member.children_by_field_name("declarator"))
    methods = (member.child_by_field_name("name") for member in members if member.type == "method_declaration")
    return frozenset(
        {text_of(each.child_by_field_name("name")) for each in fields} | {f"{text_of(name)}()" for name in methods}
    )


def only_method(creation: Syntax) -> Syntax | None:
    """Of an anonymous class that is a lambda in all but form."""
    members = parts_of(child_of_type(creation, "class_body"))
    is_plain = len(members) == 1 and not parts_of(creation.child_by_field_name("arguments"))
    return members[0] if is_plain and members[0].type == "method_declaration" else None
