"""A new kind of model needs its own class and nothing else."""

import ast
import inspect
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from support import alerts, finding, in_duckdb, loans, opened_loans

import riskrules
from riskrules.core.samples import TRAIN
from riskrules.evaluate.evaluation import evaluate
from riskrules.evaluate.performance import sample_metrics
from riskrules.evaluate.rates import rates_by_rule
from riskrules.evaluate.references import with_references
from riskrules.model.base import KINDS, BaseModel
from riskrules.model.condition import Condition
from riskrules.model.decisions import Cutoffs
from riskrules.model.metadata import Metadata
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.scaling import Scaling
from riskrules.model.schema import Category, Column
from riskrules.model.segments import Segments
from riskrules.model.spec import Field, InputSpec, Target
from riskrules.model.steps import AddPoints, DecideByScore, ScoreToPd


@dataclass(frozen=True)
class Penalties(BaseModel):
    """Everyone starts with 574 points, and each condition that holds costs some."""

    type_name: ClassVar[str] = "penalties"

    conditions: tuple[Condition, ...]
    costs: tuple[int, ...]
    band_rows: tuple[int, ...]

    @cached_property
    def tables(self):
        rules = [Rule(title="Start", conditions=(), values={"points": 574})]
        for condition, cost in zip(self.conditions, self.costs, strict=True):
            rules.append(Rule(title=f"Penalty {len(rules)}", conditions=(condition,), values={"points": -cost}))
        table = RuleTable(
            name="Penalties", hit_policy="sum", columns=self.column, output_types={"points": int}, rules=tuple(rules)
        )
        return (table,)

    @property
    def steps(self):
        return (
            AddPoints(points=("points",)),
            ScoreToPd(scaling=Scaling()),
            DecideByScore(cutoffs=Cutoffs(decline_below=520, refer_below=540)),
        )

    @property
    def segments(self):
        return Segments.bands("score", edges=(520, 550), training_rows=self.band_rows)


def by_hand(frame):
    """The model's outputs, worked out with none of the product's code."""
    hits = [pl.col("debt") > 50, pl.col("late") > 0, pl.col("job") == "Self", pl.col("months").is_null()]
    score = 574 - sum(cost * hit.cast(pl.Int64) for cost, hit in zip((40, 24, 23, 26), hits, strict=True))
    decision = pl.when(score < 520).then(pl.lit("decline")).when(score < 540).then(pl.lit("refer"))
    return frame.select(
        score=score,
        pd=1 / (1 + 50 * 2 ** ((score - 600) / 20)),
        decision=decision.otherwise(pl.lit("approve")),
        points=score,
    )


def band_rows(frame):
    score = by_hand(frame)["score"]
    return (score <= 520).sum(), score.is_between(521, 550).sum(), (score > 550).sum()


@pytest.fixture(scope="module")
def toy():
    jobs = tuple(Category(job, (job,)) for job in ("Office", "Other", "Sales", "Self"))
    return Penalties(
        metadata=Metadata(spec=InputSpec(target=Target("y", bad=("1",), good=("0",), storage="integer"))),
        columns=(
            Column("debt", "number", "float"),
            Column("late", "number", "integer"),
            Column("job", "category", "text", categories=jobs),
            Column("months", "number", "float"),
        ),
        conditions=(
            Condition("debt", rest=True, low=50.0),
            Condition("late", rest=True, low=0.0),
            Condition("job", listed=(3,)),
            Condition("months", missing=True),
        ),
        costs=(40, 24, 23, 26),
        band_rows=band_rows(loans(8000)),
    )


def assert_same(found, expected):
    assert found.columns == expected.columns
    assert found.drop("pd").rows() == expected.drop("pd").rows()
    assert found["pd"].to_list() == pytest.approx(expected["pd"].to_list(), rel=1e-9)


def test_the_kind_is_under_sixty_lines():
    assert len(inspect.getsourcelines(Penalties)[0]) < 60


def test_it_is_scored_saved_and_shown(toy, cli):
    frame = loans(2000, seed=1)
    model = riskrules.Model(toy)
    assert_same(model.score(frame), by_hand(frame))

    model.save("toy.json")
    frame.write_csv("new.csv")
    assert riskrules.load("toy.json").content == toy
    cli("score", "toy.json", "new.csv", "--out", "scores.csv")
    assert_same(pl.read_csv("scores.csv"), by_hand(frame))
    assert [rule["points"] for rule in model.rules] == [574, -40, -24, -23, -26]
    assert "debt > 50" in str(model)
    assert "debt &gt; 50" in model._repr_html_()


def test_it_is_evaluated(toy):
    frame = loans(8000)
    with opened_loans(frame, split={"test": 0}) as book:
        evaluation = evaluate(toy, book)
    assert tuple(evaluation.by_segment(TRAIN).n) == band_rows(frame)
    assert sample_metrics(evaluation, TRAIN)["auc"] == pytest.approx(roc_auc_score(frame["y"], by_hand(frame)["pd"]))
    by_rule = rates_by_rule(evaluation, toy.tables[0])
    indebted = frame.filter(pl.col("debt") > 50)
    assert by_rule.select("train_n", "train_bad").rows()[:2] == [
        (len(frame), frame["y"].sum()),
        (len(indebted), indebted["y"].sum()),
    ]


