"""What Go and its libraries do that no rule can say."""

from scanner.dataflow.frame import Frame
from scanner.dataflow.semantics import Semantics, by_name
from scanner.dataflow.values import UNKNOWN, Value
from scanner.languages.go.linking.types import is_harmless, type_of
from scanner.languages.go.semantics.addresses import address_part
from scanner.languages.go.semantics.builtins import BUILT_IN, looked_up, operated
from scanner.languages.go.semantics.calls import after_call, call_library
from scanner.model import ir


class GoSemantics(Semantics):
    functions = by_name(BUILT_IN)

    call = staticmethod(call_library)
    after_call = staticmethod(after_call)
    attribute = staticmethod(address_part)
    index = staticmethod(looked_up)
    binary = staticmethod(operated)

    def as_declared(self, frame: Frame, owner: ir.Expr, name: str, value: Value) -> Value:
        resolver = frame.program.resolver
        declared = type_of(resolver, frame.unit_id, ir.Attribute(owner.row, owner, name), set())
        return UNKNOWN if is_harmless(resolver, declared) else value

    def has_no_client(self, path: str, unit: ir.Unit) -> bool:
        return "/migrations/" in f"/{path}"

    def conventional_name(self, frame: Frame, parameter: ir.Parameter) -> str:
        return ""


SEMANTICS = GoSemantics()
