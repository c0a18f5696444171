"""Derived columns and outcomes, from training to new rows."""

import datetime
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import finding, opened_loans

import riskrules
from riskrules.data.types.new_operands import OperandReader

DERIVE = {
    "strain": "CASE WHEN home = 'RENT' AND NOT secured THEN Ratio * 2 ELSE ratio END",
    "ratio": "amount / income",
    "history": "date_diff('month', opened, day)",
}
TARGET = {"bad_when": "days_late > 30", "good_when": "days_late = 0"}
CONFIG = {"derive": DERIVE, "target": TARGET, "features": {"include": ["STRAIN", "history"]}, "data": {"date": "day"}}


def book(rows=2500):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "amount": rng.integers(1, 40, rows) * 1000,
            "income": rng.integers(0, 30, rows) * 5000,
            "home": rng.choice(["RENT", "rent", "OWN"], rows),
            "secured": rng.random(rows) < 0.3,
            "opened": [datetime.date(1995, 1, 31) + datetime.timedelta(int(n)) for n in rng.integers(0, 5000, rows)],
            "day": [datetime.date(2011, int(month), 28) for month in rng.integers(1, 13, rows)],
        }
    )
    made = by_hand(frame)
    risk = 0.05 + 0.4 * (made["strain"].fill_null(0) > 0.5).to_numpy() + 0.3 * (made["history"] < 80).to_numpy()
    days_late = np.where(rng.random(rows) < risk, 60, rng.choice([0, 0, 0, 10], rows))
    return frame.with_columns(days_late=days_late)


def by_hand(frame):
    ratio = pl.when(pl.col("income") != 0).then(pl.col("amount") / pl.col("income"))
    months = {name: pl.col(name).dt.year() * 12 + pl.col(name).dt.month() for name in ("opened", "day")}
    return frame.with_columns(
        strain=pl.when((pl.col("home") == "RENT") & ~pl.col("secured")).then(ratio * 2).otherwise(ratio),
        history=(months["day"] - months["opened"]).cast(pl.Float64),
    )


BOOK = book()


@pytest.fixture(scope="module")
def model():
    return riskrules.fit(BOOK, CONFIG)


@pytest.fixture
def scored(cli, model, tmp_path):
    """The scores of a frame that was saved as a text file."""
    model.save(tmp_path / "model.json")

    def score(frame, *options, status=0, **saving):
        frame.write_csv(tmp_path / "new.csv", **saving)
        said = cli("score", "model.json", "new.csv", "--out", "out.csv", "--overwrite", *options, status=status)
        return said if status else pl.read_csv(tmp_path / "out.csv")["score"].to_list()

    return score


def test_the_model_is_that_of_columns_made_by_hand(model):
    status = pl.col("days_late").replace_strict({60: "late", 0: "paid", 10: "unsure"})
    made = by_hand(BOOK).with_columns(status=status).rename({"strain": "own_strain", "history": "own_history"})
    target = {"column": "status", "bad": "late", "good": "paid", "indeterminate": "unsure"}
    # Copied by a formula, since a derived column has its own candidate cuts.
    copies = {"strain": "own_strain", "history": "own_history"}
    plain = riskrules.fit(made, CONFIG | {"derive": copies, "target": target})
    assert model.rules == plain.rules and len(model.rules) > 3
    assert model.score(BOOK).equals(plain.score(made))
    assert sorted(model.inputs) == ["amount", "day", "home", "income", "opened", "secured"]


def test_a_file_scores_alike_however_it_writes_its_operands(model, scored):
    wanted = model.score(BOOK)["score"].to_list()
    assert scored(BOOK) == wanted
    assert scored(BOOK, date_format="%m/%d/%Y") == wanted
    assert scored(BOOK, date_format="%b-%y") == wanted
    otherwise = BOOK.with_columns(
        pl.col("secured").replace_strict({True: "Y", False: "N"}),
        amount=pl.format("${}", "amount"),
        strain=0,  # the formula decides, and not a column of its name
    )
    assert scored(otherwise) == wanted
    assert model.score(BOOK.to_pandas())["score"].tolist() == wanted


def test_a_new_spelling_is_respelt_in_a_file_and_exact_in_a_frame(cli, tmp_path):
    clean = BOOK.filter(pl.col("home") != "rent")
    model = riskrules.fit(clean, CONFIG)
    model.save(tmp_path / "model.json")
    lower = clean.with_columns(pl.col("home").str.to_lowercase())
    lower.write_csv(tmp_path / "new.csv")
    assert "respelled" in cli("score", "model.json", "new.csv", "--out", "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["score"].equals(model.score(clean)["score"])
    with pytest.warns(UserWarning, match="home"):
        assert model.score(lower).equals(model.score(clean.with_columns(home=pl.lit("OWN"))))


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"opened": pl.lit("01/02/2003")}, "could be day-first or month-first"),
        ({"opened": pl.lit("soon")}, "holds cells that are no dates"),
        ({"secured": pl.lit("maybe")}, "should hold true or false"),
        ({"income": pl.lit("55%")}, "holds percentages"),
    ],
)
def test_an_operand_that_is_in_doubt_stops_scoring(scored, change, cause):
    assert cause in scored(BOOK[:5].with_columns(**change), status=2)


