"""Monitoring filters, dates and weights new loans as training did."""

import datetime
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import loans

import riskrules


def varied_book():
    """Whatever a config leaves out differs sharply from what it keeps."""
    usual = loans(6000).with_columns(kind=pl.lit("usual"), w=1.0 + 3 * (1 - pl.col("y")))
    odd = loans(5000, 1, shift=25, odds=6).with_columns(kind=pl.lit("odd"), w=0.0)
    first_day = pl.when(kind="usual").then(datetime.date(2021, 1, 1)).otherwise(datetime.date(2023, 6, 1))
    is_usual = pl.col("kind") == "usual"
    status = pl.when(y=1).then(pl.lit("90+")).otherwise(pl.lit("None"))
    return pl.concat([usual, odd]).with_columns(
        day=(first_day + pl.duration(days=pl.int_range(11_000) % 200)).dt.strftime("%d.%m.%Y"),
        status=status,
        digits=pl.when(y=1).then(pl.lit("1")).otherwise(pl.lit("None")),
        unsure=pl.when(is_usual).then(status).otherwise(pl.lit("open")),
        booked=pl.when(is_usual).then("y"),
        young=pl.when(is_usual).then("y").otherwise(0),
        part=pl.when(is_usual).then(pl.lit("train")).otherwise(pl.lit("test")),
        limit=pl.when(is_usual).then(pl.lit("12,5%")).otherwise(pl.lit("-999")),
    )


WORDS = {"bad": "90+", "good": "None"}


CONFIGS = {
    "none is good": ({"target": {"column": "status", **WORDS}}, 11_000),
    "none beside digits": ({"target": {"column": "digits", "bad": 1, "good": "None"}}, 11_000),
    "filter": ({"data": {"where": "kind = 'usual'"}}, 6000),
    "filter on typed cells": ({"data": {"where": "\"limit\" < 0.2 AND day < '2022-01-01'", "missing": -999}}, 6000),
    "weights": ({"data": {"weight": "w"}}, 6000),
    "indeterminate": ({"target": {"column": "unsure", "indeterminate": "open", **WORDS}}, 6000),
    "rejected": ({"target": {"column": "booked"}}, 6000),
    "window": (
        {"data": {"date": "day"}, "target": {"column": "young", "window_months": 12, "as_of": "2024-01-31"}},
        6000,
    ),
    "out of time": ({"data": {"date": "day"}, "split": {"out_of_time_from": "2023"}}, 11_000),
    "named samples": ({"split": {"column": "part"}}, 11_000),
}


def monitored(cli, model, path, *options, status=0):
    cli("monitor", model, path, "--out", "out", "--overwrite", "--fail-on", "review", *options, status=status)
    return json.loads(Path("out/summary.json").read_text())


@pytest.mark.parametrize("name", CONFIGS)
def test_monitoring_the_training_file_counts_what_training_did_and_raises_no_alert(cli, name):
    sections, with_outcome = CONFIGS[name]
    varied_book().write_csv("loans.csv", separator=";")
    config = {"target": {"column": "y"}, "features": {"include": ["debt", "late", "job", "months"]}} | sections
    config["data"] = sections.get("data", {}) | {"path": "loans.csv"}
    samples = riskrules.run(config, "run", quick=True).metrics.values()
    riskrules.fit(pl.read_csv("loans.csv", separator=";", infer_schema_length=None), config).save("fitted.json")
    for model in ("run/model.json", "run/scorecard.json", "fitted.json"):
        metrics = monitored(cli, model, "loans.csv")["metrics"]
        assert (metrics["n"], metrics["bad"]) == (with_outcome, sum(sample["bad"] for sample in samples))
    if name == "weights":
        kept = varied_book().filter(kind="usual")
        assert metrics["rate"] == pytest.approx(np.average(kept["y"], weights=kept["w"]))


def test_only_the_very_same_loans_are_spared_an_alert(cli, run):
    frame = varied_book()
    folder = run(
        frame, features={"include": ["debt", "late"]}, data={"date": "day"}, split={"out_of_time_from": "2023"}
    ).folder
    frame.write_csv("same.csv")
    statuses = {item["check"]: item["status"] for item in monitored(cli, folder, "same.csv")["findings"]}
    assert statuses["psi_inputs"] == "not_assessed"
    frame.filter(kind="odd").write_csv("later.csv")
    statuses = {item["check"]: item["status"] for item in monitored(cli, folder, "later.csv", status=1)["findings"]}
    assert statuses["psi_inputs"] == statuses["actual_vs_expected"] == "act"


def test_the_same_loans_with_other_weights_or_none_are_other_loans(cli, run):
    frame = varied_book().filter(kind="usual")
    folder = run(frame, features={"include": ["debt", "late"]}, data={"weight": "w"}).folder
    frame.with_columns(w=5 - pl.col("w")).write_csv("other.csv")
    monitored(cli, folder, "other.csv", status=1)
    frame.drop("w").write_csv("other.csv")
    assert "Rates are not weighted, since the file lacks w." in monitored(cli, folder, "other.csv", status=1)["reading"]


def test_a_filter_that_cannot_serve_new_data_is_named(cli, run):
    frame = varied_book()
    folder = run(frame, features={"include": ["debt", "late"]}, data={"where": "kind = 'usual'"}).folder
    frame.write_csv("all.csv")
    assert monitored(cli, folder, "all.csv")["exclusions"] == {"filtered": 5000}
    loans(2000, 5).write_csv("new.csv")
    assert monitored(cli, folder, "new.csv")["rows"] == 2000 and "not applied, since the file lacks kind" in cli.stdout
    loans(2000, 5).with_columns(kind=pl.lit("new")).write_csv("new.csv")
    assert "--set data.where=null" in cli("monitor", folder, "new.csv", status=2)
    assert monitored(cli, folder, "new.csv", "--set", "data.where=null")["rows"] == 2000
