"""Threads for kernels that release the GIL. No result depends on their number."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Less work than this is not worth waking a thread for.
_MIN_NANOSECONDS_PER_THREAD = 100_000


class _ThreadState(threading.local):
    is_working = False  # on an item of `each`


_this_thread = _ThreadState()


def thread_count() -> int:
    """The threads that the environment asks for, or else one per CPU that this process may use."""
    asked = os.environ.get("RISKRULES_THREADS") or os.environ.get("NUMBA_NUM_THREADS") or ""
    if asked.isdigit():
        return max(1, int(asked))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work` to the items on all threads, and keep their order. The earliest item's error is raised."""
    listed = list(items)
    threads = min(_free_threads(), len(listed))
    if threads < 2:
        return [work(item) for item in listed]
    queue = _WorkQueue(work, listed)
    pool = _pool(thread_count() - 1, os.getpid())
    helpers = [pool.submit(queue.work_off) for _ in range(threads - 1)]
    # This thread works too: waking another takes as long as a small kernel does.
    queue.work_off()
    for helper in helpers:
        has_started = not helper.cancel()
        if has_started:
            helper.result()
    if queue.errors:
        raise queue.errors[min(queue.errors)]
    return [queue.results[position] for position in range(len(listed))]


def threads_for(cost: float) -> int:
    """How many threads a job of so many rough nanoseconds gets."""
    worthwhile = int(cost / _MIN_NANOSECONDS_PER_THREAD)
    return 1 if worthwhile < 2 else min(_free_threads(), worthwhile)


def in_ranges(work: Callable[[int, int], Result], size: int, cost: float) -> list[Result]:
    """Call `work(start, stop)` on one part of range(size) per thread. `cost` is the whole job in rough nanoseconds."""
    parts = min(size, threads_for(cost))
    if parts < 2:
        return [work(0, size)]
    ends = [size * part // parts for part in range(parts + 1)]
    return each(lambda bounds: work(*bounds), pairwise(ends))


class _WorkQueue(Generic[Item, Result]):
    """Items that several threads take in turn. Results and errors are kept by the item's position."""

    def __init__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self.work = work
        self.waiting = deque(enumerate(items))
        self.results: dict[int, Result] = {}
        self.errors: dict[int, Exception] = {}

    def work_off(self) -> None:
        _this_thread.is_working = True
        try:
            while True:
                try:
                    position, item = self.waiting.popleft()
                except IndexError:
                    return
                try:
                    self.results[position] = self.work(item)
                except Exception as error:
                    self.errors[position] = error
                    return
        finally:
            # After an error or an interrupt, the other threads stop too.
            self.waiting.clear()
            _this_thread.is_working = False


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, thread_name_prefix="riskrules-worker")


def _free_threads() -> int:
    # Work that waited for the pool that it runs in would deadlock.
    return 1 if _this_thread.is_working else thread_count()
