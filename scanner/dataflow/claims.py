"""Turns the data that reaches sinks in one unit into claims."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.dataflow.analysis import Analysis
from scanner.dataflow.command_lines import NAMES_A_REMOTE
from scanner.dataflow.confidence import confidence_of
from scanner.dataflow.facts import UnitFacts
from scanner.dataflow.frame import Frame, harms
from scanner.dataflow.free_text import is_free_text, last_name
from scanner.dataflow.guesses import FARTHEST_GUESS
from scanner.dataflow.library_inputs import confidence_in_argument
from scanner.dataflow.marked_safe import marks_as_safe
from scanner.dataflow.outside_names import counts_from_callers
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.state import checked
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.summaries import KnownSummaries
from scanner.dataflow.summary import Hit
from scanner.dataflow.taint import (
    ANY,
    BARE_NAME,
    IN_A_NAME,
    IN_ATTRIBUTE,
    INDIRECT,
    MARKUP,
    NORMALISED,
    OPERANDS,
    QUOTED,
    SEAL,
    SEGMENT,
    Taint,
)
from scanner.dataflow.templates import RAW_OUTPUT, SCRIPT_OUTPUT
from scanner.dataflow.text import INTO_MARKUP, INTO_TEXT
from scanner.dataflow.untraced import untraced_confidence
from scanner.dataflow.values import Value
from scanner.model.findings import Claim, Confidence, Severity, Step, confidence_rank, severity_rank
from scanner.model.ir import Site, Unit
from scanner.program.import_aliases import original_text
from scanner.program.shipping import is_set_aside
from scanner.program.symbols import Program
from scanner.rules.schema import Kind

# One value that is looked at, opened and removed is one flaw, not three.
_BEYOND_ESCAPING = (
    "Escaping is not enough here. Put the value in a quoted attribute that is no event handler, such as `data-value`, "
    "and give a link a fixed start."
)
_ONCE_PER_VALUE = frozenset({"path", "upload", "backtracking", "prototype"})
_ONCE_PER_UNIT = frozenset({"log", "session", "formula"})
_GRAVE = frozenset({"command", "code", "deserialization", "xml", "archive"})
_MOST_OTHER_SINKS = 6
_OTHER_CONTENT_TYPE = re.compile(
    r"""(?i)(?:content.?type|mimetype|media_type)["'\]]*\s*[=,:]\s*["'](?:application|image|text/(?!html))"""
)
# A forged entry matters where the log records who did what.
_AUDIT_ENTRY = re.compile(r"(?i)log(?:ged)?.?in\b(?!_required)|sign.?in|audit|password|authenticat(?:e|ion)\b")
# Where to go after signing in is kept in the session by design, and is judged where it is used.
_RETURN_ADDRESS = re.compile(r"(?i)next|redirect|return|url|ref")
_NAMED_ENTRY = re.compile(r"""(?i)session(?:\(\))?(?:\[["']|\.(?:\w+\(["'])?)(?=\w+\b(?!\())(\w+)""")
_IDENTITY = re.compile(r"(?i)user|uid|role|admin|auth|account|tenant|email|login|perm|staff|^name$")
_NOT_IN_A_LINK = ("a cookie", "header")
_IS_SERVED = re.compile(r"(?i)static(?!method| \w)|public(?! \w)|www|htdocs|webapp|web_?root|media_root|getRealPath")
_MAKES_FOLDERS = re.compile(r"(?i)makedirs|mkdir|ensure_?dir|createDirector")
_DOWNLOAD = re.compile(r"text/csv|attachment")
# What Django's models make of their own routes and choices, whoever picked the record.
_MADE_BY_THE_MODEL = re.compile(r"get_(?:absolute_url|\w+_display)(?:\(\))?")


def flow_claims(program: Program, facts: UnitFacts) -> list[Claim]:
    """For a unit whose callees may be known only from `facts`, as in a prompt."""
    hits = Analysis(program, facts.unit_id, facts.callees, KnownSummaries(program)).frame.hits
    return claims_among(program, facts, hits.values())


