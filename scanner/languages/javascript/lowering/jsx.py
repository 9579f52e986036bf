"""JSX. A component is called with its properties, and what an element holds is escaped."""

from scanner.languages.javascript.lowering.expressions import JavaScriptExpressions
from scanner.languages.lowering import Lowering
from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.languages.templates.body import RAW, pseudo_call
from scanner.model import ir

ELEMENT = "<jsx>"


class JsxExpressions(JavaScriptExpressions):
    expr_jsx_expression = Lowering.inner

    def expr_jsx_element(self, node: Syntax, row: int) -> ir.Expr:
        self.descend(2)
        tag = node.child_by_field_name("open_tag") or node
        properties = [self._property(attribute) for attribute in tag.children_by_field_name("attribute")]
        written = parts_of(node)[1:-1] if tag is not node else []
        children = self.exprs(child for child in written if child.type.startswith(("jsx_e", "jsx_self")))
        name = tag.child_by_field_name("name")
        self.depth -= 2
        if name is not None and not text_of(name).islower():
            rendered = ir.Call(row, self.expr(name), (ir.Entries(row, tuple(properties)),))
            return pseudo_call(ELEMENT, row, rendered, *children)
        given = ((key, value) for key, value in properties if not isinstance(value, ir.Const))
        values = (_as_a_link(text_of(name), key, value) or value for key, value in given)
        return pseudo_call(ELEMENT, row, *values, *children)

    expr_jsx_self_closing_element = expr_jsx_element

    def _property(self, attribute: Syntax) -> tuple[ir.Expr | None, ir.Expr]:
        row, parts = self.row(attribute), parts_of(attribute)
        if attribute.type != "jsx_attribute":
            spread = self.expr(attribute)
            return None, spread.value if isinstance(spread, ir.Spread) else spread
        name = text_of(parts[0])
        value = self.expr(parts[1]) if len(parts) > 1 else ir.Const(row, True)
        if name == "dangerouslySetInnerHTML":
            value = pseudo_call(RAW, row, ir.Attribute(row, value, "__html"))
        return ir.Const(row, name), value


def _as_a_link(tag: str, attribute: ir.Expr | None, value: ir.Expr) -> ir.Expr | None:
    """An address that is followed keeps a name, since escaping does not stop `javascript:`."""
    if isinstance(attribute, ir.Const) and (tag, attribute.value) in (("a", "href"), ("iframe", "src")):
        return ir.Entries(value.row, ((ir.Const(value.row, "href"), value),))
    return None
