"""`split` and `score` together let a validator recompute the report."""

import json
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from support import in_months, loans


@pytest.fixture
def config(cli):
    frame = in_months(loans(6000), 2022, count=30).with_columns(
        ref=pl.format("L{}", pl.int_range(6000)), y=pl.when(pl.col("noise") < 2).then("y")
    )
    Path("loans.csv").write_text("Loan book\n\n" + frame.write_csv(separator=";"))
    settings = {
        "data": {"path": "loans.csv", "id": "ref", "date": "day", "where": "late < 3"},
        "target": {"column": "y", "window_months": 3, "as_of": "2024-06-30"},
        "split": {"out_of_time_from": "2023-10-01"},
    }
    Path("c.yaml").write_text(json.dumps(settings))
    return "c.yaml"


def test_the_samples_are_those_of_the_run(cli, config):
    cli("run", config, "--quick", "--out", "out")
    assert "6,000 rows" in cli("split", config, "--out", "samples.csv")
    cli("score", "out", "loans.csv", "--keep", "y", "--out", "scores.csv")
    samples = pl.read_csv("samples.csv")
    scores = pl.read_csv("scores.csv")
    assert samples.columns == ["row", "ref", "sample"]
    assert samples["ref"].equals(scores["ref"]) and samples["row"].to_list() == list(range(1, 6001))

    summary = json.loads(Path("out/summary.json").read_text())
    assert set(summary["exclusions"]) == {"filtered", "immature", "no_outcome"}
    assert Counter(samples["sample"]) + Counter(read=6000) == summary["rows"] | summary["exclusions"]
    for name, metrics in summary["metrics"].items():
        own = scores.filter(samples["sample"] == name)
        assert metrics["auc"] == pytest.approx(roc_auc_score(own["y"], own["pd"]))


def test_it_replaces_nothing_unasked_and_never_its_input(cli, config):
    cli("split", config, "--out", "samples.parquet")
    assert "--overwrite" in cli("split", config, "--out", "samples.parquet", status=2)
    assert "would be lost" in cli("split", config, "--out", "loans.csv", "--overwrite", status=2)
    before = pl.read_parquet("samples.parquet")
    cli("split", config, "--out", "samples.parquet", "--overwrite", "--set", "split.seed=1")
    assert not pl.read_parquet("samples.parquet").equals(before)
