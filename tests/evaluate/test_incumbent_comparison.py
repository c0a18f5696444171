"""The new models beside the incumbent, against figures worked out from their scores."""

import numpy as np
import polars as pl
import pytest
from rated import GRADES, delong, rated_book, status_of
from support import loans, opened_loans

import riskrules

# One worker makes the runs that these tests read.
pytestmark = pytest.mark.xdist_group("incumbent")

ROWS = 6000
_POSITION = pl.int_range(ROWS)
BOOK = (
    rated_book(ROWS)
    .with_columns(part=pl.when(_POSITION % 3 == 0).then(pl.lit("test")).otherwise(pl.lit("train")))
    .with_columns(grade=pl.when(_POSITION % 20 > 0).then("grade"))
    .drop("pd", "sex")
)
CONFIG = {
    "target": {"column": "y"},
    "split": {"column": "part"},
    "features": {"exclude": ["score"]},
    "decisions": {"target_approval_rate": 0.7},
    "tree": {"max_leaves": 6},
}


def scored(model, part, frame=BOOK):
    """The rated loans of one sample, with the model's outputs."""
    rows = frame.filter(pl.col("part") == part).drop_nulls("grade")
    rank = pl.col("grade").replace_strict(GRADES, range(len(GRADES)))
    return rows.drop("score").hstack(model.score(rows)).with_columns(rank=rank)


def assert_swaps(table, y, *, today, new):
    shares = np.array([today * new, (1 - today) * new, today * (1 - new), (1 - today) * (1 - new)])
    assert table["cell"].to_list() == ["both_approve", "swap_in", "swap_out", "both_decline"]
    assert table["n"].to_numpy() == pytest.approx(shares.sum(axis=1), abs=0.51)
    assert table["rate"].to_numpy() == pytest.approx(shares @ y / shares.sum(axis=1))


def matching(risks, training_risks, rate):
    """The share of each loan that is approved, if that rate of the training rows is, and ties are drawn by lot."""
    margin = np.sort(training_risks)[int(rate * len(training_risks))]
    share = (rate - np.mean(training_risks < margin)) / np.mean(training_risks == margin)
    return (risks < margin) + share * (risks == margin)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    config = CONFIG | {"incumbent": {"column": "grade"}}
    return riskrules.run(config, tmp_path_factory.mktemp("incumbent") / "run", data=BOOK, quick=True)


def test_the_lead_has_delongs_paired_interval(result):
    table = result.table("incumbent_comparison")
    for name, model in (("tree", result.model), ("scorecard", result.scorecard)):
        rows = scored(model, "test")
        aucs, covariance = delong(rows["y"], rows["pd"], rows["rank"])
        error = np.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1])
        gap = aucs[0] - aucs[1]
        found = table.filter(model=name).select("n", "auc", "incumbent_auc", "gap_low", "gap_high").row(0)
        assert found == pytest.approx((len(rows), *aucs, gap - 1.96 * error, gap + 1.96 * error), abs=1e-12)
    assert result.metrics["incumbent"]["auc"] == pytest.approx(aucs[1])
    assert result.metrics["test"]["n"] == ROWS / 3
    assert status_of(result, "against_incumbent", "tree") == "review"
    assert status_of(result, "ranking") == "pass"
    lead = result.table("incumbent_comparison").filter(model="tree", sample=result.summary["key_figures"]["sample"])
    ginis = f"{2 * lead['auc'].item() - 1:.2f}, and the incumbent at {2 * lead['incumbent_auc'].item() - 1:.2f}"
    assert ginis in " ".join(result.text().split())


def test_the_matrix_counts_the_held_out_loans(result):
    cells = scored(result.model, "test").group_by("grade", "rule_id").agg(pl.len(), pl.sum("y"))
    expected = cells.sort("grade", "rule_id").rows()
    assert result.table("incumbent_matrix").select("band", "rule_id", "n", "bad").rows() == expected
    grid = result.table("incumbent_grid")
    for grade, rule, n, bad in expected:
        assert grid.filter(band=grade).select(f"rule_{rule}_n", f"rule_{rule}_rate").row(0) == pytest.approx(
            (n, bad / n)
        )


def test_the_grade_at_the_margin_is_approved_in_part(result):
    training = scored(result.model, "train")
    rows = scored(result.model, "test")
    today = matching(rows["rank"].to_numpy(), training["rank"].to_numpy(), (training["decision"] == "approve").mean())
    assert ((today > 0) & (today < 1)).any()
    new = (rows["decision"] == "approve").to_numpy() * 1.0
    assert_swaps(result.table("incumbent_swap_set"), rows["y"].to_numpy(), today=today, new=new)


def test_it_changes_no_model_and_is_not_stored(result, tmp_path):
    excluding = CONFIG | {"features": {"exclude": ["score", "grade"]}}
    without = riskrules.run(excluding, tmp_path / "run", data=BOOK, quick=True).summary["outputs"]
    outputs = result.summary["outputs"]
    assert set(outputs) == set(without)
    assert {name for name in outputs if outputs[name] != without[name]} == {"report.html", "report.xlsx"}


def test_it_does_not_hide_repeated_rows():
    once = loans(1500)
    twice = pl.concat([once, once]).with_columns(old=np.random.default_rng(0).random(3000))
    with opened_loans(twice, features={"exclude": ["old"]}) as excluding:
        assert excluding.repeats
    with opened_loans(twice, incumbent={"column": "old"}) as naming:
        assert naming.repeats == excluding.repeats


def test_todays_cutoff_and_a_strategy(tmp_path):
    # This incumbent is poor: a part of its grades are shuffled.
    frame = BOOK.with_columns(grade=pl.when(_POSITION % 5 < 3).then(pl.col("grade").shuffle(0)).otherwise("grade"))
    config = CONFIG | {
        "incumbent": {"column": "grade", "cutoff": "d"},
        "scorecard": False,
        "policy": [{"name": "Debt", "when": "dti > 57"}],
        "strategy": ["policy", "tree"],
    }
    result = riskrules.run(config, tmp_path / "run", data=frame, quick=True)
    assert status_of(result, "against_incumbent", "tree") == "pass"

    training = scored(result.model, "train", frame)
    rows = scored(result.model, "test", frame)
    y = rows["y"].to_numpy()
    today = (rows["rank"] <= 3).to_numpy() * 1.0
    new = matching(rows["pd"].to_numpy(), training["pd"].to_numpy(), (training["rank"] <= 3).mean())
    assert_swaps(result.table("incumbent_swap_set").filter(comparison="equal_approval"), y, today=today, new=new)
    by_strategy = (scored(result.strategy, "test", frame)["decision"] == "approve").to_numpy() * 1.0
    assert_swaps(result.table("strategy_incumbent_swap_set"), y, today=today, new=by_strategy)
    matrix = result.table("strategy_incumbent_matrix")
    assert matrix.filter(pl.col("segment").str.contains("Debt"))["n"].sum() == (rows["dti"] > 57).sum()
