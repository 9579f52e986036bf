"""A model's reviews, set beside the analysis. A model adds findings and gives opinions; it removes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from scanner.model.cwe import family_of
from scanner.model.findings import Claim, Opinion, confidence_rank, severity_rank
from scanner.model.ir import Site
from scanner.model.results import ChunkResult, Tallied

Cited = tuple[Tallied, str]  # with the hash of the prompt that it was judged in, if any


def beside_analysis(claims: Iterable[Claim], results: Sequence[ChunkResult]) -> tuple[list[Cited], list[Cited]]:
    """The active claims and the contested ones. Each of the analysis's `claims` is active, however its review ended."""
    claims = list(dict.fromkeys(claims))
    reviews = [result for result in results if not result.about]
    agreed, accepted = _matched(claims, [(each, review.prompt_hash) for review in reviews for each in review.accepted])
    outvoted, contested = _matched(claims, [(each, r.prompt_hash) for r in reviews for each in r.contested])
    asked = {result.about: result for result in results if result.about and result.outcome == "judged"}

    def reviewed(claim: Claim) -> Cited:
        tallied, prompt_hash = agreed.get(claim) or outvoted.get(claim) or (Tallied(claim), "")
        result = asked.get((claim.site, claim.cwe))
        if result is None:
            return Tallied(_graver(claim, tallied.claim) if claim in agreed else claim, tallied.votes), prompt_hash
        if seconded := _seconding(claim, result):
            # Being led to a flaw is weaker than finding it, so only a review of the code raises its severity.
            claim = _graver(claim, tallied.claim if claim in agreed else replace(seconded, severity=claim.severity))
            return Tallied(claim, tallied.votes, opinion=Opinion(True, seconded.message)), result.prompt_hash
        opinion = Opinion(False, result.answers[0].analysis)
        return Tallied(claim, tallied.votes, str(opinion), opinion), result.prompt_hash

    return [*map(reviewed, claims), *_once_each(accepted)], contested


def _seconding(claim: Claim, result: ChunkResult) -> Claim | None:
    """It was asked about this flaw alone, so another CWE on the line, or another line of the flow, still means yes."""
    way = {site.unit_id for site in (claim.site, *(step.site for step in claim.steps))}
    for said in (tallied.claim for tallied in result.accepted):
        is_akin = not claim.cwe or family_of(said.cwe) == family_of(claim.cwe)
        if said.site == claim.site or (is_akin and said.site.unit_id in way):
            return said
    return None


def _once_each(said: Sequence[Cited]) -> list[Cited]:
    """The reviews of a sink and of its callers may name one flaw by different CWEs. The first review's stand."""
    first: dict[tuple[Site, str], str] = {}
    cwes: dict[tuple[Site, str], set[int]] = defaultdict(set)
    kept = []
    for tallied, prompt_hash in said:
        place = tallied.claim.site, family_of(tallied.claim.cwe)
        if first.setdefault(place, prompt_hash) == prompt_hash:
            cwes[place].add(tallied.claim.cwe)
        if tallied.claim.cwe in cwes[place]:
            kept.append((tallied, prompt_hash))
    return kept


def _matched(claims: Sequence[Claim], said: Sequence[Cited]) -> tuple[dict[Claim, Cited], list[Cited]]:
    """What the model said of each claim, and what else it said. It may quote any line of a flaw's path."""
    at_sink: dict[tuple[Site, str], list[Claim]] = defaultdict(list)
    on_path: dict[tuple[Site, str], list[Claim]] = defaultdict(list)
    for claim in claims:
        at_sink[claim.site, family_of(claim.cwe)].append(claim)
        for step in claim.steps:
            on_path[step.site, family_of(claim.cwe)].append(claim)
    matched: dict[Claim, Cited] = {}
    others = []
    for cited in said:
        place = cited[0].claim.site, family_of(cited[0].claim.cwe)
        meant = at_sink.get(place) or [claim for claim in on_path.get(place, ()) if claim.cwe == cited[0].claim.cwe]
        for claim in meant:
            matched[claim] = max(matched.get(claim, cited), cited, key=lambda it: severity_rank(it[0].claim.severity))
        if not meant:
            others.append(cited)
    return matched, others


def _graver(claim: Claim, opinion: Claim) -> Claim:
    return replace(
        claim,
        severity=max(claim.severity, opinion.severity, key=severity_rank),
        confidence=max(claim.confidence, opinion.confidence, key=confidence_rank),
    )
