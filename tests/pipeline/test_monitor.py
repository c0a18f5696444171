"""Monitoring on simulated books: quiet when nothing changed, and an alert when something did."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import alerts, loans

import riskrules


def test_an_unchanged_population_seldom_raises_an_alert(run):
    raised = {"model": [], "scorecard": []}
    for seed in range(10):
        result = run(loans(6000, seed))
        for name, found in raised.items():
            found += [
                bool(alerts(riskrules.monitor(getattr(result, name), loans(rows, 100 * seed + k), window_months=0)))
                for k, rows in enumerate([150, 1000, 4000, 20_000] * 3, 50)
            ]
    assert np.mean(raised["model"]) <= 0.1 and np.mean(raised["scorecard"]) <= 0.1


@pytest.mark.parametrize("name", ["model", "scorecard"])
def test_drift_and_a_doubling_of_defaults_are_found(cli, run, name):
    def dated(frame):
        return frame.with_columns(day=pl.date(2025, pl.int_range(pl.len()) % 3 + 1, 20).dt.strftime("%d/%m/%Y"))

    path = run(dated(loans(8000)), data={"date": "day"}).folder / f"{name}.json"

    def monitored(frame, status):
        dated(frame).write_csv("new.csv")
        cli("monitor", path, "new.csv", "--out", "out", "--overwrite", "--fail-on", "act", status=status)
        summary = json.loads(Path("out/summary.json").read_text())
        return summary, {item["check"]: item for item in summary["findings"]}

    summary, found = monitored(loans(4000, 1, shift=9).drop("y"), 1)
    assert found["psi_inputs"]["columns"] == ["debt"] and found["actual_vs_expected"]["status"] == "not_assessed"
    assert list(summary["periods"]) == ["2025-01", "2025-02", "2025-03"] and Path("out/report.xlsx").exists()
    _, found = monitored(loans(4000, 2, odds=2), 1)
    assert (found["actual_vs_expected"]["status"], found["psi_inputs"]["status"]) == ("act", "pass")
    summary, _ = monitored(loans(4000, 3).with_columns(debt=pl.when(pl.col("noise") > -0.25).then("debt")), 1)
    assert 0.25 < summary["columns"]["debt"]["psi"] < 10 and summary["columns"]["debt"]["blank_rate"] == pytest.approx(
        0.4, abs=0.03
    )
    summary, found = monitored(
        loans(4000, 4).filter(pl.col("debt") < 45, late=0).with_columns(pl.col("y").shuffle(1)), 1
    )
    assert (summary["rules"][0]["n"], summary["rules"][0]["rate"]) == (0, None) and found["auc_drop"]["status"] == "act"
