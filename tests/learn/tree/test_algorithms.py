"""ID3, C4.5, guided and oblique trees, the challengers, and the scikit-learn estimators."""

import re
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import EXACT, in_duckdb, loans, need, program, same_partition, tiny, tiny_config

import riskrules
from riskrules.learn.tree import guided
from riskrules.sklearn import RuleTreeClassifier, RuleTreeRegressor

WEKA = Path("/usr/share/doc/weka/examples")
GAINS = {
    "watermelon-2": [0.108, 0.143, 0.141, 0.381, 0.289, 0.006],
    "watermelon-2a": [0.252, 0.171, 0.145, 0.424, 0.289, 0.006],
    "loan-15": [0.083, 0.324, 0.420, 0.363],
}


def textbook(public, name):
    frame = pl.read_csv(public(f"textbook/{name}.csv"), null_values=["-", ""])
    return frame.drop(frame.columns[0]).rename({frame.columns[-1]: "y"})


def grown(frame, **tree):
    return riskrules.fit(frame, tiny_config(frame, EXACT | tree, target={"kind": "class"}))


@pytest.mark.parametrize("name", GAINS)
def test_the_textbook_gains(public, name):
    frame, algorithm = textbook(public, name), "c45" if name.endswith("a") else "id3"
    gains = [
        grown(frame.select(column, "y"), algorithm=algorithm).content.tree.nodes[0].gain
        for column in frame.columns[:-1]
    ]
    assert gains == pytest.approx(GAINS[name], abs=6e-4)


def test_the_textbook_cuts(public):
    frame = textbook(public, "watermelon-3")
    for column, gain, cut in (("密度", 0.262, 0.381), ("含糖率", 0.349, 0.126)):
        model = grown(frame.select(column, "y"), max_depth=1)
        assert model.content.tree.nodes[0].gain == pytest.approx(gain, abs=6e-4)
        assert same_partition(model.score(frame)["rule_id"], frame[column] <= cut)


def split_columns(model):
    tree = model.content.tree
    return [tree.condition(node.children[0]).column for node in tree.nodes if node.children]


def test_id3_grows_the_textbook_trees(public):
    model = grown(textbook(public, "loan-15"), algorithm="id3")
    assert split_columns(model) == ["有自己的房子", "有工作"] and len(model.rules) == 3
    assert split_columns(grown(textbook(public, "watermelon-2"), algorithm="id3"))[0] == "纹理"
    assert len(grown(textbook(public, "loan-15"), algorithm="id3", min_gain=0.43).rules) == 1


def test_id3_refuses_numbers_and_names_the_alternatives():
    with pytest.raises(riskrules.InputError, match="'x'.*c45 or cart"):
        tiny({"x": [1, 2], "y": [0, 1]}, tree={"algorithm": "id3"})


def weka_table(name):
    need(WEKA.is_dir(), "Weka is not installed")
    data, meta = arff.loadarff(WEKA / f"{name}.arff")
    columns = {
        n: data[n] if kind == "numeric" else [None if x == b"?" else x.decode().strip("'") for x in data[n]]
        for n, kind in zip(meta.names(), meta.types(), strict=True)
    }
    return pl.DataFrame(columns).rename({meta.names()[-1]: "y"})


