"""Python's expressions."""

import re
from typing import Literal

from scanner.languages.escapes import unescape
from scanner.languages.lowering import Lowering, interpolated, joined, unary
from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.model import ir

_STARS: dict[str, Literal["rest", "keywords"]] = {"list_splat_pattern": "rest", "dictionary_splat_pattern": "keywords"}
# Most strings and attributes are this plain, and reading their text is far quicker than walking their nodes.
_PLAIN_STRING = re.compile(rb"""\"[^"\\\n]*+"|'[^'\\\n]*+'""")
_PLAIN_CHAIN = re.compile(rb"(?!(?:True|False|None)\.)[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+){1,4}")
_LONGEST_PLAIN_CHAIN = 100  # bytes


class PythonExpressions(Lowering):
    expr_identifier = Lowering.name
    expr_true, expr_false, expr_none = Lowering.true, Lowering.false, Lowering.null
    expr_integer = expr_float = Lowering.number
    expr_list = expr_tuple = expr_set = expr_expression_list = Lowering.items
    expr_pattern_list = expr_list_pattern = Lowering.items
    expr_list_splat = expr_list_splat_pattern = expr_dictionary_splat = Lowering.spread
    expr_parenthesized_expression = expr_await = expr_type = expr_as_pattern_target = Lowering.inner
    expr_decorator = expr_as_pattern = Lowering.inner
    expr_binary_operator = expr_boolean_operator = Lowering.binary

    def expr_tuple_pattern(self, node: Syntax, row: int) -> ir.Expr:
        return self.inner(node, row) if node.child_count == 3 else self.items(node, row)

    def expr_string(self, node: Syntax, row: int) -> ir.Expr:
        if plain := _PLAIN_STRING.fullmatch(node.text or b""):
            return ir.Const(row, plain[0][1:-1].decode(errors="replace"))
        children = node.children
        prefix = text_of(children[0]).lower()
        parts: list[ir.Expr] = []
        for child in children[1:]:
            if child.type == "string_content":
                text = text_of(child)
                text = text if "r" in prefix else unescape(text, keep_unknown=True)
                text = text.replace("{{", "{").replace("}}", "}") if "f" in prefix else text
                parts.append(ir.Const(self.row(child), text))
            elif child.type == "interpolation":
                value, conversion = self.field(child, "expression"), child.child_by_field_name("type_conversion")
                is_shown = conversion is not None and text_of(conversion) != "!s"
                parts.append(ir.Call(value.row, ir.Name(value.row, "repr"), (value,)) if is_shown else value)
            elif child.type == "string_end" and "r" in prefix and (backslashes := text_of(child).rstrip("'\"")):
                # The grammar counts the backslashes that end a raw string as part of its closing quote.
                parts.append(ir.Const(self.row(child), backslashes))
        if prefix == "`":
            return ir.Unknown(row)
        if "t" in prefix:  # no text yet: whoever takes a template gets its values apart
            return ir.Call(row, ir.Name(row, "templatelib"), tuple(parts))
        return interpolated(row, parts)

    def expr_concatenated_string(self, node: Syntax, row: int) -> ir.Expr:
        pieces = self.exprs(parts_of(node))
        return interpolated(
            row, [p for piece in pieces for p in (piece.parts if type(piece) is ir.Concat else [piece])]
        )

    def expr_attribute(self, node: Syntax, row: int) -> ir.Expr:
        if node.end_byte - node.start_byte < _LONGEST_PLAIN_CHAIN and (
            plain := _PLAIN_CHAIN.fullmatch(node.text or b"")
        ):
            first, *rest = plain[0].decode().split(".")
            chain: ir.Expr = ir.Name(row, first)
            for name in rest:
                chain = ir.Attribute(row, chain, name)
            return chain
        value, name = self.field(node, "object"), text_of(node.child_by_field_name("attribute"))
        if type(value) is ir.Spread:  # the grammar reads `*a.b` as `(*a).b`
            return ir.Spread(row, ir.Attribute(row, value.value, name))
        return ir.Attribute(row, value, name)

    def expr_member_type(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Attribute(row, self.inner(node, row), text_of(parts_of(node)[-1]))

    def expr_subscript(self, node: Syntax, row: int) -> ir.Expr:
        value = self.field(node, "value")
        keys = node.children_by_field_name("subscript")
        if len(keys) != 1 or keys[0].type != "slice":
            return self._index(row, value, keys)
        bounds: list[ir.Expr | None] = [None]
        for child in keys[0].children:
            if child.type == ":":
                bounds.append(None)
            elif not child.is_extra:
                bounds[-1] = self.expr(child)
        return ir.Slice(row, value, *[*bounds, None][:3])

    def expr_generic_type(self, node: Syntax, row: int) -> ir.Expr:
        return self._index(row, self.inner(node, row), parts_of(parts_of(node)[-1]))

    def _index(self, row: int, value: ir.Expr, keys: list[Syntax]) -> ir.Expr:
        key = self.expr(keys[0]) if len(keys) == 1 else ir.Items(row, self.exprs(keys))
        if type(value) is ir.Spread:
            return ir.Spread(row, ir.Index(row, value.value, key))
        return ir.Index(row, value, key)

    def expr_union_type(self, node: Syntax, row: int) -> ir.Expr:
        return joined("|", self.exprs(parts_of(node)))

    def expr_call(self, node: Syntax, row: int) -> ir.Expr:
        callee = self.field(node, "function")
        arguments = node.child_by_field_name("arguments")
        args: list[ir.Expr] = []
        keywords: list[ir.Keyword] = []
        self.depth += 1
        for argument in [arguments] if arguments and arguments.type == "generator_expression" else parts_of(arguments):
            kind = argument.type
            if kind == "keyword_argument":
                name = text_of(argument.child_by_field_name("name"))
                keywords.append(ir.Keyword(self.row(argument), name, self.field(argument, "value")))
            elif kind == "dictionary_splat":
                keywords.append(ir.Keyword(self.row(argument), None, self.inner(argument, row)))
            else:
                args.append(self.expr(argument))
        self.depth -= 1
        if type(callee) is ir.Spread:
            return ir.Spread(row, ir.Call(row, callee.value, tuple(args), tuple(keywords)))
        call = ir.Call(row, callee, tuple(args), tuple(keywords))
        return _as_delayed(call, callee) if type(callee) is ir.Attribute and callee.name == "apply_async" else call

    def expr_comparison_operator(self, node: Syntax, row: int) -> ir.Expr:
        operands = self.exprs(parts_of(node))
        operators = [operator.type.replace("<>", "!=") for operator in node.children_by_field_name("operators")]
        pairs = zip(operators, operands, operands[1:], strict=False)
        tests = [ir.Binary(left.row, operator, left, right) for operator, left, right in pairs]
        return joined("and", tests) if tests else ir.Unknown(row, operands)

    def expr_not_operator(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Unary(row, "not", self.field(node, "argument"))

    def expr_unary_operator(self, node: Syntax, row: int) -> ir.Expr:
        return unary(row, self.operator(node), self.field(node, "argument"))

    def expr_conditional_expression(self, node: Syntax, row: int) -> ir.Expr:
        parts = self.exprs(parts_of(node))
        if len(parts) != 3:
            return ir.Unknown(row, parts)
        then, test, otherwise = parts
        if isinstance(then, ir.Bind) and node.children[0].type == "named_expression":  # `x := a if b else c`
            return ir.Bind(row, then.target, ir.Conditional(row, test, then.value, otherwise))
        return ir.Conditional(row, test, then, otherwise)

    def expr_named_expression(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Bind(row, self.field(node, "name"), self.field(node, "value"))

    def expr_dictionary(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Entries(row, tuple([self._entry(entry) for entry in parts_of(node)]))

    def _entry(self, node: Syntax) -> tuple[ir.Expr | None, ir.Expr]:
        if node.type == "pair":
            return self.field(node, "key"), self.field(node, "value")
        return None, self.inner(node, self.row(node))

    def expr_pair(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Entries(row, (self._entry(node),))

    def expr_list_comprehension(self, node: Syntax, row: int) -> ir.Expr:
        loops, conditions = [], []
        for clause in parts_of(node):
            if clause.type == "for_in_clause":
                loops.append((self.field(clause, "left"), self.field(clause, "right")))
            elif clause.type == "if_clause":
                conditions.append(self.inner(clause, row))
        return ir.Comprehension(row, self.field(node, "body"), tuple(loops), tuple(conditions))

    expr_set_comprehension = expr_dictionary_comprehension = expr_generator_expression = expr_list_comprehension

    def expr_yield(self, node: Syntax, row: int) -> ir.Expr:
        delegates = node.child_count > 1 and node.children[1].type == "from"
        return self.inner(node, row) if delegates else self.unknown(node, row)

    def expr_lambda(self, node: Syntax, row: int) -> ir.Expr:
        self.descend(1)
        parameters, value = self.parameters(node.child_by_field_name("parameters")), self.field(node, "body")
        self.depth -= 1
        return ir.Lambda(row, parameters, (ir.Return(value.row, value),))

    def parameters(self, node: Syntax | None) -> tuple[ir.Parameter, ...]:
        lowered = []
        named_only = False
        for parameter in parts_of(node):
            named_only |= parameter.type == "keyword_separator"
            if parameter.type.endswith("_separator") or parameter.is_error:
                continue
            name = parameter.children[0] if parameter.type.endswith("_parameter") else parameter
            star = _STARS.get(name.type)
            default, annotation = self.optional(parameter, "value"), self.optional(parameter, "type")
            kind = star or ("keyword" if named_only else "plain")
            spelling = text_of(name.children[-1] if star else name) if name.type != "tuple_pattern" else "_"
            lowered.append(ir.Parameter(self.row(parameter), spelling, kind, default, annotation))
            named_only |= star == "rest"
        return tuple(lowered)


def _as_delayed(call: ir.Call, method: ir.Attribute) -> ir.Call:
    """Celery's `task.apply_async(args, kwargs)` is `task.delay(*args, **kwargs)`. A pool's takes a function first."""
    given = {each.name: each.value for each in call.keywords} | dict(zip(("args", "kwargs"), call.args, strict=False))
    if "func" in given or (call.args and type(call.args[0]) is not ir.Items):
        return call
    args = (ir.Spread(call.row, given["args"]),) if "args" in given else ()
    keywords = (ir.Keyword(call.row, None, given["kwargs"]),) if "kwargs" in given else ()
    return ir.Call(call.row, ir.Attribute(method.row, method.value, "delay"), args, keywords)
