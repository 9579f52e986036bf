"""Spreads CPU-bound work over forked processes, which inherit the parsed program for free."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from scanner.program.memo import Entries
from scanner.program.symbols import Program

LEAST_BATCH_UNITS = 400  # fewer are done sooner than a process is started

Item = TypeVar("Item")
Result = TypeVar("Result")

_inherited: Callable[[Any], Any]


def map_in_processes(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """`work` of each item, in order. It runs in this process where forking is impossible or unsafe."""
    if jobs < 2 or len(items) < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
        yield from map(work, items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    sys.stdout.flush()
    pool = ProcessPoolExecutor(min(jobs, len(items)), get_context("fork"), initializer=_inherit, initargs=(work,))
    try:
        yield from pool.map(_run, items)
    finally:
        pool.shutdown(cancel_futures=True)


def work_on_files(program: Program, ask: Callable[[str], object], paths: Sequence[str], jobs: int) -> Iterator[int]:
    """Asks queries about each path, and gathers their results in the memo. Yields how many paths are done."""

    def work(group: list[str]) -> Entries:
        for path in group:
            ask(path)
        return program.memo.take_new()

    jobs, done = jobs if program.memo.is_recording else 1, 0
    groups = batches(paths, lambda path: len(program.modules[path].units), LEAST_BATCH_UNITS, jobs)
    program.memo.take_new()
    for group, entries in zip(groups, map_in_processes(work, groups, jobs), strict=True):
        program.memo.add(entries)
        yield (done := done + len(group))


def batches(items: Sequence[Item], weight: Callable[[Item], int], least: int, jobs: int) -> list[list[Item]]:
    """Runs of neighbouring items: enough of them to keep every process busy, none lighter than `least`."""
    weights = [weight(item) for item in items]
    target = max(least, sum(weights) // (jobs * 16))
    groups: list[list[Item]] = []
    filled = target
    for item, item_weight in zip(items, weights, strict=True):
        if filled >= target:
            groups.append([])
            filled = 0
        groups[-1].append(item)
        filled += item_weight
    return groups


def _inherit(work: Callable[[Any], Any]) -> None:
    import signal

    global _inherited
    _inherited = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, once


def _run(item: Any) -> Any:
    return _inherited(item)
