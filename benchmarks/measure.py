"""Timing, peak memory and table printing."""

import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")


def chosen(named: Mapping[str, Item]) -> dict[str, Item]:
    """Those whose name holds one of the words in RISKRULES_LEARNERS, such as "flags,FIGS". All, if it is not set."""
    words = os.environ.get("RISKRULES_LEARNERS", "").lower().split(",")
    return {name: item for name, item in named.items() if any(word.strip() in name.lower() for word in words)}


def once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds(work: Callable[[], object]) -> float:
    """The median of five warm runs; work that takes over ten seconds runs once."""
    first = once(work)
    return first if first > 10 else statistics.median(once(work) for _ in range(5))


def _peak_gigabytes() -> float:
    if sys.platform == "linux":
        # getrusage would report the peak of the parent that started this process.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def _measured(work: Callable[[Any], object], small: Any, large: Any) -> tuple[float, float]:
    work(small)
    start = time.perf_counter()
    work(large)
    return time.perf_counter() - start, _peak_gigabytes()


def in_fresh_process(work: Callable[[Any], object], small: Any, large: Any) -> tuple[float, float]:
    """Seconds for `work(large)` once `work(small)` has warmed it up, and the process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, small, large).result()


def show(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{' --- |' * len(headings)}", flush=True)
    for row in rows:
        print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in row) + " |", flush=True)