def j48_leaves(name, frame):
    """Each row's leaf in the tree that Weka prints, for rows without blanks on their path."""
    command = [
        program("java"),
        "-cp",
        "/usr/share/java/weka.jar",
        "weka.classifiers.trees.J48",
        "-no-cv",
        "-t",
        WEKA / f"{name}.arff",
    ]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    path, leaves = [], []
    for bars, column, sign, value, leaf in re.findall(
        r"^((?:\|   )*)([\w-]+) (<=|>|=) ([\w.]+)(: .*)?$", printed, re.MULTILINE
    ):
        test = {"=": pl.col(column).__eq__, "<=": pl.col(column).__le__, ">": pl.col(column).__gt__}[sign](
            value if sign == "=" else float(value)
        )
        path[len(bars) // 4 :] = [test]
        leaves += [pl.when(*path).then(len(leaves))] if leaf else []
    return frame.select(pl.coalesce(leaves)).to_series()


@pytest.mark.parametrize(("name", "leaves", "right"), [("weather.numeric", 5, 14), ("iris", 5, 147), ("vote", 6, 423)])
def test_c45_gives_wekas_partitions(name, leaves, right):
    frame = weka_table(name)
    config = tiny_config(
        frame,
        EXACT | {"algorithm": "c45", "min_samples_leaf": 2},
        target={"kind": "class"},
        prune={"method": "pessimistic"},
    )
    config["features"]["allow_protected"] = config["features"]["include"]
    model = riskrules.fit(frame, config)
    ours, theirs = model.score(frame), j48_leaves(name, frame)
    assert len(model.rules) == leaves
    assert same_partition(ours["rule_id"].filter(theirs.is_not_null()), theirs.drop_nulls())
    assert (ours["prediction"] == frame["y"]).sum() == pytest.approx(right, abs=2 * (name == "vote"))


def test_oblique_beats_a_larger_cart_on_a_diagonal():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 100, 8000), rng.normal(5, 2, 8000)
    frame = pl.DataFrame(
        {"a": a, "noise": rng.random(8000), "b": b, "y": (a - 13 * b + rng.normal(0, 4, 8000) > -15) * 1}
    )
    train, test = frame[:5000], frame[5000:]

    def auc(**tree):
        model = riskrules.fit(
            train, {"target": {"column": "y"}, "features": {"include": ["a", "noise", "b"]}, "tree": tree}
        )
        return roc_auc_score(test["y"], model.score(test)["pd"])

    assert auc(algorithm="oblique", max_leaves=4) > auc(max_leaves=16)


def test_no_teacher_sees_the_fold_that_judges_its_tree(monkeypatch):
    taught, fit_boosting = [], guided.fit_boosting
    monkeypatch.setattr(
        guided, "fit_boosting", lambda rows, *more: taught.append(rows.block.place) or fit_boosting(rows, *more)
    )
    riskrules.fit(loans(1000), {"target": {"column": "y"}, "tree": {"algorithm": "guided"}})
    unseen = {tuple({0, 1, 2, 3, 4} - set((places * 5).astype(int).tolist())) for places in taught}
    assert unseen == {(), (0,), (1,), (2,), (3,), (4,)}


CASES = [(a, "default") for a in ("cart", "guided", "id3", "c45", "oblique")] + [
    (a, "class") for a in ("cart", "id3", "c45", "oblique")
]


