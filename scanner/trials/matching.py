"""Telling which results of several runs are one finding, although lines shift and wording changes."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from scanner.model.cwe import family_of
from scanner.trials.saved_runs import RunResult, SavedRun

LINE_TOLERANCE = 10
LONE_SHIFT = 60  # how far a result may move when only its rule and message vouch for it
_BAND = 25  # among many alike results, how many places one may move

Match = dict[int, RunResult]  # one finding: its result in each run that has it
_Keys = Callable[[RunResult], Sequence[Hashable]]


def match_runs(runs: Sequence[SavedRun]) -> list[Match]:
    """Each result belongs to exactly one finding, and a finding has at most one result in a run."""
    findings: list[Match] = []
    owners: list[list[Match]] = []  # the finding of each result of each run
    for number, run in enumerate(runs):
        own: dict[int, Match] = {}
        for earlier in reversed(range(number)):
            if len(own) < len(run.results) and any(number not in finding for finding in owners[earlier]):
                for before, after in _Pairing(runs[earlier].results, run.results).pairs().items():
                    if after not in own and number not in owners[earlier][before]:
                        own[after] = owners[earlier][before]
                        own[after][number] = run.results[after]
        for index, result in enumerate(run.results):
            if index not in own:
                own[index] = {number: result}
                findings.append(own[index])
        owners.append([own[index] for index in range(len(run.results))])
    return findings


def with_common_root(runs: Sequence[SavedRun]) -> list[SavedRun]:
    """Runs made in different folders name the same files by different absolute paths."""
    aligned: list[SavedRun] = []
    known: set[str] = set()
    for run in runs:
        own = {result.path for result in run.results} - {""}
        if own.isdisjoint(known) and (roots := _roots(own, known)):
            results = tuple(replace(result, path=_rerooted(result.path, *roots)) for result in run.results)
            run = replace(run, results=results, unscanned=tuple(_rerooted(path, *roots) for path in run.unscanned))
        aligned.append(run)
        known.update(result.path for result in run.results)
    return aligned


def _rerooted(path: str, old: str, new: str) -> str:
    return new + path[len(old) :] if path and path.startswith(old) else path


def _roots(own: set[str], known: set[str]) -> tuple[str, str] | None:
    """The change of leading folders that turns most of `own` into paths of `known`."""
    by_name = defaultdict(list)
    for path in sorted(known):
        by_name[path.rpartition("/")[2]].append(path)
    votes: Counter[tuple[str, str]] = Counter()
    for path in sorted(own):
        for other in by_name[path.rpartition("/")[2]][:_BAND]:
            ends = zip(reversed(path.split("/")), reversed(other.split("/")), strict=False)
            shared = len("/".join(part for part, _ in takewhile(lambda parts: parts[0] == parts[1], ends)))
            if _is_absolute(path) or _is_absolute(other):
                votes[path[:-shared], other[:-shared]] += 1
    return votes.most_common(1)[0][0] if votes else None


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


class _Pairing:
    """Pairs the results of two runs one to one, on the strongest likeness first."""

    def __init__(self, before: Sequence[RunResult], after: Sequence[RunResult]) -> None:
        self._before = before
        self._after = after
        self._pairs: dict[int, int] = {}
        self._taken: set[int] = set()

    def pairs(self) -> dict[int, int]:
        self._by_identity(lambda r: [(r.rule, fingerprint) for fingerprint in r.fingerprints], lone_shift=None)
        self._by_identity(lambda r: [(r.rule, r.code)] if r.code else [], lone_shift=None)
        self._by_identity(lambda r: [(r.rule, r.message, r.code)], lone_shift=LONE_SHIFT)
        shifts = self._shifts()
        self._by_place(lambda r: [r.cwe or r.rule], shifts, LINE_TOLERANCE)
        self._by_place(
            lambda r: [r.rule] if r.rule and not r.cwe else [*r.cwes, _family(r)], shifts, LINE_TOLERANCE // 2
        )
        self._by_place(lambda r: ["any"] if r.line else [], shifts, 0)
        return self._pairs

    def _by_identity(self, keys: _Keys, lone_shift: int | None) -> None:
        """Inserted lines move their followers together, so the shift that most pairs agree on goes first."""
        moves = [(self._before[i].path, self._after[j].line - self._before[i].line, i, j) for i, j in self._alike(keys)]
        settled = [(self._before[i].path, self._after[j].line - self._before[i].line) for i, j in self._pairs.items()]
        in_file = Counter([*(move[:2] for move in moves), *settled])
        anywhere = Counter(shift for _, shift in in_file)
        everywhere = max(2, len({path for path, _ in in_file}) // 2)
        for path, shift, i, j in sorted(moves, key=lambda move: (-in_file[move[:2]], abs(move[1]), move[2:])):
            if (
                lone_shift is None
                or abs(shift) <= lone_shift
                or in_file[path, shift] > 1
                or anywhere[shift] >= everywhere
            ):
                self._join(i, j)

    def _shifts(self) -> dict[str, list[tuple[int, int]]]:
        """For each file, lines of the first run and how far they are known to have moved."""
        shifts = defaultdict(list)
        for i, j in self._pairs.items():
            shifts[self._before[i].path].append((self._before[i].line, self._after[j].line - self._before[i].line))
        # Where the wording changes from run to run, only the results' spacing can show a shift.
        votes: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for i, j in self._alike(lambda r: [r.cwe] if r.cwe else []):
            votes[self._before[i].path][self._after[j].line - self._before[i].line] += 1
        for path in votes.keys() - shifts.keys():
            shift, agreeing = max(votes[path].items(), key=lambda vote: (vote[1], -abs(vote[0]), vote[0]))
            if agreeing > max(1, sum(count for near, count in votes[path].items() if abs(near) <= LINE_TOLERANCE)):
                shifts[path].append((0, shift))
        return {path: sorted(known) for path, known in shifts.items()}

    def _by_place(self, keys: _Keys, shifts: dict[str, list[tuple[int, int]]], tolerance: int) -> None:
        near = []
        for i, j in self._alike(keys):
            before, after = self._before[i], self._after[j]
            known = shifts.get(before.path, [(0, 0)])
            index = bisect_left(known, (before.line, 0))
            expected = [shift for _, shift in known[max(0, index - 1) : index + 1]] + [0] * (index == 0)
            distance = min(abs(after.line - before.line - shift) for shift in expected)
            if distance <= tolerance:
                near.append((distance, i, j))
        for _, i, j in sorted(near):
            self._join(i, j)

    def _alike(self, keys: _Keys) -> Iterator[tuple[int, int]]:
        """Unpaired results of one file that share a key."""
        groups: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (results, paired) in enumerate(((self._before, self._pairs), (self._after, self._taken))):
            for _, index in sorted((result.line, i) for i, result in enumerate(results) if i not in paired):
                for key in keys(results[index]):
                    groups[results[index].path, key][side].append(index)
        found: dict[tuple[int, int], None] = {}
        for ones, others in groups.values():
            for place, i in enumerate(ones):
                middle = place * len(others) // len(ones)
                found |= dict.fromkeys((i, j) for j in others[max(0, middle - _BAND) : middle + _BAND + 1])
        return iter(found)

    def _join(self, i: int, j: int) -> None:
        if i not in self._pairs and j not in self._taken:
            self._pairs[i] = j
            self._taken.add(j)


def _family(result: RunResult) -> Hashable:
    """Two flaws that no family claims are not alike for that."""
    family = family_of(result.cwe)
    return result.cwe if family == "other" else family
