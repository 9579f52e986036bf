"""What a trial will do. A plan and its snapshot decide every presentation, wherever and whenever it is built."""

from typing import Literal, get_args

from msgspec import Struct, field

from scanner.context.layout import PIPELINES, Layout, Pipeline
from scanner.model.errors import InputError
from scanner.model.findings import Family, Severity
from scanner.program.edits import MutationKind

TrialProtocol = Literal["replay", "drift", "stress"]
# The ablation's two references: fixed chunks with `graph`'s token budget, and `graph` with no budget.
ArmPipeline = Pipeline | Literal["wide", "ceiling"]
# A candidate is flagged by the static analysis and has no label; a control is neither flagged nor labelled.
SampleKind = Literal["flawed", "safe", "candidate", "control"]
LabelSource = Literal["file", "triage"]

PROTOCOLS: tuple[TrialProtocol, ...] = get_args(TrialProtocol)
ARM_PIPELINES: tuple[ArmPipeline, ...] = ("baseline", "wide", "anchor", "graph", "vote", "ceiling")
MUTATION_KINDS: tuple[MutationKind, ...] = get_args(MutationKind)

WHOLE_FILE = "*"  # the symbol of a sample whose label names no line
MAX_REPEATS = 10_000
MAX_SAMPLES = 100_000


class Label(Struct, frozen=True, kw_only=True):
    path: str
    cwe: int
    flawed: bool
    line: int | None = None  # None for the whole file, unless `symbol` is given
    end_line: int | None = None
    symbol: str = ""  # wins over `line`, since it survives edits
    severity: Severity | None = None


class Labels(Struct, frozen=True):
    labels: tuple[Label, ...]
    source: LabelSource = "file"


class Unmatched(Struct, frozen=True):
    label: Label
    reason: str


class Arm(Struct, frozen=True):
    judge: str
    pipeline: ArmPipeline

    @property
    def name(self) -> str:
        return f"{self.judge} {self.pipeline}"


class Settings(Struct, frozen=True, kw_only=True):
    arms: tuple[Arm, ...] = tuple(Arm("builtin", pipeline) for pipeline in PIPELINES)
    protocol: TrialProtocol = "drift"
    repeats: int = 20
    samples: int = 1200
    seed: int = 0
    early_stop: bool = False
    mutants: int = 0  # at most this many of each kind
    attribution_calls: int = 132  # fresh verdicts for each unstable sample
    variants: int = field(default=8, name="editions")  # distinct sets of inserted code under `drift`
    layout: Layout = Layout()

    def check(self) -> None:
        limits = {
            "repeats": (self.repeats, 2, MAX_REPEATS),
            "samples": (self.samples, 1, MAX_SAMPLES),
            "mutants": (self.mutants, 0, MAX_SAMPLES),
            "attribution calls": (self.attribution_calls, 0, MAX_REPEATS),
            "editions": (self.variants, 2, 64),
            "the seed": (self.seed, 0, 2**31 - 1),
        }
        for name, (value, least, most) in limits.items():
            if not least <= value <= most:
                raise InputError(f"{name} must be between {least} and {most:,}, not {value:,}")
        if not self.arms or len(set(self.arms)) < len(self.arms):
            raise InputError("a trial needs at least one arm, and no arm twice")


class Sample(Struct, frozen=True):
    path: str
    symbol: str
    family: Family
    kind: SampleKind
    weight: float = 1.0  # how many members of its stratum it stands for
    line: int = 1
    cwes: tuple[int, ...] = ()  # one for each label that gave it its kind

    @property
    def flawed(self) -> bool | None:
        return {"flawed": True, "safe": False}.get(self.kind)

    @property
    def key(self) -> tuple[str, str, Family]:
        return self.path, self.symbol, self.family


class Mutant(Struct, frozen=True):
    sample: int
    kind: MutationKind
    flawed: bool  # its own label


class Plan(Struct, frozen=True, kw_only=True):
    """Arms, samples and mutants are named by their index here."""

    format: int = 1
    settings: Settings
    samples: tuple[Sample, ...]
    population: int = 0  # how many samples there were to draw from
    label_source: LabelSource | None = None
    flawed_labels: dict[Family, int] = {}  # matched or not
    unmatched: tuple[Unmatched, ...] = ()
    mutants: tuple[Mutant, ...] = ()