def test_it_is_monitored(toy):
    with opened_loans(loans(8000)) as book:
        model = riskrules.Model(with_references(evaluate(toy, book), book))
    same = loans(4000, seed=2)
    quiet = riskrules.monitor(model, same, window_months=0)
    assert tuple(quiet.table("drift")["rows"]) == band_rows(same)
    others = ("fairness", "approval_rate", "psi_inputs")
    assert {item["status"] for item in quiet.findings if item["check"] not in others} == {"pass"}
    assert finding(quiet, "psi_inputs")["status"] == "not_assessed"  # the toy stores no distribution of an input
    assert not alerts(quiet)

    worse = riskrules.monitor(model, loans(4000, seed=3, shift=15, odds=2))
    assert finding(worse, "psi_rules")["status"] == "act"
    assert finding(worse, "actual_vs_expected")["status"] == "act"


def test_its_sql_runs_and_is_verified(toy, tmp_path):
    frame = loans(2000, seed=4)
    model = riskrules.Model(toy)
    assert_same(in_duckdb(model.export("sql"), frame), by_hand(frame))
    assert in_duckdb(model.export("sql", form="selftest"), frame).is_empty()

    with closing(sqlite3.connect(tmp_path / "loans.db")) as connection:
        frame.to_pandas().to_sql("applications", connection, index=False)
    assert riskrules.verify(model, f"sqlite:///{tmp_path / 'loans.db'}").rows == 2000


def test_it_is_compared(toy):
    frame = loans(2000, seed=5)
    milder = replace(toy, costs=(10, 24, 23, 26))
    result = riskrules.diff(riskrules.Model(toy), riskrules.Model(milder), frame)
    assert result.table("changes").rows() == [("changed", "debt > 50", "points -40", "points -10")]
    milder_score = by_hand(frame)["score"].to_numpy() + 30 * (frame["debt"] > 50).to_numpy()
    milder_decision = np.select([milder_score < 520, milder_score < 540], ["decline", "refer"], "approve")
    assert result.summary["flips"] == (by_hand(frame)["decision"].to_numpy() != milder_decision).sum()


@dataclass(frozen=True)
class KnockOut(Penalties):
    """It only decides, and has no PD."""

    type_name: ClassVar[str] = "knock-out"

    @cached_property
    def tables(self):
        rules = (
            Rule(title="Debt", conditions=self.conditions[:1], values={"rule_id": 1, "decision": "decline"}),
            Rule(title="Else", conditions=(), values={"rule_id": 2, "decision": "approve"}),
        )
        types = {"rule_id": int, "decision": str}
        table = RuleTable(
            name="Rules", hit_policy="first", columns=self.column, output_types=types, rules=rules, id_output="rule_id"
        )
        return (table,)

    @property
    def steps(self):
        return ()

    @property
    def segments(self):
        return Segments.rules("rule_id", training_rows=self.band_rows)


def test_a_kind_without_a_pd_is_counted_but_not_calibrated(toy, tmp_path):
    dated = replace(toy.spec, date="day", fields=(Field("day", "date"),))
    model = KnockOut(Metadata(spec=dated), toy.columns, toy.conditions, costs=(), band_rows=(200, 800))
    riskrules.Model(model).save(tmp_path / "model.json")
    frame = loans(2000).with_columns(day=pl.date(2024, 1, 1))
    with opened_loans(frame, split={"test": 0}) as book:
        assert sample_metrics(evaluate(model, book), TRAIN)["bad"] == frame["y"].sum()

    result = riskrules.monitor(tmp_path / "model.json", frame, out=tmp_path / "out")
    assert result.table("drift")["rows"][0] == (frame["debt"] > 50).sum()
    assert result.table("drift_periods")["bad"].to_list() == [frame["y"].sum()]
    assert finding(result, "actual_vs_expected")["message"] == "Not assessed: the model gives no PD."


def test_a_file_of_an_unknown_kind_says_so(toy, tmp_path, monkeypatch):
    riskrules.Model(toy).save(tmp_path / "model.json")
    monkeypatch.delitem(KINDS, "penalties")
    with pytest.raises(riskrules.InputError, match="'penalties', that this release lacks"):
        riskrules.load(tmp_path / "model.json")


def test_only_the_drawing_of_a_model_asks_for_its_kind():
    package = Path(riskrules.__file__).parent
    tests = {"isinstance", "issubclass"}
    kinds = {"TreeModel", "Scorecard", "Flags", "Strategy", "Ensemble", "type_name"}
    asking = set()
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_test = isinstance(node, ast.Compare | ast.Match) or getattr(getattr(node, "func", 0), "id", "") in tests
            if is_test and kinds & {getattr(part, "id", getattr(part, "attr", "")) for part in ast.walk(node)}:
                asking.add(path.relative_to(package).as_posix())
    assert {name for name in asking if not name.startswith("model/")} == {
        "report/views.py",
        "report/paper/model_blocks.py",
    }
