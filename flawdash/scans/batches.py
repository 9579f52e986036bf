"""Cutting a scan into batches, and judging one."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from time import perf_counter
from typing import NamedTuple

from django.conf import settings

from scanner.context.presentation import Presentation
from scanner.model.results import ChunkResult
from scanner.scan.review import Review

BUILTIN_BATCH_CHUNKS = 250
MODEL_BATCH_ROUNDS = 4  # of a worker's requests in flight

# (path, share, shares) stands for every `shares`th chunk of a file, from `share` on. A batch is a job's argument.
Batch = Sequence[tuple[str, int, int]]


class Placed(NamedTuple):
    position: int  # among the chunks of its file
    presentation: Presentation


class Judged(NamedTuple):
    result: ChunkResult
    seconds: float = 0.0  # of the built-in judge


def plan_batches(review: Review) -> list[Batch]:
    """By a guess at each file's chunks, so that the cutting itself is spread over the workers too."""
    size = MODEL_BATCH_ROUNDS * settings.JUDGE_CONCURRENCY if review.by_model else BUILTIN_BATCH_CHUNKS
    planned: list[list[tuple[str, int, int]]] = []
    filled = float(size)
    for path in review.loaded.paths if review.pipeline else ():
        chunks = review.likely_chunks(path)
        shares = math.ceil(chunks / (2 * size))
        for share in range(shares):
            if filled >= size:
                planned.append([])
                filled = 0
            planned[-1].append((path, share, shares))
            filled += chunks / shares
    return list(planned)


def chunks_of(review: Review, batch: Batch) -> list[Placed]:
    return [
        Placed(position, presentation)
        for path, share, shares in batch
        for position, presentation in enumerate(review.chunks([path]))
        if position % shares == share
    ]


def judge_chunks(review: Review, chunks: Sequence[Placed], check: Callable[[], None]) -> list[Judged]:
    """Adds the time to the review's stages. `check` raises when the work is no longer wanted."""
    started = perf_counter()
    results = _ask_model(review, chunks, check) if review.by_model else _ask_builtin(review, chunks, check)
    elapsed = perf_counter() - started
    waited: Counter[bool] = Counter()
    for result, _ in results:
        for ballot, answer in enumerate(result.answers):
            waited.update({ballot > 0: answer.usage.seconds})
    vote_share = waited[True] / waited.total() if waited[True] else 0.0
    review.stopwatch.seconds["judge"] += elapsed * (1 - vote_share)
    review.stopwatch.seconds["vote"] += elapsed * vote_share
    return results


def _ask_builtin(review: Review, chunks: Sequence[Placed], check: Callable[[], None]) -> list[Judged]:
    results = []
    for chunk in chunks:
        check()
        started = perf_counter()
        results.append(Judged(review.judge_chunk(chunk.presentation), perf_counter() - started))
    return results


def _ask_model(review: Review, chunks: Sequence[Placed], check: Callable[[], None]) -> list[Judged]:
    pool = ThreadPoolExecutor(settings.JUDGE_CONCURRENCY)
    try:
        futures = [pool.submit(review.judge_chunk, chunk.presentation) for chunk in chunks]
        while wait(futures, timeout=0.25).not_done:
            check()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # closing the judge ends what is in flight
    return [Judged(future.result()) for future in futures]
