"""Threads for kernels that release the GIL. No result depends on their number."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_PREFIX = "riskrules-worker"


def thread_count() -> int:
    asked = os.environ.get("RISKRULES_THREADS") or os.environ.get("NUMBA_NUM_THREADS") or ""
    if asked.isdigit():
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, thread_name_prefix=_PREFIX)


def _free_threads() -> int:
    # A worker that waited for the pool that it runs in would deadlock.
    return 1 if threading.current_thread().name.startswith(_PREFIX) else thread_count()


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work` to the items on all threads, and keep their order."""
    items, threads = list(items), _free_threads()
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    return list(_pool(threads, os.getpid()).map(work, items))


def in_ranges(work: Callable[[int, int], Result], size: int, cost: float) -> list[Result]:
    """Call `work(start, stop)` on one range per thread. `cost` is the whole job in rough nanoseconds."""
    parts = max(1, min(_free_threads(), size, int(cost / 100_000)))
    return each(lambda bounds: work(*bounds), pairwise(size * part // parts for part in range(parts + 1)))
