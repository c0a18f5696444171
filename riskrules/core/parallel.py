"""Threads for kernels that release the GIL. No result depends on their number."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_sharing = threading.local()


def thread_count() -> int:
    asked = os.environ.get("RISKRULES_THREADS") or os.environ.get("NUMBA_NUM_THREADS") or ""
    if asked.isdigit():
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, "riskrules-worker")


def _free_threads() -> int:
    # Work that waited for the pool that it runs in would deadlock.
    return 1 if getattr(_sharing, "is_on", False) else thread_count()


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work` to the items on all threads, and keep their order. The earliest item's error is raised."""
    listed = list(items)
    threads = min(_free_threads(), len(listed))
    if threads < 2:
        return [work(item) for item in listed]
    waiting = deque(enumerate(listed))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def share() -> None:
        _sharing.is_on = True
        try:
            while True:
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[position] = work(item)
                except Exception as error:
                    errors[position] = error
                    return
        finally:
            waiting.clear()
            _sharing.is_on = False

    # This thread works too: waking another takes as long as a small kernel does.
    helpers = [_pool(thread_count() - 1, os.getpid()).submit(share) for _ in range(threads - 1)]
    share()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(listed))]


def in_ranges(work: Callable[[int, int], Result], size: int, cost: float) -> list[Result]:
    """Call `work(start, stop)` on one range per thread. `cost` is the whole job in rough nanoseconds."""
    parts = max(1, min(_free_threads(), size, int(cost / 100_000)))
    return each(lambda bounds: work(*bounds), pairwise(size * part // parts for part in range(parts + 1)))
