"""Findings as CSV that a spreadsheet opens with accents intact and no live formulas."""

import csv
import io
from collections.abc import Iterable, Sequence

from scanner.model.findings import Finding

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the local code page
COLUMNS = ("severity", "family", "cwe", "path", "line", "symbol", "message", "reachability", "fix", "fingerprint")
LATER_COLUMNS = ("confidence",)  # they come last in every table, since some readers count columns
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def spreadsheet_cell(text: object) -> str:
    """`text`, with a leading apostrophe if a spreadsheet would take it for a formula."""
    cell = str(text)
    return f"'{cell}" if cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(_FORMULA_STARTS) else cell


def csv_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    # Every cell is quoted, so a spreadsheet that splits on semicolons cannot start a formula inside one.
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(header)
    writer.writerows([spreadsheet_cell(cell) for cell in row] for row in rows)
    return BYTE_ORDER_MARK + out.getvalue()


def to_csv(findings: Iterable[Finding]) -> str:
    columns = (*COLUMNS, *LATER_COLUMNS)
    return csv_table(columns, ([getattr(finding, column) for column in columns] for finding in findings))
