"""Spark in local mode must give the same rules and counts as one machine."""

import numpy as np
import polars as pl
import pytest
from support import finding, loans

import riskrules

pytestmark = pytest.mark.xdist_group("spark")


@pytest.fixture(autouse=True)
def nothing_stays_cached(spark):
    before = set(spark.sparkContext._jsc.getPersistentRDDs())
    yield
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= before


def test_the_same_rules_and_counts_whatever_the_partitioning(spark, run, tmp_path):
    rng = np.random.default_rng(0)
    frame = loans(12_000).with_columns(
        part=rng.choice(["train", "train", "test"], 12_000),
        w=rng.uniform(0.5, 2, 12_000),
        sex=rng.choice(["F", "M"], 12_000),
        opened=pl.date(2011, 12 - pl.col("late"), 28),
    )
    frame = pl.concat([frame, frame[:3000]])
    config = {
        "derive": {"trouble": "date_diff('month', opened, '2011-12-01') / 2 + (job = 'Self')"},
        "target": {"bad_when": "y > 0"},
        "split": {"column": "part"},
        "decisions": {"decline_above": 0.2},
        "policy": [{"name": "a", "when": "debt > 55"}],
        "data": {"weight": "w"},
    }
    side = {"challengers": {"forest": {"trees": 5}}, "report": {"bootstraps": 2}, "flags": False}
    strategy = {"knockouts": {"max_rules": 2}, "strategy": ["policy", "knockouts", "flags"]}
    local = run(frame, config | strategy)
    assert "opened" in local.model.inputs
    frame.sort("debt").write_parquet(tmp_path / "loans.parquet")
    from_file = config | {"engine": "spark", "data": {"path": str(tmp_path / "loans.parquet"), "weight": "w"}}
    with_strategy = run(None, from_file | strategy)
    assert with_strategy.strategy.content == local.strategy.content
    assert list(with_strategy.table("strategy_waterfall")["n"]) == list(local.table("strategy_waterfall")["n"])
    assert with_strategy.flags.content == local.flags.content
    from_frame = run(spark.createDataFrame(frame.to_arrow()).repartition(3), config | side, quick=False)
    # A strategy adds its policy tests to what every model stores.
    for result, expected in ((from_frame, run(frame, config)), (with_strategy, local)):
        assert result.model.content == expected.model.content
        assert result.scorecard.content == expected.scorecard.content
        counts = ["rule", "pd", "train_n", "train_bad", "test_n", "test_bad"]
        assert pl.read_csv(result.folder / "rules.csv")[counts].equals(pl.read_csv(local.folder / "rules.csv")[counts])
        assert (
            result.summary["policy"][0]["hits"] == local.summary["policy"][0]["hits"]
            and finding(result, "fairness")["status"] == "pass"
        )
        assert result.summary["importance"]["debt"]["permutation"] == pytest.approx(
            local.summary["importance"]["debt"]["permutation"], abs=0.02
        )
    rows = spark.createDataFrame(frame[:500].to_arrow())
    for model in (local.model, local.scorecard, local.strategy):
        scores = model.score(rows, keep=["noise"])
        assert "Python" not in scores._jdf.queryExecution().executedPlan().toString()
        expected = model.score(frame[:500], keep=["noise"])
        assert scores.columns == expected.columns
        assert [list(row) for row in scores.collect()] == [
            [pytest.approx(x) if isinstance(x, float) else x for x in row] for row in expected.rows()
        ]


def test_cuts_by_hand_give_the_models_that_one_machine_does(spark):
    frame = loans(3000).select("debt", "late", "y")
    config = {
        "target": {"column": "y"},
        "features": {"include": ["debt", "late"]},
        "tree": {"max_depth": 1},
        "prune": {"method": "none"},
        "hand_tree": [{"node": "root", "split": "late", "at": 0}, {"node": "1", "split": "debt", "at": 50.05}],
        "scorecard": {"bins": {"debt": [49.95]}},
    }
    scattered = spark.createDataFrame(frame.to_arrow()).repartition(2)
    for model in ("tree", "scorecard"):
        assert (
            riskrules.fit(scattered, config, model=model).content == riskrules.fit(frame, config, model=model).content
        )


def test_what_spark_mode_does_not_do_is_refused_plainly(spark, run, tmp_path):
    rows = spark.createDataFrame(loans(500).to_arrow())
    loans(500).write_csv(tmp_path / "loans.csv")
    with pytest.raises(riskrules.InputError, match="use engine local"):
        run(rows, tree={"algorithm": "guided"})
    with pytest.raises(riskrules.InputError, match="spark reads Parquet"):
        run(None, engine="spark", data={"path": str(tmp_path / "loans.csv")})
    with pytest.raises(riskrules.InputError, match="^data.weight: column 'noise'"):
        run(rows, data={"weight": "noise"})
    with pytest.raises(riskrules.InputError, match=r"^Spark failed: [^\n]*DIVIDE_BY_ZERO[^\n]*$"):
        run(spark.range(4).selectExpr("id % 2 AS y", "1 / id AS ratio"))


def test_a_folder_gives_the_files_and_the_days_that_one_machine_reads(spark, tmp_path):
    midnights = pl.datetime(2011, 1 + pl.int_range(pl.len()) % 12, 1, time_zone="Asia/Shanghai")
    frame = loans(900).with_columns(day=midnights)
    (tmp_path / "late").mkdir()
    for name, part in zip(["a.parquet", "b.parquet", "late/c.parquet"], frame.iter_slices(300), strict=True):
        part.write_parquet(tmp_path / name)
    frame.write_parquet(tmp_path / "b.parquet.bak")
    config = {
        "data": {"path": str(tmp_path), "date": "day"},
        "target": {"column": "y"},
        "split": {"out_of_time_from": "2011-07-01"},
    }
    assert riskrules.split(config | {"engine": "spark"}).equals(riskrules.split(config))

    frame.drop("noise").write_parquet(tmp_path / "a.parquet")
    with pytest.raises(riskrules.InputError, match="differ in the columns 'noise'"):
        riskrules.split(config | {"engine": "spark"})
