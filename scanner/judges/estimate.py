"""What a run would send and cost, worked out without sending anything."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from scanner.context.presentation import Presentation
from scanner.judges.budget import Limits
from scanner.judges.cache import VerdictCache
from scanner.judges.prompt import prompt_tokens
from scanner.judges.spec import JudgeSpec
from scanner.judges.vote import BALLOTS, ballots_of, calls_for_vote
from scanner.model.errors import InputError
from scanner.model.findings import Claim
from scanner.model.results import Usage

MOST_REQUESTS_WITHOUT_LIMIT = 2000

StaticClaims = Callable[[Presentation], Sequence[Claim]]


class Estimate(Struct, frozen=True, kw_only=True):
    files: int = 0
    chunks: int = 0
    cached: int = 0  # chunks that need no request
    requests: int = 0
    most_requests: int = 0  # if every chunk went to a vote; retries come on top
    remote_requests: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float | None = 0.0  # USD; None when a price is unknown

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            files=max(self.files, other.files),  # the arms of a trial read the same files
            chunks=self.chunks + other.chunks,
            cached=self.cached + other.cached,
            requests=self.requests + other.requests,
            most_requests=self.most_requests + other.most_requests,
            remote_requests=self.remote_requests + other.remote_requests,
            tokens_in=self.tokens_in + other.tokens_in,
            tokens_out=self.tokens_out + other.tokens_out,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def describe(self) -> str:
        ceiling = f" (up to {self.most_requests:,} with votes)" if self.most_requests > self.requests else ""
        return (
            f"About {self.requests:,} requests{ceiling}, {self.tokens_in:,} tokens in and {self.tokens_out:,} out. "
            f"Cost: {describe_cost(self.cost)}."
        )


def describe_cost(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 0.1 or cost == 0 else f"${max(cost, 0.0001):.4f}"


def estimate_requests(
    spec: JudgeSpec, requests: int, prompt_tokens_each: float, *, most_requests: int | None = None, files: int = 0
) -> Estimate:
    if not spec.is_model:
        return Estimate(files=files)
    usage = Usage(requests, round(requests * prompt_tokens_each), requests * spec.assumed_reply_tokens)
    return Estimate(
        files=files,
        requests=requests,
        most_requests=requests if most_requests is None else most_requests,
        remote_requests=requests if spec.remote else 0,
        tokens_in=usage.tokens_in,
        tokens_out=usage.tokens_out,
        cost=spec.cost(usage),
    )


def estimate_scan(
    spec: JudgeSpec,
    presentations: Iterable[Presentation],
    *,
    vote: bool,
    static: StaticClaims = lambda presentation: (),
    cache: VerdictCache | None = None,
) -> Estimate:
    """`static` gives the claims of the analysis, which tell the chunks that are sure to go to a vote."""
    total, paths = estimate_requests(spec, 0, 0), set()
    for presentation in presentations:
        paths.add(presentation.path)
        total += _estimate_chunk(spec, presentation, vote, static, cache) if spec.is_model else Estimate(chunks=1)
    return replace(total, files=len(paths))


def require_limit(estimate: Estimate, limits: Limits) -> None:
    if estimate.remote_requests > MOST_REQUESTS_WITHOUT_LIMIT and not limits.any:
        raise InputError(
            f"this run would send about {estimate.remote_requests:,} requests to a remote judge, at a cost of "
            f"{describe_cost(estimate.cost)}. Above {MOST_REQUESTS_WITHOUT_LIMIT:,} it needs a limit on requests or "
            "on cost (--max-requests, --max-cost). Nothing was sent."
        )


def _estimate_chunk(
    spec: JudgeSpec, presentation: Presentation, vote: bool, static: StaticClaims, cache: VerdictCache | None
) -> Estimate:
    from scanner.judges.answers import recall

    vote = vote and not presentation.question
    first = recall(cache, spec, presentation, 0)
    requests = 0 if first else 1
    most = 0 if first else BALLOTS if vote else 1
    if vote and calls_for_vote(first[0].claims if first else (), static(presentation)):
        later = enumerate(ballots_of(presentation)[1:], start=1)
        requests += sum(recall(cache, spec, shown, ballot) is None for ballot, shown in later)
        most = requests
    estimate = estimate_requests(spec, requests, prompt_tokens(presentation), most_requests=most)
    return replace(estimate, chunks=1, cached=int(requests == 0))
