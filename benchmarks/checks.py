"""How often the checks alert on simulated books: clean ones, and ones with a planted fault."""

import math
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

import riskrules
from benchmarks.measure import show
from benchmarks.simulated import MONTHS, Lender, with_outcomes

SIZES = (3_000, 10_000, 30_000, 100_000)
LENDERS = [Lender(seed) for seed in range(1000, 1020)]
_LAST_MONTH = pl.col("month") == MONTHS
_OUT_OF_TIME = {"split": {"out_of_time_from": "2022-10-01"}}
_MATURE = {"window_months": 12, "as_of": "2024-12-31"}

Findings = list[dict[str, Any]]


def _run(frame: pl.DataFrame, config: dict[str, Any], *, quick: bool = True) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return riskrules.run(config, folder, data=frame, quick=quick)


def _alerts(result: Any, check: str | None = None) -> Findings:
    return [
        finding
        for finding in result.findings
        if finding["status"] in ("act", "review") and check in (None, finding["check"])
    ]


def _names(result: Any, check: str, column: str) -> bool:
    return any(column in finding["columns"] for finding in _alerts(result, check))


def _noise(lender: Lender, rows: int) -> np.ndarray:
    return np.random.default_rng([lender.seed, 3]).random(rows)


def leak(lender: Lender, rows: int) -> bool:
    """An amount under a neutral name, which half of the defaults have and no other loan. Alone, its AUC is 0.75."""
    frame = with_outcomes(lender.book(rows))
    noise = _noise(lender, rows)
    frame = frame.with_columns(balance_2=pl.col("bad") * (noise < 0.5) * (1000 * noise).round(2))
    try:
        return _names(_run(frame, lender.config()), "leak", "balance_2")
    except riskrules.InputError as error:
        return "balance_2" in str(error)


def proxy(lender: Lender, rows: int) -> bool:
    """A flag that four in five women have and one in five men, and that doubles the odds."""
    book = lender.book(rows)
    shop = _noise(lender, rows) < np.where(book["sex"] == "F", 0.8, 0.2)
    book = book.with_columns(shop=shop.astype(int), risk=pl.col("risk") + np.log(2) * (shop - 0.5))
    return _names(_run(with_outcomes(book), lender.config()), "proxies", "shop")


def age_penalty(lender: Lender, rows: int) -> bool:
    """From 62, the odds are two and a half times as high. The age is in negative days."""
    book = lender.book(rows).with_columns(risk=pl.col("risk") + (pl.col("age") >= 62) * math.log(2.5))
    frame = with_outcomes(book).with_columns(days_birth=-366 * pl.col("age")).drop("age")
    return _names(_run(frame, lender.config()), "age", "days_birth")


def repeated_customers(lender: Lender, rows: int) -> bool:
    """Each customer comes three times, with no column that names them. Found if it is said, and none is parted."""
    once = with_outcomes(lender.book(rows // 3)).with_row_index("who")
    frame = pl.concat([once] * 3).sample(fraction=1, shuffle=True, seed=0).with_columns(loan_id=pl.int_range(pl.len()))
    config = lender.config()
    samples = frame.with_columns(riskrules.split(config, data=frame.drop("who"))["sample"])
    is_parted = samples.group_by("who").agg(pl.n_unique("sample"))["sample"].max() != 1
    return not is_parted and bool(_alerts(_run(frame.drop("who"), config), "customer_overlap"))


def collapsed_rules(lender: Lender, rows: int) -> bool:
    """Out of time, a new front-end filter lets through only one in twenty of the applicants at the cut-off or above."""
    book = lender.book(rows)
    config = lender.config(**_OUT_OF_TIME)
    is_risky = 1 / (1 + (-pl.col("risk")).exp()) > 0.75 * config["decisions"]["decline_above"]
    book = book.filter(~((pl.col("month") >= 10) & is_risky & (_noise(lender, rows) > 0.05)))
    return bool(_alerts(_run(with_outcomes(book), config), "decisions"))


RUN_FAULTS: dict[str, Callable[[Lender, int], bool]] = {
    "A leak": leak,
    "A proxy": proxy,
    "An age penalty": age_penalty,
    "Repeated customers": repeated_customers,
    "Collapsed decline rules": collapsed_rules,
}


def _outcomes(lender: Lender, rows: int, causes: Counter[str]) -> Iterator[tuple[str, bool]]:
    """For one lender, each row of the table with whether it alerted. `causes` counts the false alarms by check."""
    config = lender.config(**(_OUT_OF_TIME if lender.seed % 4 < 2 else {}))
    result = _run(with_outcomes(lender.book(rows)), config, quick=False)
    causes.update(f"run: {check}" for check in {finding["check"] for finding in _alerts(result)})
    yield "A clean book: any finding", bool(_alerts(result))

    for draw, model in enumerate((result.model, result.scorecard), 1):
        book = lender.book(rows, draw=draw, year=2023)
        steady = _alerts(riskrules.monitor(model, with_outcomes(book), **_MATURE))
        causes.update(f"monitor: {finding['check']}" for finding in steady)
        yield "An unchanged population: any alert", bool(steady)

        in_hundreds = book.with_columns(bureau=pl.when(_LAST_MONTH).then(pl.col("bureau") / 100).otherwise("bureau"))
        watched = riskrules.monitor(model, with_outcomes(in_hundreds).drop("bad"))
        yield "A unit change in the last month", _names(watched, "psi_inputs", "bureau")

        watched = riskrules.monitor(model, with_outcomes(book, factor=1 + _LAST_MONTH.cast(pl.Int8)), **_MATURE)
        yield "Doubled defaults in the last month", bool(_alerts(watched, "actual_vs_expected"))

    for name, is_found in RUN_FAULTS.items():
        yield name, is_found(lender, rows)


def main() -> None:
    alerted: dict[str, dict[int, list[bool]]] = {}
    causes: Counter[str] = Counter()
    for rows in SIZES:
        for lender in LENDERS:
            for name, has_alerted in _outcomes(lender, rows, causes):
                alerted.setdefault(name, {}).setdefault(rows, []).append(has_alerted)
    lines = [[name, *(f"{sum(own)} of {len(own)}" for own in by_size.values())] for name, by_size in alerted.items()]
    show("Alerts on simulated books", ("", *(f"{rows:,} rows" for rows in SIZES)), lines)
    show("False alarms by check", ("Check", "Books"), causes.most_common())