@pytest.mark.parametrize(("algorithm", "kind"), [*CASES, ("cart", "amount"), ("oblique", "amount")])
@given(seed=st.integers(0, 10**6), method=st.sampled_from(["none", "reduced_error"]))
@settings(max_examples=4)
def test_model_rules_and_executed_sql_agree(algorithm, kind, seed, method):
    outcome = {
        "default": "y",
        "class": pl.col("y") + (pl.col("late") > 1),
        "amount": pl.col("y") * 3 + pl.col("debt") / 10 + pl.col("noise"),
    }[kind]
    frame = loans(900, seed, odds=5).with_columns(y=outcome).with_columns(pl.col("late").replace(2, -999))
    columns = {"late": {"special": [-999]}}
    if algorithm == "id3":
        frame, columns = (
            frame.select(
                "job", "y", debt=(pl.col("debt") // 10).cast(pl.String), months=(pl.col("months") // 80).cast(pl.String)
            ),
            {},
        )
        columns = {name: {"type": "category"} for name in ("debt", "months")}
    config = tiny_config(
        frame,
        {"algorithm": algorithm, "min_samples_leaf": 15},
        columns,
        {"kind": kind},
        prune={"method": method, "folds": 2},
    )
    model = riskrules.fit(frame, config)
    assert model.score(frame)["rule_id"].value_counts().sort("rule_id")["count"].to_list() == [
        r["train_n"] for r in model.rules
    ]
    assert min(rule["train_n"] for rule in model.rules) >= 15
    rng = np.random.default_rng(seed)
    odd = {
        name: [None, "new"] if kind == pl.String else [None, float("nan"), float("inf"), -999.0, 50.0]
        for name, kind in frame.schema.items()
    }
    rows = pl.DataFrame(
        [
            pl.Series(name, [*frame[name], *odd[name] * 40], strict=False).gather(rng.integers(0, 980, 2000))
            for name in frame.columns
        ]
    )
    expected = model.score(rows)
    assert in_duckdb(model.export(), rows).rows() == expected.rows()
    conditions = [line for line in model.export(form="conditions").splitlines() if line and not line.startswith("--")]
    hits = in_duckdb(
        f"SELECT {', '.join(f'{c} AS c{i}' for i, c in enumerate(conditions))} FROM applications", rows
    ).to_numpy()
    assert (hits == np.eye(len(conditions), dtype=bool)[expected["rule_id"].to_numpy() - 1]).all()


@pytest.mark.parametrize("kind", ["default", "amount"])
def test_saved_challengers_score_as_the_report_says(run, kind):
    frame = loans(6000).with_columns(part=pl.Series(["train", "train", "test"] * 2000))
    result = run(
        frame,
        target={"column": "y", "kind": kind},
        split={"column": "part"},
        challengers={"save": True, "forest": {"trees": 20}},
        report={"bootstraps": 0},
        quick=False,
    )
    test = frame.filter(part="test")
    for name in ("forest", "boosting"):
        scores, reported = (
            riskrules.load(result.folder / f"{name}.json").score(test).to_series(),
            result.summary["challengers"][name],
        )
        if kind == "default":
            assert roc_auc_score(test["y"], scores) == pytest.approx(reported["auc"], abs=1e-6)
        else:
            assert 1 - ((test["y"] - scores) ** 2).mean() / test["y"].var(ddof=0) == pytest.approx(reported["r2"])
        assert reported["gap_low"] < reported["gap"] < reported["gap_high"]
    with pytest.raises(riskrules.InputError, match="no rules"):
        riskrules.load(result.folder / "forest.json").export()


def test_the_challengers_are_as_strong_as_scikit_learns(run):
    frame = loans(15_000).drop("job").with_columns(part=pl.Series(["train", "test"] * 7500))
    forest = {"trees": 60, "min_samples_leaf": 20}
    ours = run(
        frame, split={"column": "part"}, challengers={"forest": forest}, report={"bootstraps": 0}, quick=False
    ).summary["challengers"]
    train, test = (frame.filter(part=part).drop("part").to_numpy() for part in ("train", "test"))
    peers = {
        "forest": RandomForestClassifier(60, min_samples_leaf=20, max_depth=14),
        "boosting": HistGradientBoostingClassifier(early_stopping=True),
    }
    for name, peer in peers.items():
        predicted = peer.set_params(random_state=0).fit(train[:, :-1], train[:, -1]).predict_proba(test[:, :-1])[:, 1]
        assert ours[name]["auc"] > roc_auc_score(test[:, -1], predicted) - 0.01


@parametrize_with_checks([RuleTreeClassifier(), RuleTreeRegressor()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
def test_the_estimators_work_in_a_pipeline_and_a_search():
    frame = loans(1500, odds=4).to_pandas()
    x, y = frame.drop(columns="y"), frame["y"].map({0: "no", 1: "yes"})
    search = GridSearchCV(RuleTreeClassifier(), {"max_depth": [1, 3]}, scoring="roc_auc", cv=3).fit(x, y)
    assert search.best_params_ == {"max_depth": 3} and "debt" in search.best_estimator_.model_.inputs
    assert (
        make_pipeline(StandardScaler(), RuleTreeRegressor()).fit(x[["debt"]], x["debt"]).score(x[["debt"]], x["debt"])
        > 0.95
    )
