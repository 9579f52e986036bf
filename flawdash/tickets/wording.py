"""What a ticket says, in blocks that each service writes in its own format."""

from typing import Literal, NamedTuple

from flawdash.findings.excerpts import steps_of
from flawdash.findings.ranking import as_rated
from flawdash.findings.secret_lines import mask_other_tools_secrets
from flawdash.scans.models import Scan
from flawdash.tickets.models import Ticket
from scanner.model.findings import Finding
from scanner.model.printable import printable, printable_line
from scanner.secrets import mask_text

# Together these keep a ticket within Jira's 32,767 characters, and GitHub's 65,536.
_MAX_STEPS = 20
_MAX_LINE = 200
_MAX_PROSE = 2_000


class Block(NamedTuple):
    """`prose` and `code` hold scanned or generated text, which no service may read as markup or as a mention."""

    kind: Literal["heading", "words", "prose", "code", "link"]
    text: str
    url: str = ""


def title_of(ticket: Ticket) -> str:
    finding = ticket.finding
    place = f" in {finding.path[-120:]}" if finding.path else ""
    title = _line(f"{finding.severity.capitalize()}: {finding.title}{place}")
    return title.replace("@", "＠").replace("#", "＃")  # a title has no way to escape a mention or a reference


def description_of(ticket: Ticket) -> list[Block]:
    finding = ticket.finding
    mask_other_tools_secrets([finding.last_report])
    report = as_rated(finding, finding.last_report).reported
    facts = f"Severity: {report.severity}. Confidence: {report.confidence}." + f" CWE-{report.cwe}." * bool(report.cwe)
    symbol = f" in {report.symbol}" * bool(report.symbol)
    sections = {
        "Where": Block("code", _line(f"{finding.corpus.name}: {report.location}{symbol}")),
        "What": Block("prose", "" if report.family == "secrets" else _prose(report.message)),
        "Flow": Block("code", _flow(report) if report.line else ""),
        "Entry points": Block("code", "\n".join(map(_line, report.entry_points[:5]))),
        "How to fix it": Block("prose", _prose(report.fix)),
    }
    body = [block for title, part in sections.items() if part.text for block in (Block("heading", title), part)]
    return [Block("words", facts), _link_back(ticket), *body, Block("words", issue_marker(ticket))]


def comment_on_fix(ticket: Ticket, scan: Scan) -> list[Block]:
    where = Block("code", _line(f"{scan.ref} {scan.commit[:12]}"))
    words = Block("words", f"FlawDash's scan {scan.pk} finds this fixed, at:")
    return [words, where, _link_back(ticket), Block("words", comment_marker(ticket, scan))]


def issue_marker(ticket: Ticket) -> str:
    return f"FlawDash reference {ticket.marker}"


def comment_marker(ticket: Ticket, scan: Scan) -> str:
    return f"FlawDash reference {scan.pk}-{ticket.marker}"


def _link_back(ticket: Ticket) -> Block:
    return Block("link", "See the finding in FlawDash", ticket.site + ticket.finding.get_absolute_url())


def _flow(report: Finding) -> str:
    """Of a secret, only where it is: not even its masked line leaves the site."""
    steps, lines = steps_of(report), []
    for step in steps if len(steps) <= _MAX_STEPS else (*steps[: _MAX_STEPS - 1], steps[-1]):
        evidence = step.evidence
        lines.append(_line(f"{step.number}. {step.label or 'Step'} at {evidence.path}:{evidence.line}"))
        if report.family != "secrets":
            lines += [f"     {_line(text)}" for text in (evidence.note, evidence.code) if text.strip()]
    return "\n".join(lines)


def _line(text: str) -> str:
    return printable_line(mask_text(text).strip())[:_MAX_LINE]


def _prose(text: str) -> str:
    return printable(mask_text(text)).strip()[:_MAX_PROSE]
