"""Whether to take one judge in place of another."""

from collections.abc import Mapping

from msgspec import Struct

from flawdash.trials.explain.changes import Change, listed
from scanner.trials.figures import Metric
from scanner.trials.wording import counted, percent


class Advice(Struct, frozen=True):
    headline: str
    reason: str
    tone: str = "info"

    def __str__(self) -> str:
        return f"{self.headline} {self.reason}"


def advise(
    old: str, new: str, changes: Mapping[Metric, Change], *, have_old: bool, lost: int = 0, untriaged: int = 0
) -> Advice:
    """A gain must be proven; a loss need not be.

    `lost` counts the confirmed findings that only `old` reports, and `untriaged` the differences with no label.
    """
    gains = [change for change in changes.values() if change.better]
    losses = [change for change in changes.values() if change.better is False]
    better = [_with_figures(change) for change in gains]
    worse = [f"loses {counted(lost, 'confirmed finding')}"] if lost else []
    worse += [_with_figures(c) for c in losses if not (lost and c.from_triage and c.metric == "detection")]
    doubt = "" if lost or any(c.sure for c in gains + losses) else " On so few samples, that may be chance."
    unknown = f" They also differ on {counted(untriaged, 'finding')} that nobody has triaged." if untriaged else ""
    if better and worse:
        return Advice("It is a trade-off.", f"{new} {listed(better)}, but {listed(worse)}.{doubt}{unknown}", "warn")
    if worse:
        headline = f"Keep {old}." if have_old else f"{old} does better."
        return Advice(headline, f"{new} {listed(worse)}, with no measured gain.{doubt}{unknown}", "bad")
    if "detection" not in changes:
        steadier = f"{new} {listed(better)}, but no" if better else "No"
        return Advice(
            "Too little is known to choose.",
            f"{steadier} flaw here is labelled or confirmed, so nothing shows which is right more often.",
        )
    if untriaged:
        known = f"{new} {listed(better)}.{doubt}" if better else f"On what is labelled, {new} is as right as {old}."
        return Advice("Look at the differences first.", f"{known}{unknown}")
    if not better:
        return Advice(f"No reason to leave {old}." if have_old else "It is a tie.", f"{new} is as right, and no more.")
    if doubt:
        return Advice("Too close to call.", f"{new} {listed(better)}.{doubt} Try more samples.")
    return Advice(f"Take {new}." if have_old else f"{new} does better.", f"It {listed(better)}, at no loss.", "good")


def _with_figures(change: Change) -> str:
    return f"{change.words} ({percent(change.after)} against {percent(change.before)})"
