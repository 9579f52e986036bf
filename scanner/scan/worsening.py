"""Whether a known finding got worse, which makes it count as new again."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from scanner.model.findings import (
    MAX_ENTRY_POINTS,
    REACHABILITIES,
    Confidence,
    Exposure,
    Finding,
    confidence_rank,
    severity_rank,
)

_WIDER = {
    "public": "anyone can now reach it",
    "guarded": "a route now reaches it",
    "unknown": "it moved from test code into production",
}


def worsening(before: Finding, after: Finding, confidence: Confidence = "medium") -> str:
    """How `after` is worse than `before`, as a clause, or "" if not. `confidence` is the least that counts."""
    rose = confidence_rank(before.confidence) < confidence_rank(confidence) <= confidence_rank(after.confidence)
    if rose and before.exposures:  # a report without them records no confidence either
        return f"its confidence rose to {after.confidence}"
    return next(_ways(before, after), "")


def with_all_entry_points(findings: Iterable[Finding], raw: Iterable[Finding]) -> list[Finding]:
    """A report of version 0.1 gives a finding the routes of one flow. Those of its other flows are in `raw`."""
    routes: dict[tuple[str, int, int], dict[str, None]] = {}
    for flow in raw:
        routes.setdefault((flow.path, flow.line, flow.cwe), {}).update(dict.fromkeys(flow.entry_points))
    return [replace(f, entry_points=tuple(routes.get((f.path, f.line, f.cwe), f.entry_points))) for f in findings]


def _ways(before: Finding, after: Finding) -> Iterator[str]:
    if severity_rank(after.severity) > severity_rank(before.severity):
        yield f"its severity rose to {after.severity}"
    if REACHABILITIES.index(after.reachability) < REACHABILITIES.index(before.reachability):
        yield _WIDER["unknown" if before.reachability == "test" else after.reachability]
    if after.reachability == "test":
        return
    if 0 < before.sinks < after.sinks:
        yield "its data reaches a further sink"
    if before.exposures:
        yield from _by_exposures(before.exposures, after.exposures)
        if after.family == "secrets" and after.sink_hash != before.sink_hash:
            yield "the secret was changed"
    else:
        yield from _without_exposures(before, after)


def _by_exposures(before: Sequence[Exposure], after: Sequence[Exposure]) -> Iterator[str]:
    pairs, added = _paired(before, after)
    for was, now in pairs:
        if _guard_lost(was, now):
            yield f"a guard on {now.route or was.route} was removed or changed"
        if set(was.sanitisers) - set(now.sanitisers):
            yield "a sanitiser or a check on its flow was removed or changed"
    for now in added:
        if now.is_open:
            yield f"the new route {now.route} reaches it with no guard"
        elif now.route and all(_guard_lost(was, now) for was in before):
            yield f"the new route {now.route} reaches it without the guards of the others"


def _paired(
    before: Sequence[Exposure], after: Sequence[Exposure]
) -> tuple[list[tuple[Exposure, Exposure]], list[Exposure]]:
    """The pairs, and what is left of `after`. A route stays the same one if it keeps its address or its handler."""
    pairs, earlier, left = [], list(before), list(after)
    for key in (attrgetter("route", "handler"), attrgetter("route"), attrgetter("handler")):
        waiting: dict[object, list[Exposure]] = {}
        for was in earlier:
            waiting.setdefault(key(was), []).append(was)
        candidates, left = left, []
        for now in candidates:
            if twins := waiting.get(key(now)):
                pairs.append((twins.pop(0), now))
            else:
                left.append(now)
        earlier = [was for twins in waiting.values() for was in twins]
    return pairs, left


def _guard_lost(was: Exposure, now: Exposure) -> bool:
    """A new check of permissions stands in for a check of who is signed in, and not the other way round."""
    if not now.route:
        return False
    if set(was.authorization) - set(now.authorization):
        return True
    return bool(set(was.authentication) - set(now.authentication)) and now.authorization == was.authorization


def _without_exposures(before: Finding, after: Finding) -> Iterator[str]:
    """A report of version 0.1 names routes, but not what defends them. A changed flow may then have lost a defence."""
    routes = {exposure.route: exposure for exposure in after.exposures if exposure.route}
    if 0 < len(before.entry_points) < min(len(routes), MAX_ENTRY_POINTS):
        added = (route for route, exposure in routes.items() if exposure.is_open and route not in before.entry_points)
        yield from (f"the new route {route} reaches it with no guard" for route in added)
    as_severe = (before.severity, before.reachability) == (after.severity, after.reachability)
    if as_severe and before.flow_hash not in ("", after.flow_hash) and _edited(before, after):
        yield "its flow changed, and the earlier report is too old to show that no defence was lost"


def _edited(before: Finding, after: Finding) -> bool:
    """Where one line of code hashes differently, it is the scanner that changed, and no hash says anything."""
    same_hashing = before.sink_hash == after.sink_hash or before.code.split() != after.code.split()
    return same_hashing and before.body_hash != after.body_hash
