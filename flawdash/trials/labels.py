"""Where a trial's labels come from: the corpus's label file, or its people's decisions."""

from flawdash.corpora.models import Corpus, LabelFile
from flawdash.findings.queries import triage_labels
from flawdash.trials.models import Pin
from scanner.context.workspace import Workspace
from scanner.formats.labels import read_labels
from scanner.model.hashing import digest
from scanner.model.ir import Module
from scanner.scan.fingerprint import Hasher
from scanner.trials.plan import WHOLE_FILE, Label, Labels, LabelSource


def label_sources(corpus: Corpus) -> list[LabelSource]:
    """Those that the corpus has, the better first: only a file can tell detection."""
    sources: list[LabelSource] = ["file"] if LabelFile.objects.filter(corpus=corpus).exists() else []
    if standing_pins(corpus) or triage_labels(corpus):
        sources.append("triage")
    return sources


def labels_for(corpus: Corpus, source: str, workspace: Workspace) -> Labels | None:
    if source == "triage":
        decisions = _decisions(corpus, workspace)
        return Labels(decisions, source="triage") if decisions else None
    file = LabelFile.objects.filter(corpus=corpus).first() if source == "file" else None
    return read_labels(bytes(file.data), file.name) if file else None


def standing_pins(corpus: Corpus) -> list[Pin]:
    return list(corpus.pins.filter(lifted_at=None).order_by("pk"))


def body_hash(workspace: Workspace, path: str, symbol: str) -> str:
    """What a pin is tied to. It outlasts changes of names and layout."""
    module = workspace.program.modules.get(path)
    if module is None:
        return ""
    hasher = Hasher(workspace.program)
    return hasher.body_hash(path, symbol) if symbol != WHOLE_FILE else _file_hash(module)


def _file_hash(module: Module) -> str:
    return digest([unit.digest for unit in module.units])


def _decisions(corpus: Corpus, workspace: Workspace) -> tuple[Label, ...]:
    """Those whose code is still there: a confirmed flaw that has since been deleted is not a miss."""
    modules = workspace.program.modules
    decided = [
        label
        for label in triage_labels(corpus)
        if label.path in modules and any(unit.symbol == label.symbol for unit in modules[label.path].units)
    ]
    on_findings = {(label.path, label.symbol, label.family) for label in decided}
    pins = [
        pin
        for pin in standing_pins(corpus)
        if (pin.path, pin.symbol, pin.family) not in on_findings
        and pin.body_hash == body_hash(workspace, pin.path, pin.symbol)
    ]
    return (
        *(Label(path=d.path, symbol=d.symbol, line=d.line, cwe=d.cwe, flawed=d.flawed) for d in decided),
        *(
            Label(path=p.path, symbol="" if p.symbol == WHOLE_FILE else p.symbol, cwe=p.cwe, flawed=p.flawed)
            for p in pins
        ),
    )
