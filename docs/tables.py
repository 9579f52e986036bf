"""Rewrites the manual's tables of flows and checks from the code: python -m docs.tables"""

import re
from collections.abc import Iterable
from pathlib import Path

from scanner.checks.subject import advice
from scanner.scan.inputs import load_rules

DOCS = Path(__file__).parent
_GENERATED = re.compile(r"(?<=<!-- python -m docs\.tables -->\n\n)(?:\|.*\n)+")


def table(heads: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |\n" for row in (heads, *rows))
    return "".join((head, "|---" * len(heads) + "|\n", *body))


def current_pages() -> dict[Path, str]:
    """Each page that has a generated table, as it should read."""
    flows = ((f"`{name}`", kind.cwe, kind.severity, kind.target) for name, kind in load_rules().kinds.items())
    checks = ((f"`{name}`", rule.cwe, rule.severity, rule.reports) for name, rule in advice().items())
    tables = {
        DOCS / "rules.md": table(("Kind", "CWE", "Severity", "Input reaches"), sorted(flows)),
        DOCS / "checks.md": table(("Rule", "CWE", "Severity", "Reports"), sorted(checks)),
    }
    return {path: _with_table(path, rows) for path, rows in tables.items()}


def _with_table(path: Path, rows: str) -> str:
    before, after = _GENERATED.split(path.read_text(encoding="utf-8"))
    return before + rows + after


if __name__ == "__main__":
    for page, text in current_pages().items():
        page.write_text(text, encoding="utf-8")
