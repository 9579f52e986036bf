"""What judges claim, and the findings that claims become."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

from scanner.model.ir import Site

Severity = Literal["low", "medium", "high", "critical"]
# High: a traced flow or a plain fact. Medium: one link is assumed. Low: a lead, such as a sink of unknown origin.
Confidence = Literal["low", "medium", "high"]
Family = Literal[
    "injection", "xss", "path", "ssrf", "deserialization", "authentication", "authorization",
    "crypto", "secrets", "configuration", "other",
]  # fmt: skip
Reachability = Literal["public", "guarded", "unknown", "test"]
StepRole = Literal["source", "flow", "sanitiser", "guard", "sink"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)
FAMILIES: tuple[Family, ...] = get_args(Family)
REACHABILITIES: tuple[Reachability, ...] = get_args(Reachability)  # the widest first
MAX_ENTRY_POINTS = 10
OWN_TOOL = "FlawDash"


def severity_rank(severity: Severity) -> int:
    return SEVERITIES.index(severity)


def confidence_rank(confidence: Confidence) -> int:
    return CONFIDENCES.index(confidence)


class Step(Struct, frozen=True):
    site: Site
    note: str
    role: StepRole = "flow"


class Claim(Struct, frozen=True):
    """A flaw that a judge sees in one presentation. It holds no line number, so it can be cached."""

    site: Site  # the sink
    cwe: int
    severity: Severity
    message: str
    steps: tuple[Step, ...] = ()  # from the source to the sink
    rule: str = ""
    risk: str = ""
    fix: str = ""
    confidence: Confidence = "medium"
    sinks: int = 1  # that it stands for, since one fix ends them all
    origin: str = ""  # of a flow's data: a `Taint`'s, or "indirect" if nothing shows that a client sent it


def without_leads(claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """Those that a scan shows by default."""
    return tuple(claim for claim in claims if claim.confidence != "low")


class Evidence(Struct, frozen=True):
    path: str
    line: int
    note: str
    role: StepRole = "flow"
    code: str = ""  # secrets masked


class Exposure(Struct, frozen=True, order=True, omit_defaults=True):
    """One way to a finding, and hashes of the code that defends it, names and layout aside."""

    route: str = ""  # "GET /search"; empty if none is known
    handler: str = ""
    authentication: tuple[str, ...] = ()
    authorization: tuple[str, ...] = ()
    sanitisers: tuple[str, ...] = ()  # the calls that the value passes through, and the conditions before the sink

    @property
    def is_open(self) -> bool:
        return bool(self.route) and not (self.authentication or self.authorization)


class Origin(Struct, frozen=True, omit_defaults=True):
    """Of a finding that another scanner reported. Such a finding's CWE or line is 0 if the report gives none."""

    tool: str
    topic: str  # what two reports must share to be of one flaw: a family, a CWE, a rule, or an advisory and package
    title: str = ""  # where its CWE would not name it
    package: str = ""


class Opinion(Struct, frozen=True):
    """What a model said when it was asked about one finding."""

    agrees: bool
    reason: str

    def __str__(self) -> str:
        return f"the model {'agrees' if self.agrees else 'disagrees'}{': ' * bool(self.reason)}{self.reason}"


class Finding(Struct, frozen=True, kw_only=True):
    fingerprint: str
    path: str
    line: int
    symbol: str
    cwe: int
    family: Family
    severity: Severity
    confidence: Confidence = "medium"
    message: str
    evidence: tuple[Evidence, ...] = ()
    code: str = ""  # the sink's line, secrets masked
    rule: str = ""
    risk: str = ""
    fix: str = ""
    reachability: Reachability = "unknown"
    entry_points: tuple[str, ...] = ()  # "GET /search"
    exposures: tuple[Exposure, ...] = ()  # of every flow to it; none in a report of version 0.1
    sinks: int = 0  # that it stands for; 0 in a report of version 0.1
    body_hash: str = ""  # of the enclosing symbol, names and layout aside
    sink_hash: str = ""  # of the sink's statement, names and layout aside
    flow_hash: str = ""  # of the source, sink, sanitisers and guards, names and layout aside
    prompt_hash: str = ""  # of the presentation that it was claimed in
    votes: tuple[int, int] | None = None  # ballots for it, ballots cast
    dispute: str = ""  # why it is contested; on an active finding, that a model disagrees
    opinion: Opinion | None = None
    suppression: str = ""  # the reason given in the code
    origin: Origin | None = None
    repeats: str = ""  # the fingerprint of the finding whose warning this one gives again, in another place

    @property
    def location(self) -> str:
        return location_of(self.path, self.line)


def location_of(path: str, line: int) -> str:
    return f"{path}:{line}" if line else path or "No file"
