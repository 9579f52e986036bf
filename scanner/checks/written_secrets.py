"""A secret that was found in the code, before it becomes a claim."""

from typing import NamedTuple

from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.secrets.names import SecretKind


class Found(NamedTuple):
    row: int
    kind: SecretKind
    message: str
    values: tuple[str, ...] = ()  # the literals, where masking by pattern could miss them
    is_lead: bool = False


def row_of(code: TracedCode, string: ir.Const, part: str) -> int:
    rows = range(string.row, min(string.row + 200, len(code.unit.text)))
    return next((row for row in rows if part in code.unit.text[row]), string.row)