def claims_among(program: Program, facts: UnitFacts, hits: Iterable[Hit]) -> list[Claim]:
    frame = Frame(program, facts.unit_id, {})
    best: dict[object, tuple[tuple[object, ...], Claim]] = {}
    sinks: dict[tuple[object, bool], set[Site]] = {}  # of each flaw, with those of leads apart
    shown: set[tuple[str, Site]] = set()  # the places that a traced flow passes
    for hit in sorted(hits, key=lambda hit: hit.danger.precondition == "published"):
        kind = frame.rules.kinds[hit.danger.kind]
        if hit.danger.precondition == "published" and (kind.name, hit.site) in shown:
            continue
        for taint, confidence in _harmful(frame, hit, kind, facts):
            is_lead = hit.danger.lead or _is_routine(frame, hit, taint, kind)
            is_lead |= (
                taint.origin == "argument" and facts.in_an_application and not _may_be_remote(program, kind, taint)
            )
            claim = _claim(frame, hit, kind, taint, facts, "low" if is_lead else confidence)
            is_an_output = hit.danger in (RAW_OUTPUT, SCRIPT_OUTPUT) or hit.danger.precondition == "output"
            if is_an_output and program.has(hit.site.unit_id):
                row = program.unit(hit.site.unit_id).text[hit.site.row]
                claim = replace(claim, fix=semantics_of(program.language(hit.site.path)).output_fix(row) or claim.fix)
            if is_set_aside(program, facts.unit_id, claim.severity):
                claim = replace(claim, confidence="low")
            is_dull = hit.danger.precondition == "output" and not is_free_text(last_name(hit.taint))
            weight = (claim.confidence == "low", -severity_rank(claim.severity), taint.origin != "request")
            rank = (*weight, is_dull, claim.site, -confidence_rank(claim.confidence), len(claim.steps))
            key = _flaw(claim, kind, hit, taint)
            is_markup = kind.name == "html" and semantics_of(frame.language).reports_where_markup_is_built
            if is_markup and hit.danger.precondition != "published" and (site := _where_to_escape(hit, taint)):
                claim, key = replace(claim, site=site), (key, taint.origin)
            if claim.confidence != "low" and hit.danger.precondition != "published":
                shown.update((kind.name, step.site) for step in claim.steps)
            sinks.setdefault((key, claim.confidence == "low"), set()).add(hit.site)
            if key not in best or rank < best[key][0]:
                best[key] = (rank, claim)
    return [
        _with_sinks(claim, *(sinks.get((key, low), set()) for low in (False, True))) for key, (_, claim) in best.items()
    ]


def _with_sinks(claim: Claim, shown: set[Site], leads: set[Site]) -> Claim:
    """A fix has to cover every sink of the flaw, so the evidence names the others too."""
    *way, sink = claim.steps
    others = sorted(site for site in shown | leads if site != sink.site)[:_MOST_OTHER_SINKS]
    steps = (*way, *(Step(site, f"also {sink.note}", "sink") for site in others), sink)
    return replace(claim, steps=steps, sinks=len(leads if claim.confidence == "low" else shown))


def _harmful(frame: Frame, hit: Hit, kind: Kind, facts: UnitFacts) -> Iterator[tuple[Taint, Confidence]]:
    is_sent_here = hit.site.unit_id == facts.unit_id
    if kind.name == "html" and is_sent_here and MARKUP not in hit.taint.facts and _answers_with_no_page(frame):
        return
    if semantics_of(frame.language).has_no_client(facts.unit_id.path, frame.unit):
        return
    if OPERANDS in hit.taint.path and facts.called:  # its callers see the whole command line, and report it
        return
    if hit.danger.before in facts.required:
        return
    if hit.danger.precondition == "published":
        # Its callers know better than a parameter's name what it holds. A value that is quoted is text, whoever calls.
        is_left_to_callers = facts.called and hit.taint.origin == "parameter" and not hit.taint.path
        if facts.published and (kind.name == "sql" or not is_left_to_callers):
            yield hit.taint, "medium"
        return
    taints = [hit.taint]
    if hit.taint.origin == "parameter":
        taints = Substitution(frame.rules, facts.inflow.values.get, Site(*facts.unit_id, 0)).taints(hit.taint)
        taints = [taint for taint in taints if taint.origin != "argument" or counts_from_callers(kind, taint)]
        is_untraced = all(taint.origin == "argument" and kind.name == "html" for taint in taints)
        if is_untraced and (confidence := untraced_confidence(frame, hit, kind, facts)):
            yield hit.taint, confidence
    if facts.inflow.checks:
        taints = list(checked(Value(tuple(taints)), facts.inflow.checks).taints)
    for taint in taints:
        is_the_models = any(map(_MADE_BY_THE_MODEL.fullmatch, (*hit.taint.path, *taint.path)))
        if not is_the_models and harms(kind, hit.danger, taint) and (confidence := confidence_of(hit, taint, facts)):
            yield taint, confidence_in_argument(kind, hit.danger, taint) if taint.origin == "argument" else confidence