def test_a_later_batch_cannot_change_the_meaning_of_earlier_dates():
    texts = BOOK.with_columns(pl.col("opened").dt.strftime("%d/%m/%Y"))
    with opened_loans(texts, **CONFIG) as loans:
        reader = OperandReader(loans.derivations.needed_for(["history"]), missing=())
    day = pl.Series([datetime.date(2003, 4, 1)])
    assert reader.with_derived({"opened": pl.Series(["01/02/2003"]), "day": day}, rows=1)["history"].item() == 2
    with pytest.raises(riskrules.InputError, match="not written as in training"):
        reader.with_derived({"opened": pl.Series(["01/22/2003"]), "day": day}, rows=1)


@pytest.mark.parametrize(
    "target, samples",
    [
        ({"bad_when": "worst > 30"}, ["train", "train", "train", "no_outcome"]),
        ({"bad_when": "worst > 30", "good_when": "worst = 0"}, ["train", "train", "indeterminate", "indeterminate"]),
    ],
)
def test_the_rest_is_good_or_indeterminate(target, samples):
    frame = pl.DataFrame({"mob1": [60, 0, 10, None], "mob2": [0, 0, 5, 0], "x": [1, 2, 3, 4]})
    config = {"derive": {"worst": "greatest(mob1, mob2)"}, "target": target, "split": {"test": 0}}
    assert riskrules.split(config, data=frame)["sample"].to_list() == samples


def test_monitoring_filters_and_reads_outcomes_by_the_formulas():
    model = riskrules.fit(BOOK, CONFIG | {"data": {"where": "ratio < 2"}})
    kept = BOOK.filter(pl.col("amount") < 2 * pl.col("income"))
    result = riskrules.monitor(model, BOOK.with_columns(ratio=0))
    assert result.summary["exclusions"] == {"filtered": len(BOOK) - len(kept)}
    counted = result.table("backtest").select(pl.col("n", "bad").sum()).row(0, named=True)
    assert (counted["n"], counted["bad"]) == ((kept["days_late"] != 10).sum(), (kept["days_late"] == 60).sum())
    assert riskrules.monitor(model, BOOK.drop("days_late")).summary["exclusions"] == result.summary["exclusions"]


def test_a_run_shows_its_formulas_and_a_missed_spelling(run):
    result = run(BOOK, CONFIG | {"features": {}})
    assert dict(result.table("derived").select("column", "formula").rows()) == DERIVE
    assert set(TARGET.values()) <= set(result.table("definition")["value"])
    assert "days_late" in json.loads((result.folder / "summary.json").read_text())["left_out"]
    assert "'RENT' misses the 'rent'" in finding(result, "formula_texts")["message"]


def test_init_writes_a_config_with_formulas(cli, tmp_path):
    BOOK.write_csv(tmp_path / "loans.csv")
    changes = ["--set", "target.bad_when=days_late > 30", "--set", "derive.ratio=amount / income"]
    cli("init", "loans.csv", "--out", "c.yaml", *changes)
    assert "Wrote 2,500 rows" in cli("split", "c.yaml", "--out", "split.csv")
    assert "amount / income" in (tmp_path / "c.yaml").read_text()
    assert "--target COLUMN" in cli("init", "loans.csv", "--out", "d.yaml", status=2)


def test_scoring_needs_no_parser(model, tmp_path):
    model.save(tmp_path / "model.json")
    BOOK.write_parquet(tmp_path / "new.parquet")
    code = "riskrules.load('model.json').score(pl.read_parquet('new.parquet')); assert 'sqlglot' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"import sys, riskrules, polars as pl; {code}"], cwd=tmp_path, check=True)


def test_one_applicant_with_nothing_filled_in_and_no_applicant(model):
    blanks = BOOK.clear(1)
    wanted = model.score(blanks)["score"].to_list()
    for blank in (None, float("nan")):
        assert model.score(pd.DataFrame([dict.fromkeys(model.inputs, blank)]))["score"].tolist() == wanted
    assert model.score(pl.DataFrame([dict.fromkeys(model.inputs)]))["score"].to_list() == wanted
    assert model.oddities(blanks)["opened"] == {"blank": 1}
    assert model.score(BOOK.clear()).is_empty()


def test_monitoring_says_why_outcomes_cannot_be_read():
    frame = BOOK.with_columns(paid=pl.col("days_late") == 0)
    model = riskrules.fit(frame, CONFIG | {"target": TARGET | {"good_when": "paid"}})
    assert "No outcome was read, since the file lacks paid." in riskrules.monitor(model, BOOK).summary["reading"]
    with pytest.raises(riskrules.InputError, match="meet both"):
        riskrules.monitor(model, frame.with_columns(paid=True))
