"""Which finding of one scan is which finding of another. Matches are one to one, the surest first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from scanner.model.cwe import topic_of
from scanner.model.findings import Finding
from scanner.model.results import SymbolState

Place = tuple[str, str]  # path and symbol
_Keys = Callable[[Finding], list[Hashable]]


class _Rule(NamedTuple):
    key: Callable[[Finding], tuple[Hashable, ...]]  # a finding that lacks the last part is not matched by it
    moved: bool = False  # holds only if the earlier finding's place is gone, since otherwise this is a copy
    loose: bool = False  # holds only between equally many findings, and never revives a closed one


def _words(finding: Finding) -> tuple[str, ...]:
    return tuple("".join(step.code.split()) for step in finding.evidence)


_RULES = (
    # Equal statements in one symbol differ only by their ordinal, which shifts when one is removed: flows go first.
    _Rule(lambda f: (f.fingerprint, _words(f), f.flow_hash)),
    _Rule(lambda f: (f.path, f.symbol, f.family, _words(f), f.flow_hash)),
    _Rule(lambda f: (f.fingerprint, f.flow_hash)),
    _Rule(lambda f: (f.path, f.symbol, f.family, f.flow_hash)),
    _Rule(lambda f: (f.fingerprint,)),
    _Rule(lambda f: (f.path, f.symbol, f.family, f.sink_hash)),
    # Another version of the scanner hashed the same line, and may have given it another CWE or symbol.
    _Rule(lambda f: (f.path, f.symbol, f.cwe, f.code)),
    _Rule(lambda f: (f.path, f.symbol, f.family, f.code)),
    _Rule(lambda f: (f.path, f.line, f.family, f.code), moved=True),
    # The file was renamed, or the symbol, or both.
    _Rule(lambda f: (f.path.rpartition("/")[2], f.symbol, f.family, f.body_hash, f.sink_hash), moved=True),
    _Rule(lambda f: (f.symbol, f.family, f.body_hash, f.sink_hash), moved=True),
    _Rule(lambda f: (f.path, f.family, f.body_hash, f.sink_hash), moved=True),
    _Rule(lambda f: (f.family, f.body_hash, f.sink_hash), moved=True),
    # One of them was renamed, and the body was edited away from the flow.
    _Rule(lambda f: (f.symbol, f.family, f.flow_hash), moved=True, loose=True),
    _Rule(lambda f: (f.path, f.family, f.flow_hash), moved=True, loose=True),
    _Rule(lambda f: (f.family, _words(f), f.flow_hash), moved=True, loose=True),  # both, with the flow's own words
    # The sink was rewritten and is still flawed.
    _Rule(lambda f: (f.path, f.symbol, f.cwe), loose=True),
    _Rule(lambda f: (f.path, f.symbol, f.cwe, f.line), loose=True),
)


def match(
    before: Sequence[Finding],
    after: Sequence[Finding],
    *,
    is_gone: Callable[[Place], bool] = lambda place: True,
    closed: Collection[int] = (),
) -> dict[int, int]:
    """Map indexes of `after` to indexes of `before`. Those in `closed` are offered last, to what is left over."""
    pairs: dict[int, int] = {}
    live = [index for index in range(len(before)) if index not in closed]
    for candidates, rules in ((live, _RULES), (list(closed), [rule for rule in _RULES if not rule.loose])):
        for rule in rules:
            if len(pairs) == len(after):
                break
            taken = set(pairs.values())
            free = [i for i in candidates if i not in taken and (not rule.moved or is_gone(place_of(before[i])))]
            if not free:
                continue
            earlier = _buckets(before, free, rule)
            for key, later in _buckets(after, [i for i in range(len(after)) if i not in pairs], rule).items():
                if not rule.loose or len(later) == len(earlier[key]):
                    pairs.update(zip(later, earlier[key], strict=False))
    return pairs


def match_across_tools(
    known: Sequence[Finding], reports: Sequence[Finding], is_gone: Callable[[Place], bool]
) -> dict[int, int]:
    """As `match`, where the two are of different tools. Only the same statement, or one on its flow, is one flaw."""
    pairs: dict[int, int] = {}

    def at_sink(finding: Finding) -> list[Hashable]:
        return [(_topic(finding), finding.path, finding.symbol, finding.sink_hash, finding.code)]

    def on_flow(finding: Finding) -> list[Hashable]:
        steps = (step for step in finding.evidence if step.role == "flow" and step.code)
        return [(step.path, finding.cwe, step.line, step.code) for step in steps]

    def at_line(finding: Finding) -> list[Hashable]:
        return [(finding.path, finding.cwe, finding.line, finding.code)] if finding.cwe else []

    def pair(offered: _Keys, wanted: _Keys | None = None) -> None:
        taken, waiting = set(pairs.values()), defaultdict(list)
        for index in reversed(range(len(known))):
            for key in offered(known[index]) if index not in taken else ():
                waiting[key].append(index)
        for index, report in enumerate(reports):
            for key in (wanted or offered)(report):
                while index not in pairs and waiting.get(key):
                    if (candidate := waiting[key].pop()) not in taken:
                        pairs[index] = candidate
                        taken.add(candidate)

    def by_body(finding: Finding) -> list[Hashable]:
        return [(_topic(finding), finding.body_hash, finding.sink_hash)] if finding.body_hash else []

    if known and reports:
        pair(lambda f: [(_topic(f), f.fingerprint)])
        pair(lambda f: [(_topic(f), f.path, f.symbol, f.line, f.sink_hash)])
        pair(at_sink)
        pair(lambda f: by_body(f) if is_gone(place_of(f)) else [], by_body)
        pair(on_flow, at_line)
        pair(at_line, on_flow)
    return pairs


def _topic(finding: Finding) -> str:
    return finding.origin.topic if finding.origin else topic_of(finding.cwe)


def gone_from(states: Callable[[], Iterable[SymbolState]]) -> Callable[[Place], bool]:
    """`is_gone` for a scan. Few scans ask, so its `states` are worked out only then."""
    places = cache(lambda: {(state.path, state.symbol) for state in states()})
    return lambda place: place not in places()


def place_of(finding: Finding) -> Place:
    return finding.path, finding.symbol


def _buckets(findings: Sequence[Finding], indexes: list[int], rule: _Rule) -> defaultdict[Hashable, list[int]]:
    """Findings that a rule cannot tell apart are paired in the order of the file."""
    buckets: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in sorted(indexes, key=lambda i: (findings[i].path, findings[i].line, findings[i].cwe)):
        finding = findings[index]
        if (key := rule.key(finding))[-1]:
            buckets[finding.origin and finding.origin.topic, key].append(index)
    return buckets