def _may_be_remote(program: Program, kind: Kind, taint: Taint) -> bool:
    """An application calls its own functions. One that it never calls may serve a plugin or a remote call."""
    start = taint.steps[0].site.unit_id
    is_grave = kind.name in _GRAVE or (kind.name == "sql" and QUOTED in taint.facts)
    is_near = len({step.site.unit_id for step in taint.steps}) <= FARTHEST_GUESS
    return is_grave and is_near and program.has(start) and not program.callers(start)


def _is_routine(frame: Frame, hit: Hit, taint: Taint, kind: Kind) -> bool:
    """Most apps put input in logs, sessions and tables. Without a sign that it matters here, it is only a lead."""
    if kind.name == "session":
        return not _is_trusted_entry(frame, hit)
    if kind.name == "ssrf":  # a protocol's way to ask any host about itself
        return "/.well-known/" in _row_at(frame, taint.built_at or hit.site)
    if kind.name == "html":  # escaped by a table of its own
        return ".translate(" in _row_at(frame, hit.site) and marks_as_safe(hit)
    sign = {"log": _AUDIT_ENTRY, "formula": _DOWNLOAD}.get(kind.name)
    return sign is not None and not any(map(sign.search, frame.unit.text))


def _row_at(frame: Frame, site: Site) -> str:
    return frame.program.unit(site.unit_id).text[site.row] if frame.program.has(site.unit_id) else ""


def _is_trusted_entry(frame: Frame, hit: Hit) -> bool:
    """Whether the session's entry may say who the client is, and no password was asked for first."""
    line = "".join(original_text(frame.unit).split("\n")[hit.site.row : hit.site.row + 1])
    if _RETURN_ADDRESS.search(line) or any("password" in row for row in frame.unit.text):
        return False
    entry = _NAMED_ENTRY.search(line)
    return not entry or bool(_IDENTITY.search(entry[1]))


def _answers_with_no_page(frame: Frame) -> bool:
    text = "\n".join(frame.unit.text)
    return frame.unit.kind == "function" and bool(_OTHER_CONTENT_TYPE.search(text)) and "</" not in text


def _flaw(claim: Claim, kind: Kind, hit: Hit, taint: Taint) -> object:
    """Equal for two flows that one fix would end."""
    if hit.danger.precondition == "published" and taint.built_at is not None:
        return (kind.name, claim.site.unit_id, hit.danger.lead)
    if (
        kind.name in _ONCE_PER_UNIT
        or hit.danger.precondition == "output"
        or (kind.name, taint.origin) == ("template", "stored")
    ):
        return (kind.name, claim.site.unit_id)
    if kind.name in _ONCE_PER_VALUE:
        is_an_item = kind.name == "prototype" and hit.taint.path[:1] in (("0",), (ANY,))  # in any round of a loop
        return (kind.name, claim.site.unit_id, hit.taint.root, hit.taint.path[:1] if not is_an_item else ())
    if hit.danger == RAW_OUTPUT and taint.origin != "request" and SEAL not in hit.taint.path:
        return (kind.name, claim.site.unit_id, hit.taint.root, hit.taint.path)  # one field, shown several times
    if kind.name == "sql" and taint.built_at is not None and taint.built_at.unit_id == claim.site.unit_id:
        return (claim.cwe, taint.built_at)  # as a clause that both a count and a page of rows are asked with
    return (claim.cwe, claim.site)


