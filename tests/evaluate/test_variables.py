"""The profile of the columns, against figures that pandas works out from the printed bins."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from support import loans

import riskrules
from riskrules.evaluate.variable_bins import trend_of

pytestmark = pytest.mark.xdist_group("variables")

GRADES = ["A", "B", "C", "D"]
CONFIG = {
    "target": {"column": "y"},
    "data": {"id": "loan_id", "missing": ["n/a"]},
    "split": {"column": "part"},
    "features": {"protected": ["age"], "exclude": ["income"], "columns": {"grade": {"order": GRADES}}},
    "tree": {"max_leaves": 4},
}


def book(rows=6000):
    rng = np.random.default_rng(1)
    frame = loans(rows).to_pandas()
    part = rng.choice(["train", "test", "oot"], rows, p=[0.6, 0.2, 0.2])
    frame = frame.assign(
        part=part,
        loan_id=np.arange(rows) + 7_000_123,
        surname=rng.choice(["Okafor", "Lindqvist", "N/A"], rows),
        age=rng.integers(19, 80, rows),
        income=rng.lognormal(10, 0.5, rows).round(2),
        visits=rng.integers(0, 5, rows) + 2 * (part == "oot"),
        grade=np.take(GRADES, np.clip(rng.integers(-1, 6, rows) - frame["y"], 0, 3)),
        bowl=rng.normal(0, 1 + frame["y"]).round(2),
        seldom=np.where(np.arange(rows) == 0, 35_000, np.nan),
        never=np.nan,
        w=np.where(frame["y"], 1, rng.integers(1, 6, rows)),
    )
    frame.loc[[3, 4, 5], "age"] = [144, 144, 0]
    frame.loc[[6, 7], "income"] = -1234.56
    return frame


@pytest.fixture(scope="module", params=["plain", "weighted"])
def case(request, tmp_path_factory):
    frame = book()
    config = CONFIG | {"data": CONFIG["data"] | {"weight": "w"}}
    if request.param == "plain":
        frame["w"] = 1
        config = CONFIG
    return frame, riskrules.run(config, tmp_path_factory.mktemp("run"), data=frame, quick=True)


def rows_in(frame, condition):
    """Reads a bin as it is printed."""
    name = re.search("debt|late|job|months|noise|visits|grade|bowl", condition)[0]
    if condition.endswith("is missing"):
        return frame[frame[name].isna()]
    if condition.endswith("has a value"):
        return frame[frame[name].notna()]
    if name == "job":
        return frame[frame[name].isin(re.findall(r"[A-Z]\w+", condition))]
    if name == "grade":
        condition = re.sub(
            r'(?: is )?"?\b([A-D])\b"?', lambda own: f"{' == ' * (' is ' in own[0])}'{own[1]}'", condition
        )
    return frame.query(condition)


def test_bins_rates_and_iv_equal_those_of_pandas(case):
    frame, result = case
    train = frame[frame["part"] == "train"]
    variables = result.table("variables").set_index("column")
    bins = result.table("variable_bins")
    for name, own in bins[bins["column"] != "seldom"].groupby("column"):
        iv = 0
        for row in own.itertuples():
            inside = rows_in(train, row.condition)
            rate = np.average(inside["y"], weights=inside["w"])
            size = inside["w"].sum() ** 2 / (inside["w"] ** 2).sum()
            interval = stats.beta.ppf([0.025, 0.975], rate * size + 0.5, (1 - rate) * size + 0.5)
            assert (row.n, row.bad) == (len(inside), inside["y"].sum())
            assert [row.rate, row.low, row.high] == pytest.approx([rate, *interval])
            good, bad = inside.groupby("y")["w"].sum() / train.groupby("y")["w"].sum()
            iv += (good - bad) * np.log(good / bad)
        assert own["n"].sum() == len(train)
        assert variables.loc[name, "iv"] == pytest.approx(iv, abs=1e-8)

    of_card = pd.concat([result.table("scorecard_regression")[1:], result.table("scorecard_dropped")])
    assert variables.loc[of_card["column"], "iv"].tolist() == pytest.approx(of_card["iv"].tolist())


def test_psi_equals_that_of_pandas(case):
    frame, result = case
    variables = result.table("variables").set_index("column")
    for name, values in (("job", frame["job"]), ("grade", frame["grade"]), ("visits", frame["visits"].clip(upper=4))):
        weights = frame.groupby([values, "part"])["w"].sum().unstack()
        shares = weights / weights.sum()
        for sample in ("test", "oot") if name != "visits" else ("test",):
            expected = ((shares[sample] - shares["train"]) * np.log(shares[sample] / shares["train"])).sum()
            assert variables.loc[name, f"{sample}_psi"] == pytest.approx(expected, abs=1e-8)
    # It has no bearing on the outcome, which must not hide that it moved.
    assert variables.index[variables["moved"].eq(True)].tolist() == ["visits"]


def test_every_column_has_a_row_and_none_gives_an_applicant_away(case):
    frame, result = case
    variables = result.table("variables").set_index("column")
    assert sorted(variables.index) == sorted(frame.columns)
    blanks = frame.replace("N/A", None).isna().mean()
    assert variables["missing_rate"].to_dict() == pytest.approx(blanks.to_dict())
    assert variables.loc[["debt", "job", "grade"], "type"].tolist() == ["number", "category", "ordered"]
    directions = variables.loc[["debt", "grade", "noise", "bowl"], "direction"]
    assert directions.tolist() == ["rising", "falling", "neither", "neither"]
    assert set(variables.index[variables["in_tree"]]) == set(result.model.inputs)
    assert set(variables.index[variables["in_scorecard"]]) == set(result.scorecard.inputs)

    assert variables["implausible"][lambda counts: counts > 0].to_dict() == {"age": 3, "income": 2}
    assert variables.loc["age", ["lowest", "highest"]].tolist() == [0, 150]
    assert variables.loc["age", "left_out"].startswith("protected")
    assert variables.loc[["loan_id", "seldom"], "lowest"].isna().all()
    page = (result.folder / "report.html").read_text()
    assert "3 with an age that no applicant has" in page
    assert not re.search(r"Okafor|1,?234\.56|7,?000,?123|35,?000\b", page)


def test_amounts_and_classes_have_means_and_shares(run):
    frame = book(1500).assign(y=lambda own: 1e6 + own["late"] * 3 + own["noise"])[["y", "late", "job", "part", "w"]]
    train = frame[frame["part"] == "train"]
    config = {"split": {"column": "part"}, "data": {"weight": "w"}}
    amounts = run(frame, config, target={"column": "y", "kind": "amount"})
    assert amounts.table("variables").set_index("column").loc["late", "direction"] == "rising"
    assert "iv" not in amounts.table("variables")
    for row in amounts.table("variable_bins").itertuples():
        inside = rows_in(train, row.condition)
        assert row.mean == pytest.approx(np.average(inside["y"], weights=inside["w"]), abs=1e-6)
        assert row.low < row.mean < row.high

    classes = run(frame.drop(columns="y"), config, target={"column": "job", "kind": "class"})
    for row in classes.table("variable_bins").itertuples():
        inside = rows_in(train, row.condition)
        assert row.share_Self == pytest.approx(np.average(inside["job"] == "Self", weights=inside["w"]))


def test_a_long_table_of_bins_is_drawn_in_part_and_given_whole(run, monkeypatch):
    monkeypatch.setattr("riskrules.report.sections.variables._MOST_BINS_DRAWN", 1)
    monkeypatch.setattr("riskrules.evaluate.variable_scan.MOST_LEFT_OUT_CELLS", 10)
    frame = pl.from_pandas(book(600)[["y", "debt", "late", "noise", "age", "income"]])
    features = {"protected": ["age"], "exclude": ["income"]}
    result = run(frame, features=features, scorecard={"enabled": False}, split={"test": 0})
    assert set(result.table("variable_bins")["column"]) == {"debt", "late", "noise"}
    assert "Shown are 1 of 3 inputs" in (result.folder / "report.html").read_text()
    assert "test_psi" not in result.table("variables").columns
    implausible = dict(result.table("variables").select("column", "implausible").rows())
    assert (implausible["age"], implausible["income"]) == (3, None)


def test_special_codes_and_words_are_neither_in_the_range_nor_implausible(run):
    frame = loans(600).select("y", "debt")
    position = pl.int_range(600)
    score = pl.when(position % 10 == 0).then(pl.lit("NoHit")).when(position % 10 == 1).then(pl.lit("-9"))
    frame = frame.with_columns(score=score.otherwise((position % 50 + 500).cast(pl.String)))
    frame = frame.with_columns(unused=pl.col("score"))
    result = run(frame, features={"special": [-9, "NoHit"], "exclude": ["unused"]}, scorecard={"enabled": False})
    coded = result.table("variables").filter(pl.col("column").is_in(["score", "unused"]))
    assert coded.select("lowest", "highest", "implausible").rows() == [(500, 550, 0)] * 2
    assert result.table("variable_bins")["condition"].str.contains("NoHit").sum() == 1


def test_noise_seldom_has_a_direction_and_a_turn_has_none():
    rng = np.random.default_rng(0)
    precision = np.ones(10)
    found = [trend_of(rng.normal(size=10), precision, level=0.05) for _ in range(1000)]
    assert 925 < found.count("neither") < 975
    assert trend_of(np.arange(10.0), precision, level=0.05) == "rising"
    assert trend_of(np.array([9.0, 6, 3, 0, 0, 3, 6, 9, 12, 15]), precision, level=0.05) == "neither"


def test_no_mean_of_a_few_loans_follows_from_the_other_means(run):
    frame = loans(600).select("late", "job", y="debt")
    frame = frame.with_columns(late=pl.when(pl.int_range(pl.len()) > 0).then("late"))
    result = run(frame, target={"column": "y", "kind": "amount"}, split={"test": 0})
    hidden = result.table("variable_bins").filter(pl.col("column") == "late", pl.col("mean").is_null())
    assert hidden["n"].min() == 1 and hidden["n"].sum() >= 10
