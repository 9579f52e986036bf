"""Checks on new passwords that let almost any through (CWE-521)."""

from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.name_hints import Words, is_password
from scanner.program.syntax import called_name, last_name

HINTS = ("pass",)

_SHORTEST = 6  # a limit below this keeps out nothing but a slip of the hand
_STRENGTH = Words("complexity strength strong policy")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if code.unit.kind != "function" or not ("len" in code.text or len(code.unit.body) == 1):
        return
    body = code.unit.body
    result = body[0].value if len(body) == 1 and isinstance(body[0], ir.Return) else None
    if isinstance(result, ir.Const) and result.value is True and _STRENGTH.within(code.name):
        yield subject.claim("no-password-rules", code.head, f"`{code.name}` accepts every password.")
    limits = (node for node in ir.walk(body) if isinstance(node, ir.Binary) and node.op in ("<", ">="))
    for limit in first(each for each in limits if _measures_a_password(each.left)):
        shortest = code.constant(limit.right)
        if shortest and isinstance(shortest.value, int) and 1 < shortest.value < _SHORTEST:
            yield subject.claim("no-password-rules", limit, f"A password of {shortest.value} characters is accepted.")


def _measures_a_password(expr: ir.Expr) -> bool:
    if isinstance(expr, ir.Call) and called_name(expr) == "len" and expr.args:
        return is_password(last_name(expr.args[0]))
    return isinstance(expr, ir.Attribute) and expr.name == "length" and is_password(last_name(expr.value))