def _claim(frame: Frame, hit: Hit, kind: Kind, taint: Taint, facts: UnitFacts, confidence: Confidence) -> Claim:
    danger, steps, origin = hit.danger, taint.steps, taint.source
    severity: Severity = danger.severity or kind.severity
    if taint.origin != "request":  # nothing shows that a client can choose it
        severity = min(severity, "high" if taint.origin == "argument" else "medium", key=severity_rank)
    caveat = ""
    if danger.before:
        severity, caveat = "medium", f" Nothing here requires {danger.before}, in which that is safe."
    if kind.name == "path" and danger.precondition == "local":  # it tells only whether a file is there
        severity = "low"
    if kind.name == "ssrf" and taint.origin == "stored":  # a webhook or a feed, which is there to be called
        severity = "low"
    if kind.name in ("html", "redirect") and taint.origin == "request" and origin.endswith(_NOT_IN_A_LINK):
        severity, caveat = "low", " An attacker can seldom make another's browser send that."
    if kind.name == "path" and SEGMENT in taint.facts:
        severity, caveat = "low", " It holds no slash, so it gets past the parent folder only on Windows."
    if kind.name == "path" and BARE_NAME in taint.facts:
        severity, caveat = "medium", " Only its last part is kept, but that may be `..`, the parent folder."
    if kind.name == "path" and _stays_in_its_name(frame, hit, taint):
        severity, caveat = "low", " It follows the start of a file's name, so it leaves the folder only on Windows."
    if kind.name == "upload" and facts.in_an_application and not any(map(_IS_SERVED.search, frame.unit.text)):
        severity, caveat = "low", " Nothing here shows that its folder is served."
    if taint.origin == "parameter":
        is_spelt_out = danger.precondition == "published" or not taint.root.isidentifier()
        name = ".".join(filter(str.isidentifier, (taint.root, *taint.path))) * is_spelt_out or taint.root
        origin = f"`{name}`, whose origin is not known,"
        steps = (Step(Site(*facts.unit_id, 0), f"is given `{name}`", "source"), *steps)
    through = (
        ""
        if danger.precondition == "returned" or " " in danger.name
        else f" through `{danger.name.removeprefix('?.')}`"
    )
    return Claim(
        site=_place(hit, taint, facts, frame.unit),
        cwe=danger.cwe or kind.cwe,
        severity=severity,
        message=f"{kind.title}: {origin} reaches {kind.target}{through}.{caveat}",
        steps=(*steps, Step(hit.site, f"reaches {kind.target}", "sink")),
        rule=f"flow/{kind.name}",
        risk=kind.risk,
        fix=_BEYOND_ESCAPING if kind.name == "html" and IN_ATTRIBUTE[""] in taint.facts else danger.fix or kind.fix,
        confidence=confidence,
        origin="indirect" if INDIRECT in taint.facts else taint.origin,
    )


def _stays_in_its_name(frame: Frame, hit: Hit, taint: Taint) -> bool:
    """`report-/../..` fails at a folder that is not there, unless the path is tidied first or its folders are made."""
    units = (each for each in (frame.unit_id, hit.site.unit_id) if frame.program.has(each))
    rows = (row for each in units for row in frame.program.unit(each).text)
    return IN_A_NAME in taint.facts and NORMALISED not in taint.facts and not any(map(_MAKES_FOLDERS.search, rows))


def _where_to_escape(hit: Hit, taint: Taint) -> Site | None:
    """Where data first enters markup that is put together by hand, which may be far from where the page is sent."""
    markup = next((index for index, step in enumerate(taint.steps) if step.note == INTO_MARKUP), None)
    if (
        markup is None
        or hit.danger.name in (RAW_OUTPUT.name, SCRIPT_OUTPUT.name)
        or hit.danger.precondition == "output"
    ):
        return None
    site = taint.steps[markup].site
    own = (
        step.site for step in taint.steps[:markup] if step.note == INTO_TEXT and step.site.unit_id == hit.site.unit_id
    )
    return site if site.unit_id == hit.site.unit_id else next(own, site)


def _place(hit: Hit, taint: Taint, facts: UnitFacts, unit: Unit) -> Site:
    """The sink's row, unless the sink is no place to start fixing: a shared helper, or a helper's `return`."""
    site, built_at = hit.site, taint.built_at
    is_passed_down = hit.taint.origin == "request" and site.unit_id != facts.unit_id
    if hit.danger.kind == "option" and is_passed_down and any(map(NAMES_A_REMOTE.search, unit.text)):
        return next((step.site for step in taint.steps[::-1] if step.site.unit_id == facts.unit_id), site)
    if built_at is None:
        return site
    if built_at.unit_id != site.unit_id:
        return built_at if site in facts.shared_sinks else site
    return built_at if hit.danger.precondition == "returned" and not facts.returns_page else site
