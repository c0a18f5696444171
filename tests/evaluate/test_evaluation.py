"""The one evaluation, for every kind of model, against counting the scored rows."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score
from support import loans, opened_loans

import riskrules
from riskrules.config.schema import Thresholds
from riskrules.core.samples import OOT, TEST, TRAIN, Roles
from riskrules.evaluate import decisions, fairness, performance
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.evaluation import count_loans, evaluate
from riskrules.evaluate.groups import Groups
from riskrules.evaluate.scopes import ALL_ROWS
from riskrules.evaluate.swaps import swap_sets
from riskrules.model.schema import encode

SETTINGS = {
    "data": {"weight": "w"},
    "split": {"column": "sample"},
    "policy": [{"name": "Debt", "when": "debt > 55"}],
}


def weighted(rows, seed):
    rng = np.random.default_rng(seed)
    return loans(rows, seed).with_columns(
        w=rng.uniform(0.5, 3, rows), sample=rng.choice(["train", "test", "oot"], rows), sex=rng.choice(["F", "M"], rows)
    )


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    config = SETTINGS | {
        "target": {"column": "y"},
        "decisions": {"refer_above": 0.12, "decline_above": 0.25},
        "challengers": {"save": True, "forest": {"trees": 5}, "boosting": {"rounds": 0}},
        "report": {"bootstraps": 0},
    }
    result = riskrules.run(config, tmp_path_factory.mktemp("run") / "out", data=weighted(6000, seed=0))
    forest = riskrules.load(result.folder / "forest.json")
    return {"tree": result.model, "scorecard": result.scorecard, "forest": forest}


def evaluated(model):
    """On loans that the model has never seen, and the same loans with their scores."""
    frame = weighted(3000, seed=1)
    groups = Groups.of(frame["sex"], is_protected=True, latest_year=None)
    with opened_loans(frame, **SETTINGS) as book:
        evaluation = evaluate(model.content, book, [groups])
    return evaluation, frame.hstack(model.score(frame)), groups, book.config


@pytest.mark.parametrize("name", ["tree", "scorecard", "forest"])
def test_the_metrics_are_scikit_learns(models, name):
    evaluation, scored, _, _ = evaluated(models[name])
    metrics = performance.metrics_by_sample(evaluation)
    assert metrics["sample"].to_list() == ["train", "test", "oot"]
    for row in metrics.to_dicts():
        own = scored.filter(sample=row["sample"])
        assert (row["n"], row["bad"]) == (len(own), own["y"].sum())
        assert row["auc"] == pytest.approx(roc_auc_score(own["y"], own["pd"], sample_weight=own["w"]))
        assert row["brier"] == pytest.approx(brier_score_loss(own["y"], own["pd"], sample_weight=own["w"]))


@pytest.mark.parametrize("name", ["tree", "scorecard"])
def test_decisions_fairness_and_swaps_are_those_of_the_rows(models, name):
    evaluation, scored, groups, config = evaluated(models[name])
    for row in decisions.outcomes_by_decision(evaluation, profit=None).to_dicts():
        own = scored.filter(sample=row["sample"], decision=row["decision"])
        assert (row["n"], row["rate"]) == (len(own), pytest.approx(np.average(own["y"], weights=own["w"])))

    by_group = fairness.GroupOutcomes(evaluation, groups, ALL_ROWS, Thresholds()).frame()
    assert by_group["group"].to_list() == ["F", "M"]
    for row in by_group.to_dicts():
        own = scored.filter(sex=row["group"])
        assert row["approval_rate"] == pytest.approx(np.average(own["decision"] == "approve", weights=own["w"]))
        assert row["mean_pd"] == pytest.approx(np.average(own["pd"], weights=own["w"]))

    test = scored.filter(sample="test")
    swaps = swap_sets(evaluation, config.policy)
    by_cell = dict(swaps["decisions"].select("cell", "n").rows())
    assert by_cell["swap_in"] == len(test.filter(pl.col("debt") > 55, decision="approve"))
    assert by_cell["both_approve"] == len(test.filter(pl.col("debt") <= 55, decision="approve"))
    shares = dict(swaps["equal_approval"].select("cell", "share").rows())
    assert shares["swap_in"] == pytest.approx(shares["swap_out"])

    last = decisions.trade_off(evaluation, TEST, profit=None).row(-1, named=True)
    assert (last["share"], last["n"]) == (pytest.approx(1), len(test))


@pytest.mark.parametrize("name", ["tree", "scorecard"])
@pytest.mark.parametrize("seed", range(3))
def test_evaluations_of_parts_add_up_to_that_of_the_whole(models, name, seed):
    model = models[name].content
    frame = weighted(2000, seed)
    rng = np.random.default_rng(seed)
    status = rng.choice([TRAIN, TEST, OOT], len(frame)).astype(np.uint8)
    roles = Roles(y=frame["y"].to_numpy() * 1.0, row_status=status, draw=np.zeros(2000), weight=frame["w"].to_numpy())

    def counted(rows):
        values = encode(model.columns, frame[rows])
        return count_loans(model, values=values, roles=roles.take(rows), by_rule=True, by_input_bin=True)

    first, second, third = np.split(rng.permutation(len(frame)), [1, rng.integers(2, len(frame))])
    parts = counted(first) + counted(second) + counted(third)
    whole = counted(np.arange(len(frame)))
    for sample in (TRAIN, TEST, OOT):
        assert parts.by_segment(sample).n.tolist() == whole.by_segment(sample).n.tolist()
        assert parts.segment_pds(sample) == pytest.approx(whole.segment_pds(sample), nan_ok=True)
        assert performance.sample_metrics(parts, sample) == pytest.approx(performance.sample_metrics(whole, sample))
    for column, cube in whole.by_input_bin.items():
        assert parts.by_input_bin[column].by("bin", 20).n.tolist() == cube.by("bin", 20).n.tolist()


@pytest.mark.parametrize(
    ("months", "first", "last"), [(24, "2020-01", "2021-12"), (25, "2020-Q1", "2022-Q1"), (73, "2020", "2026")]
)
def test_periods_are_the_finest_that_stay_readable(months, first, last):
    month = 2020 * 12 + np.arange(months)
    roles = Roles(y=np.zeros(months), row_status=np.zeros(months, np.uint8), draw=np.zeros(months))
    cube = Cube.of({"month": month}, roles)
    names, period = cube.periods()
    assert (names[0], names[-1]) == (first, last)
    assert cube.grouped(period, len(names)).n.sum() == months
