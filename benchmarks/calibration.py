"""How near the PDs come to the true ones, where only one good loan in four is in the table."""

from collections.abc import Iterator

import numpy as np
import polars as pl

import riskrules
from benchmarks.measure import show
from benchmarks.simulated import Lender, with_outcomes

ROWS = 40_000
LENDERS = [Lender(seed) for seed in range(2000, 2012)]
MODELS = ("tree", "scorecard", "flags")
_ONE_IN = 4


def _measured(lender: Lender) -> Iterator[tuple[str, list[float]]]:
    """For each way to fit: per model, the mean PD and the mean error on all loans, as shares of their true rate."""
    book = lender.book(ROWS)
    true_pds = 1 / (1 + np.exp(-book["risk"].to_numpy()))
    rate = true_pds.mean()
    everyone = with_outcomes(book)
    sample = everyone.filter((pl.col("bad") == 1) | (pl.col("loan_id") % _ONE_IN == 0))
    weighted = sample.with_columns(weight=pl.when(pl.col("bad") == 1).then(1).otherwise(_ONE_IN))
    ways = {
        "`data.weight`": (weighted, {"data": {"id": "loan_id", "weight": "weight"}}),
        "`calibration`, `sampled: true`": (sample, {"calibration": {"default_rate": rate, "sampled": True}}),
        "`calibration` alone": (sample, {"calibration": {"default_rate": rate}}),
    }
    for name, (frame, sections) in ways.items():
        figures = []
        for model in MODELS:
            fitted = riskrules.fit(frame, lender.config(decisions=None, **sections), model=model)
            pds = fitted.score(everyone)["pd"].to_numpy()
            figures += [pds.mean() / rate, np.abs(pds - true_pds).mean() / rate]
        yield name, figures


def main() -> None:
    by_way: dict[str, list[list[float]]] = {}
    for lender in LENDERS:
        for name, figures in _measured(lender):
            by_way.setdefault(name, []).append(figures)
    headings = [f"{model}: {figure}" for model in MODELS for figure in ("mean PD", "error")]
    lines = [[name, *(f"{mean:.2f}" for mean in np.mean(figures, axis=0))] for name, figures in by_way.items()]
    show("Calibration with sampled good loans", ("", *headings), lines)
