"""CART and its pruning, against scikit-learn and against their own promises."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import EXACT, finding, in_duckdb, loans, same_partition, tiny, tiny_config

import riskrules
from riskrules.model.store import dumps


def numeric(seed, kind, rows=1200):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4)).astype(np.float32).astype(float)
    signal = x[:, 0] + x[:, 1] * x[:, 2] + 2.5 * rng.normal(size=rows)
    y = {"default": signal > 0.5, "class": np.digitize(signal, [-0.7, 0.7]), "amount": signal}[kind] * 1
    # Weights break the ties between equal gains, which scikit-learn settles at random.
    return x, y, rng.uniform(0.5, 2, rows)


def frame_of(x, y, w):
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(x.T)} | {"y": y, "w": w})


PROBLEMS = [
    ("default", "gini"),
    ("default", "entropy"),
    ("class", "gini"),
    ("class", "entropy"),
    ("amount", "squared_error"),
]


@pytest.mark.parametrize(("kind", "criterion"), PROBLEMS)
@pytest.mark.parametrize("seed", range(3))
def test_partitions_and_pruning_paths_equal_scikit_learns(kind, criterion, seed, run):
    x, y, w = numeric(seed, kind)
    frame = frame_of(x, y, w)
    peer = DecisionTreeRegressor if kind == "amount" else DecisionTreeClassifier
    config = tiny_config(
        frame, EXACT | {"criterion": criterion, "min_samples_leaf": 40}, target={"kind": kind}, data={"weight": "w"}
    )
    path = peer(criterion=criterion, min_samples_leaf=40).cost_complexity_pruning_path(x, y, sample_weight=w)
    for alpha in (0.0, *np.sqrt(path.ccp_alphas[1:-1] * path.ccp_alphas[2:])[::4]):
        ours = riskrules.fit(frame, config | {"prune": {"alpha": alpha}}).score(frame)
        theirs = peer(criterion=criterion, min_samples_leaf=40, ccp_alpha=alpha).fit(x, y, sample_weight=w)
        assert same_partition(ours["rule_id"], theirs.apply(x))
        if kind != "default":
            assert ours["prediction"].to_list() == pytest.approx(theirs.predict(x))
    if not seed:
        steps = run(frame, config, scorecard=False).summary["pruning"]["path"]
        assert [step["alpha"] for step in steps] == pytest.approx(path.ccp_alphas, rel=1e-8)
        assert [step["impurity"] for step in steps] == pytest.approx(path.impurities, rel=1e-8)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 3}, {"max_depth": 3}),
        ({"min_gain": 0.002}, {"min_impurity_decrease": 0.002}),
        ({"min_samples_split": 200}, {"min_samples_split": 200}),
        ({"min_samples_leaf": 0.08}, {"min_samples_leaf": 0.08}),
        ({"class_weight": "balanced", "max_depth": 4}, {"class_weight": "balanced", "max_depth": 4}),
    ],
)
def test_the_limits_mean_what_scikit_learns_do(ours, theirs):
    x, y, w = numeric(5, "default")
    w = np.ones(len(y)) if "class_weight" in ours else w
    frame = frame_of(x, y, w)
    model = riskrules.fit(
        frame, tiny_config(frame, EXACT | {"criterion": "gini", "min_samples_leaf": 40} | ours, data={"weight": "w"})
    )
    peer = DecisionTreeClassifier(**{"min_samples_leaf": 40} | theirs).fit(x, y, sample_weight=w)
    assert same_partition(model.score(frame)["rule_id"], peer.apply(x))


def test_absolute_error_gives_scikit_learns_error_and_true_medians():
    x, y, w = numeric(2, "amount", 150)
    frame = frame_of(x, y, w)
    tree = EXACT | {"criterion": "absolute_error", "max_depth": 2, "min_samples_leaf": 10}
    ours = riskrules.fit(frame, tiny_config(frame, tree, target={"kind": "amount"}, data={"weight": "w"})).score(frame)
    peer = DecisionTreeRegressor(criterion="absolute_error", max_depth=2, min_samples_leaf=10).fit(
        x, y, sample_weight=w
    )
    assert same_partition(ours["rule_id"], peer.apply(x))
    assert ours["prediction"].to_list() == pytest.approx(peer.predict(x))
    binned = riskrules.fit(
        frame, tiny_config(frame, {"criterion": "absolute_error", "max_depth": 2}, target={"kind": "amount"})
    )
    for _, leaf in frame.hstack(binned.score(frame)).group_by("rule_id"):
        assert leaf["prediction"][0] == pytest.approx(leaf["y"].median())


def test_pure_noise_gives_the_root():
    roots = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        table = {f"x{j}": rng.normal(size=2000) for j in range(8)} | {"c": rng.choice(list("abcdefgh"), 2000)}
        frame = pl.DataFrame(table | {"y": rng.binomial(1, 0.15, 2000)})
        if len(riskrules.fit(frame, {"target": {"column": "y"}}).rules) == 1:
            roots += 1
    assert roots >= 27


def test_the_pd_is_the_rate_shrunk_toward_the_ancestors(run):
    frame = loans()
    result = run(frame, split={"test": 0})
    model = result.model.content
    shrinkage = result.summary["pruning"]["shrinkage"]
    rule_ids = result.model.score(frame)["rule_id"]

    def counted(node):
        own = frame.filter(rule_ids.is_in([rule.id for rule in model.leaves if node in rule.trail]))
        return own["y"].mean(), len(own)

    for rule in model.leaves:
        steps = list(map(counted, rule.trail))
        expected, _ = steps[0]
        for (parent_rate, parent_rows), (rate, _) in itertools.pairwise(steps):
            expected += (rate - parent_rate) / (1 + shrinkage / parent_rows)
        assert rule.node.value == round(expected, 6)
    pds = [rule.node.value for rule in model.leaves]
    assert shrinkage >= 1
    assert pds == sorted(pds, reverse=True)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["cart", "guided", "oblique"]),
    st.sampled_from(["none", "reduced_error"]),
    st.sampled_from([1, -1]),
)
@settings(max_examples=12)
def test_a_monotone_column_holds_for_the_models_pd(seed, algorithm, method, sign):
    frame = loans(1200, seed).with_columns(pl.col("debt") * sign, noise=pl.col("noise") + pl.col("y") / 3)
    direction = "increasing" if sign > 0 else "decreasing"
    tree = {"algorithm": algorithm, "min_samples_leaf": 12, "max_leaves": None}
    model = riskrules.fit(
        frame, tiny_config(frame, tree, {"debt": {"monotone": direction}}, prune={"method": method, "folds": 2})
    )
    pds = np.array([model.score(frame.head(300).with_columns(debt=sign * x))["pd"] for x in np.linspace(0, 80, 41)])
    assert (np.diff(pds, axis=0) >= 0).all()


@pytest.mark.parametrize("method", ["cost_complexity", "none", "reduced_error", "pessimistic"])
def test_max_leaves_and_the_leaf_minimum_hold_under_any_pruning(method):
    frame = loans(5000, odds=6)
    model = riskrules.fit(frame, {"target": {"column": "y"}, "tree": {"max_leaves": 5}, "prune": {"method": method}})
    counts = model.score(frame)["rule_id"].value_counts().sort("rule_id")["count"].to_list()
    assert 2 <= len(counts) <= 5 and min(counts) >= 50 and counts == [rule["train_n"] for rule in model.rules]


def test_one_se_and_early_stopping_give_smaller_trees():
    frame = loans(6000)
    target = {"target": {"column": "y"}}
    sizes = [
        len(riskrules.fit(frame, target | {"prune": prune}).rules)
        for prune in ({"rule": "one_se"}, {}, {"method": "none"})
    ]
    assert 1 < sizes[0] <= sizes[1] <= sizes[2] == 16
    unlimited = target | {"tree": {"max_leaves": None}}
    stopped, full = (
        riskrules.fit(frame, unlimited | {"prune": {"method": "none", "early_stopping": flag}})
        for flag in (True, False)
    )
    assert 1 < len(stopped.rules) < 0.7 * len(full.rules)


def test_the_model_is_the_same_whatever_the_threads_row_order_or_library(monkeypatch):
    frame = loans(120_000).with_columns(w=pl.col("debt").abs() / 7 + 0.1)
    config = {"target": {"column": "y"}, "data": {"weight": "w"}, "tree": {"max_features": 3}}
    first = dumps(riskrules.fit(frame, config).content)
    assert dumps(riskrules.fit(frame.sample(fraction=1, shuffle=True, seed=1), config).content) == first
    for threads in ("1", "7"):
        monkeypatch.setenv("RISKRULES_THREADS", threads)
        assert dumps(riskrules.fit(frame.to_pandas(), config).content) == first


def test_test_rows_never_influence_the_rules(run):
    frame = loans().with_columns(
        part=pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.lit("test")).otherwise(pl.lit("train"))
    )
    is_test = pl.col("part") == "test"
    changed = frame.with_columns(
        y=pl.when(is_test).then(1 - pl.col("y")).otherwise("y"),
        debt=pl.when(is_test).then(pl.col("debt") * 1.37).otherwise("debt"),
    )
    config = {"split": {"column": "part"}, "decisions": {"target_approval_rate": 0.8}}
    first = run(frame, config)
    second = run(changed, config)
    assert first.model.content.tree == second.model.content.tree
    assert first.scorecard.content.characteristics == second.scorecard.content.characteristics


def test_a_cut_between_two_training_values_routes_alike_everywhere():
    model = tiny({"x": [0.2, 0.4], "y": [0, 1]})
    row = pl.DataFrame({"x": [0.3]})
    assert model.rules[0]["rule"] == "x > 0.25 or missing"
    assert model.score(row)["rule_id"][0] == in_duckdb(model.export(), row)["rule_id"][0] == 1


def test_printed_rules_are_not_rounded():
    model = tiny({"x": [0.001, 0.003, 0.004], "y": [0, 1, 0]})
    assert model.rules[0]["rule"] == "0.0015 < x <= 0.0035 or missing"


def test_a_blank_can_be_the_split_and_is_called_missing():
    model = tiny({"x": [1, 2, None, None], "y": [0, 0, 1, 1]})
    assert [rule["rule"] for rule in model.rules] == ["x is missing", "x has a value"]


def test_the_export_says_where_blanks_went():
    for outcome, rule_id in ((0, 2), (1, 1)):
        model = tiny({"x": [1, 5, 6, None], "y": [0, 1, 1, outcome]})
        assert "missing" in model.rules[rule_id - 1]["rule"] and "missing" not in model.rules[2 - rule_id]["rule"]
        assert in_duckdb(model.export(), pl.DataFrame({"x": [None]}, {"x": pl.Float64}))["rule_id"].to_list() == [
            rule_id
        ]


def test_what_training_never_saw_takes_the_riskier_side_and_is_counted():
    for seen, unseen in (([1, 2, 3, 4], [None, float("nan")]), (["a", "a", "b", "b"], [None, "new"])):
        for y in ([0, 0, 1, 1], [1, 1, 0, 0]):
            model = tiny({"x": seen, "y": y})
            new = pl.DataFrame({"x": unseen})
            assert model.score(new)["rule_id"].to_list() == [1, 1]
            assert model.oddities(new)["x"]["routed by default"] == 2


def test_rare_values_take_the_riskier_side_and_are_stored_nowhere():
    x = ["safe"] * 60 + ["risky"] * 60 + ["Jane Doe"] * 9
    model = tiny({"x": x, "y": [0] * 55 + [1] * 45 + [0] * 29}, tree={"min_samples_leaf": 20})
    assert model.score(pl.DataFrame({"x": ["Jane Doe", "risky", "safe"]}))["rule_id"].to_list() == [1, 1, 2]
    assert "Jane" not in dumps(model.content)


def test_special_codes_are_never_ordered_as_numbers():
    x = [-999, 1, 2, 5, 6, 98, 0] * 10
    model = tiny({"x": x, "y": [1, 0, 0, 1, 1, 0, 1] * 10}, columns={"x": {"special": [-999, 0, 98]}})
    assert [rule["rule"] for rule in model.rules] == [
        "x > 3 (except code 98) or code -999 or code 0 or missing",
        "x <= 3 (except codes -999, 0) or code 98",
    ]


def test_spellings_are_one_category_and_near_misses_are_counted():
    model = tiny({"x": ["Rent", "RENT ", "Rent", "ｒｅｎｔ", "Own", "own"], "y": [0, 0, 0, 0, 1, 1]})
    assert model.rules[1]["rule"] == "x is Rent" and "IN ('RENT ', 'Rent', 'ｒｅｎｔ')" in model.export()
    with pytest.warns(UserWarning, match="x: 1"):
        assert model.score(pl.DataFrame({"x": ["RENT ", "rENT"]}))["rule_id"].to_list() == [2, 1]


def test_class_weight_never_reaches_a_rate(run):
    frame = pl.DataFrame({"x": [0] * 50 + [1] * 50, "y": [1] * 2 + [0] * 48 + [1] * 8 + [0] * 42})
    rules = pl.read_csv(run(frame, tiny_config(frame, {"class_weight": "balanced"})).folder / "rules.csv")
    assert rules["train_rate"].to_list() == [0.16, 0.04]
    assert 0.04 < rules["pd"][1] <= 0.1 <= rules["pd"][0] < 0.16


def test_a_tie_goes_to_the_earlier_column_and_the_lower_cut():
    years = [3, 3, 5, 5]
    y = [0, 0, 1, 1]
    assert tiny({"years": years, "months": [12 * n for n in years], "y": y}).inputs == ["years"]
    assert tiny({"months": [12 * n for n in years], "years": years, "y": y}).inputs == ["months"]
    assert tiny({"x": [1, 2, 3], "y": [0, 1, 0]}, tree={"max_depth": 1}).rules[1]["rule"] == "x <= 1"


def test_a_bare_root_has_one_rule_valid_sql_and_a_finding(run):
    frame = loans(600)
    result = run(frame, prune={"alpha": 10}, quick=False)
    assert [rule["rule"] for rule in result.model.rules] == ["every loan"]
    assert in_duckdb((result.folder / "sql/duckdb.sql").read_text(), frame)["rule_id"].to_list() == [1] * 600
    assert finding(result, "underfitting")["status"] == "act"


def test_pandas_in_gives_pandas_out_with_its_index():
    frame = loans(1500).to_pandas().astype({"job": "category", "late": "Int64"}).set_index(pd.Index(range(1500, 0, -1)))
    frame["ref"] = [f"A{n}" for n in range(1500)]
    model = riskrules.fit(frame, {"target": {"column": "y"}, "data": {"id": "ref"}})
    scores = model.score(frame, keep=["y"])
    assert scores.index.equals(frame.index) and list(scores) == ["ref", "y", "rule_id", "pd", "score"]
    assert scores["pd"].tolist() == model.score(pl.from_pandas(frame))["pd"].to_list()
    assert len(model.score(frame.head(0))) == 0 and "<svg" in model._repr_html_() and "Rule 1" in str(model)


def test_the_order_and_case_of_the_columns_change_no_rule_or_pd():
    frame = loans(1500)
    other = frame.select(reversed(frame.columns)).rename(str.upper)
    first, second = (riskrules.fit(rows, {"target": {"column": "y"}}).rules for rows in (frame, other))
    assert [(rule["rule_key"], rule["pd"]) for rule in first] == [(rule["rule_key"], rule["pd"]) for rule in second]


def test_the_word_that_a_rule_prints_meets_the_rule():
    padded = pl.DataFrame({"home": [" Rent", " Own"] * 2, "y": [1, 0] * 2})
    model = riskrules.fit(padded, tiny_config(padded))
    assert model.score(pl.DataFrame({"home": ["Rent", "Own", " Own"]}))["rule_id"].to_list() == [1, 2, 2]
