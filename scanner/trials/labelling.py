"""Matching labels to the symbols that they describe."""

from collections.abc import Collection, Iterable, Mapping

from scanner.context.anchor import anchors_of
from scanner.model.cwe import family_of
from scanner.model.findings import Family
from scanner.model.ir import Module, Unit
from scanner.sources.snapshot import Snapshot
from scanner.trials.plan import WHOLE_FILE, Label, Sample, Unmatched


def labelled_samples(
    labels: Iterable[Label], snapshot: Snapshot, modules: Mapping[str, Module], judged: Collection[str]
) -> tuple[list[Sample], list[Unmatched]]:
    """One sample for each symbol and family. It is flawed if any of its labels says so."""
    matched: dict[tuple[str, str, Family], list[tuple[Label, int]]] = {}
    unmatched = []
    skipped = {skip.path: skip.reason for skip in snapshot.skipped}
    for label in labels:
        if label.path not in judged:
            unmatched.append(Unmatched(label, _why_no_file(label.path, modules, skipped)))
        elif place := locate(modules[label.path], label.line, label.end_line, label.symbol):
            matched.setdefault((label.path, place[0], family_of(label.cwe)), []).append((label, place[1]))
        else:
            where = (
                f"named {label.symbol}" if label.symbol else f"at line {label.line}" if label.line else "in the file"
            )
            unmatched.append(Unmatched(label, f"no code to review {where}"))
    samples = []
    for (path, symbol, family), found in sorted(matched.items()):
        flawed = [(label, line) for label, line in found if label.flawed]
        cwes, lines = zip(*sorted((label.cwe, line) for label, line in flawed or found), strict=True)
        samples.append(Sample(path, symbol, family, "flawed" if flawed else "safe", line=min(lines), cwes=cwes))
    return samples, unmatched


def locate(module: Module, line: int | None, end_line: int | None = None, symbol: str = "") -> tuple[str, int] | None:
    """The symbol that holds the first code of a range of lines, or else the innermost one around it, and the line."""
    anchors = anchors_of(module)
    if symbol in anchors:
        return symbol, line or module.lines[anchors[symbol][0].key][0]
    if line is None:
        return (WHOLE_FILE, 1) if anchors and symbol in ("", WHOLE_FILE) else None
    if symbol:
        return None
    units: list[Unit] = [unit for own in anchors.values() for unit in own]
    last = max(line, end_line or line)
    inside = [(row, unit.symbol) for unit in units for row in module.lines[unit.key] if line <= row <= last]
    if inside:
        return min(inside)[::-1]
    around = [(rows[-1] - rows[0], u.symbol) for u in units if (rows := module.lines[u.key])[0] <= line <= rows[-1]]
    return (min(around)[1], line) if around else None


def _why_no_file(path: str, modules: Mapping[str, Module], skipped: Mapping[str, str]) -> str:
    if path in modules:
        return "the built-in judge does not analyse this language"
    if path in skipped:
        return f"the file was skipped: {skipped[path]}"
    name = path.casefold()
    alike = (p for p in modules if f"/{name}".endswith(f"/{p.casefold()}") or p.casefold().endswith(f"/{name}"))
    guess = min(alike, default=None)
    return f"no such source file; paths start at the scanned folder, as in {guess}" if guess else "no such source file"
