"""ID3, C4.5, guided and oblique trees, and what holds for every algorithm."""

import operator
import re
import subprocess
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff
from sklearn.metrics import roc_auc_score
from support import EXACT, in_duckdb, loans, need, program, same_partition, tiny, tiny_config

import riskrules
from riskrules.config.schema import TreeSettings
from riskrules.learn.tree import guided
from riskrules.learn.tree.fitting import ALGORITHMS

WEKA = Path("/usr/share/doc/weka/examples")
J48_LINE = re.compile(
    r"^(?P<bars>(?:\|   )*)(?P<column>[\w-]+) (?P<sign><=|>|=) (?P<value>[\w.]+)(?P<leaf>: .*)?$", re.MULTILINE
)
J48_SIGNS = {"=": operator.eq, "<=": operator.le, ">": operator.gt}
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
    frame = textbook(public, name)
    algorithm = "c45" if name == "watermelon-2a" else "id3"  # that table has blanks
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
    path = []
    leaves = []
    for line in J48_LINE.finditer(printed):
        value = line["value"] if line["sign"] == "=" else float(line["value"])
        depth = line["bars"].count("|")
        path[depth:] = [J48_SIGNS[line["sign"]](pl.col(line["column"]), value)]
        if line["leaf"]:
            leaves.append(pl.when(*path).then(len(leaves)))
    return frame.select(pl.coalesce(leaves)).to_series()


# Weka spreads a blank over the branches when it scores too, so a few votes may differ.
@pytest.mark.parametrize(
    ("name", "leaves", "right", "slack"), [("weather.numeric", 5, 14, 0), ("iris", 5, 147, 0), ("vote", 6, 423, 2)]
)
def test_c45_gives_wekas_partitions(name, leaves, right, slack):
    frame = weka_table(name)
    config = tiny_config(
        frame,
        EXACT | {"algorithm": "c45", "min_samples_leaf": 2},
        target={"kind": "class"},
        prune={"method": "pessimistic"},
    )
    config["features"]["allow_protected"] = config["features"]["include"]
    model = riskrules.fit(frame, config)
    ours = model.score(frame)
    theirs = j48_leaves(name, frame)
    assert len(model.rules) == leaves
    assert same_partition(ours["rule_id"].filter(theirs.is_not_null()), theirs.drop_nulls())
    assert (ours["prediction"] == frame["y"]).sum() == pytest.approx(right, abs=slack)


def test_oblique_beats_a_larger_cart_on_a_diagonal():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 100, 8000)
    b = rng.normal(5, 2, 8000)
    frame = pl.DataFrame(
        {"a": a, "noise": rng.random(8000), "b": b, "y": (a - 13 * b + rng.normal(0, 4, 8000) > -15) * 1}
    )
    train = frame[:5000]
    test = frame[5000:]

    def auc(**tree):
        model = riskrules.fit(
            train, {"target": {"column": "y"}, "features": {"include": ["a", "noise", "b"]}, "tree": tree}
        )
        return roc_auc_score(test["y"], model.score(test)["pd"])

    assert auc(algorithm="oblique", max_leaves=4) > auc(max_leaves=16)


def test_no_teacher_sees_the_fold_that_scores_its_tree(monkeypatch):
    seen_places = []
    fit_boosting = guided.fit_boosting

    def recording(training, settings, fold):
        seen_places.append(training.block.place)
        return fit_boosting(training, settings, fold)

    monkeypatch.setattr(guided, "fit_boosting", recording)
    riskrules.fit(loans(1000), {"target": {"column": "y"}, "tree": {"algorithm": "guided"}})
    unseen_folds = {tuple({0, 1, 2, 3, 4} - set((places * 5).astype(int).tolist())) for places in seen_places}
    assert unseen_folds == {(), (0,), (1,), (2,), (3,), (4,)}


def test_every_algorithm_in_the_config_has_a_record():
    assert set(ALGORITHMS) == set(get_args(TreeSettings.model_fields["algorithm"].annotation))


def loans_for(algorithm, kind, seed):
    """Loans with an outcome of this kind and inputs that the algorithm takes, and their column settings."""
    outcomes = {
        "default": "y",
        "class": pl.col("y") + (pl.col("late") > 1),
        "amount": pl.col("y") * 3 + pl.col("debt") / 10 + pl.col("noise"),
    }
    frame = loans(900, seed, odds=5).with_columns(y=outcomes[kind])
    if algorithm != "id3":
        return frame.with_columns(pl.col("late").replace(2, -999)), {"late": {"special": [-999]}}
    frame = frame.select(
        "job", "y", debt=(pl.col("debt") // 10).cast(pl.String), months=(pl.col("months") // 80).cast(pl.String)
    )
    return frame, {name: {"type": "category"} for name in ("debt", "months")}


def awkward_rows(frame, seed):
    """Each column's values, shuffled on their own, among blanks, new categories, infinities and special codes."""
    rng = np.random.default_rng(seed)
    columns = []
    for name, dtype in frame.schema.items():
        odd = [None, "new"] if dtype == pl.String else [None, float("nan"), float("inf"), -999.0, 50.0]
        values = pl.Series(name, [*frame[name], *odd * 40], strict=False)
        columns.append(values.gather(rng.integers(0, 980, 2000)))
    return pl.DataFrame(columns)


CASES = [
    *((algorithm, "default") for algorithm in ("cart", "guided", "id3", "c45", "oblique")),
    *((algorithm, "class") for algorithm in ("cart", "id3", "c45", "oblique")),
    *((algorithm, "amount") for algorithm in ("cart", "oblique")),
]


@pytest.mark.parametrize(("algorithm", "kind"), CASES)
@given(seed=st.integers(0, 10**6), method=st.sampled_from(["none", "reduced_error"]))
@settings(max_examples=4)
def test_model_rules_and_executed_sql_agree(algorithm, kind, seed, method):
    frame, columns = loans_for(algorithm, kind, seed)
    config = tiny_config(
        frame,
        tree={"algorithm": algorithm, "min_samples_leaf": 15},
        columns=columns,
        target={"kind": kind},
        prune={"method": method, "folds": 2},
    )
    model = riskrules.fit(frame, config)
    counts = model.score(frame)["rule_id"].value_counts().sort("rule_id")["count"].to_list()
    assert counts == [rule["train_n"] for rule in model.rules]
    assert min(counts) >= 15

    rows = awkward_rows(frame, seed)
    expected = model.score(rows)
    assert in_duckdb(model.export(), rows).rows() == expected.rows()
    conditions = [line for line in model.export(form="conditions").splitlines() if line and not line.startswith("--")]
    selected = ", ".join(f"{condition} AS c{i}" for i, condition in enumerate(conditions))
    hits = in_duckdb(f"SELECT {selected} FROM applications", rows).to_numpy()
    assert (hits == np.eye(len(conditions), dtype=bool)[expected["rule_id"].to_numpy() - 1]).all()
