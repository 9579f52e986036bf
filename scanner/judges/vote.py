"""How a chunk is decided: one answer, or the majority of three where a serious flaw is at stake."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from scanner.context.presentation import Presentation
from scanner.judges.protocol import Judge, JudgeStopped
from scanner.model.cwe import family_of
from scanner.model.findings import Claim, severity_rank, without_leads
from scanner.model.hashing import digest
from scanner.model.results import Answer, ChunkResult, Tallied

BALLOTS = 3
MAJORITY = 2
_SHUFFLES = 16  # tries for an order that no earlier ballot had

_Candidate = dict[int, Claim]  # one flaw, as each ballot that saw it put it


class VoteStopped(JudgeStopped):
    """The judge stopped within a chunk. `result` keeps what was already paid for, and the secrets."""

    def __init__(self, stop: JudgeStopped, result: ChunkResult) -> None:
        super().__init__(str(stop), misconfigured=stop.misconfigured)
        self.result = result


def decide(
    judge: Judge, presentation: Presentation, *, vote: bool, static_claims: Sequence[Claim] | None
) -> ChunkResult:
    """`static_claims` is what the static analysis sees in the presentation, or None when it is itself the judge."""
    try:
        result = _ask(judge, presentation, vote, static_claims)
    except JudgeStopped as stop:
        raise VoteStopped(stop, _with_secrets(stopped_chunk(presentation, stop), static_claims or ())) from stop
    return _with_secrets(result, static_claims) if static_claims else result


def _ask(judge: Judge, presentation: Presentation, vote: bool, static_claims: Sequence[Claim] | None) -> ChunkResult:
    first = judge.judge(presentation)
    is_static = static_claims is None and judge.deterministic  # the order of sections cannot sway it
    vote = vote and not presentation.question
    if vote and not is_static and first.outcome != "too_long" and calls_for_vote(first.claims, static_claims or ()):
        return _vote(judge, presentation, first)
    return _result(presentation, (first,), first, accepted=map(Tallied, first.claims))


def stopped_chunk(presentation: Presentation, stop: JudgeStopped) -> ChunkResult:
    if isinstance(stop, VoteStopped):
        return stop.result
    return _result(presentation, (), Answer("failed", detail=str(stop)))


def calls_for_vote(claims: Sequence[Claim], static_claims: Sequence[Claim]) -> bool:
    # Voting only after a first "high" could remove a flaw, but never recover one.
    open_to_doubt = [*claims, *(claim for claim in without_leads(static_claims) if not _is_secret(claim))]
    return any(severity_rank(claim.severity) >= severity_rank("high") for claim in open_to_doubt)


def ballots_of(presentation: Presentation) -> list[Presentation]:
    """What each ballot is shown: the same sections, in orders that differ as far as there are orders."""
    shown = [presentation]
    seed = digest(presentation.text)
    for ballot in range(1, BALLOTS):
        shuffles = (presentation.reordered(f"{seed} {ballot} {attempt}") for attempt in range(_SHUFFLES))
        shown.append(next((shuffle for shuffle in shuffles if shuffle not in shown), shown[-1]))
    return shown


def _vote(judge: Judge, presentation: Presentation, first: Answer) -> ChunkResult:
    answers = [first]
    for ballot, shown in enumerate(ballots_of(presentation)[1:], start=1):
        try:
            answers.append(judge.judge(shown, ballot))
        except JudgeStopped as stop:
            raise VoteStopped(stop, _count(presentation, [*answers, Answer("failed", detail=str(stop))])) from stop
    return _count(presentation, answers)


def _count(presentation: Presentation, answers: list[Answer]) -> ChunkResult:
    cast = [answer for answer in answers if answer.outcome == "judged"]
    settled = len(cast) >= MAJORITY
    accepted, contested = [], []
    for candidate in _candidates(cast):
        claim, votes = _consensus(list(candidate.values())), (len(candidate), len(cast))
        if len(candidate) >= MAJORITY:
            accepted.append(Tallied(claim, votes))
        elif len(cast) - len(candidate) >= MAJORITY:
            contested.append(Tallied(claim, votes, f"lost the vote: {votes[0]} of {votes[1]} ballots saw it"))
        else:
            settled = False
            contested.append(Tallied(claim, votes, "the vote reached no majority"))
    if settled:
        return _result(presentation, answers, Answer("judged"), accepted, contested)
    spoiled = next(answer for answer in answers if answer.outcome != "judged")
    ending = Answer(spoiled.outcome, detail=f"the vote reached no majority: {spoiled.detail}")
    return _result(presentation, answers, ending, accepted, contested)


def _candidates(cast: list[Answer]) -> list[_Candidate]:
    """Match claims across ballots. One flaw may be quoted at another of its lines, or given another CWE."""
    likenesses: tuple[Callable[[Claim, Claim], bool], ...] = (
        lambda one, other: one.site == other.site and _same_flaw(one, other),
        _same_flaw,
        lambda one, other: one.site == other.site,
    )
    candidates: list[_Candidate] = []
    for ballot, answer in enumerate(cast):
        unmatched = sorted(answer.claims, key=lambda claim: (claim.site, claim.cwe))
        for alike in likenesses:
            unmatched = [claim for claim in unmatched if not _join(candidates, ballot, claim, alike)]
        candidates += [{ballot: claim} for claim in unmatched]
    return candidates


def _join(candidates: list[_Candidate], ballot: int, claim: Claim, alike: Callable[[Claim, Claim], bool]) -> bool:
    distances = [
        (abs(other.site.row - claim.site.row), index)
        for index, candidate in enumerate(candidates)
        for other in candidate.values()
        if ballot not in candidate and alike(claim, other)
    ]
    if distances:
        candidates[min(distances)[1]][ballot] = claim
    return bool(distances)


def _consensus(claims: list[Claim]) -> Claim:
    """The plurality CWE (the lowest on a tie) and the median severity (the higher of two)."""
    cwes, sites = Counter(claim.cwe for claim in claims), Counter(claim.site for claim in claims)
    # Of two lines of one flaw, the later is nearer the sink.
    wording = min(claims, key=lambda claim: (-cwes[claim.cwe], claim.cwe, -sites[claim.site], -claim.site.row))
    severities = sorted((claim.severity for claim in claims), key=severity_rank)
    return replace(wording, severity=severities[len(severities) // 2])


def _with_secrets(result: ChunkResult, static_claims: Sequence[Claim]) -> ChunkResult:
    """A model is never shown a secret, so the verdict on one is the static analysis's."""
    secrets = {claim.site: Tallied(claim) for claim in static_claims if _is_secret(claim)}
    own = (each for each in result.accepted if not (_is_secret(each.claim) and each.claim.site in secrets))
    return replace(result, accepted=(*own, *secrets.values()))


def _same_flaw(one: Claim, other: Claim) -> bool:
    return one.site.unit_id == other.site.unit_id and family_of(one.cwe) == family_of(other.cwe)


def _is_secret(claim: Claim) -> bool:
    return family_of(claim.cwe) == "secrets"


def _result(
    presentation: Presentation,
    answers: Sequence[Answer],
    ending: Answer,
    accepted: Iterable[Tallied] = (),
    contested: Iterable[Tallied] = (),
) -> ChunkResult:
    question = presentation.question
    return ChunkResult(
        path=presentation.path,
        symbols=presentation.symbols,
        prompt_hash=presentation.digest,
        outcome=ending.outcome,
        detail=ending.detail,
        accepted=tuple(accepted),
        contested=tuple(contested),
        answers=tuple(answers),
        about=(question.site, question.cwe) if question else None,
    )
