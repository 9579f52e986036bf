"""A model's reviews, set beside the analysis. A model adds findings and gives opinions; it removes nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from scanner.model.cwe import family_of
from scanner.model.findings import Claim, confidence_rank, severity_rank
from scanner.model.ir import Site
from scanner.model.results import ChunkResult, Tallied

Cited = tuple[Tallied, str]  # with the hash of the prompt that it was judged in, if any


def beside_analysis(
    claims: Iterable[Claim], reviews: Sequence[ChunkResult], symbol_of: Callable[[Site], str]
) -> tuple[list[Cited], list[Cited]]:
    """The active claims and the contested ones. Each of the analysis's `claims` is active, however its review ended."""
    claims = list(dict.fromkeys(claims))
    agreed, accepted = _matched(claims, [(each, review.prompt_hash) for review in reviews for each in review.accepted])
    outvoted, contested = _matched(claims, [(each, r.prompt_hash) for r in reviews for each in r.contested])
    reviews_of: dict[tuple[str, str], list[ChunkResult]] = defaultdict(list)
    for review in reviews:
        for symbol in review.symbols:
            reviews_of[review.path, symbol].append(review)

    def with_opinion(claim: Claim) -> Cited:
        if claim in agreed:
            tallied, prompt_hash = agreed[claim]
            return Tallied(_graver(claim, tallied.claim), tallied.votes), prompt_hash
        shown_in = reviews_of[claim.site.path, symbol_of(claim.site)]
        tallied, prompt_hash = outvoted.get(claim, (Tallied(claim), shown_in[0].prompt_hash if shown_in else ""))
        # A model is not shown secrets, and a review that did not end is no opinion.
        denied = shown_in and family_of(claim.cwe) != "secrets" and all(r.outcome == "judged" for r in shown_in)
        dispute = "the static analysis reports it, and the model does not" if denied else ""
        return Tallied(claim, tallied.votes, dispute), prompt_hash

    return [*map(with_opinion, claims), *accepted], contested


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
