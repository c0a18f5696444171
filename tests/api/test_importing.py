"""An imported tree is compared with scikit-learn's own `apply` and predictions, in Python and on real engines."""

import json
import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import zen
from engines import on_engines
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor
from support import in_duckdb, loans, same_partition

import riskrules
from riskrules import InputError, from_sklearn
from riskrules.learn.tree.imported_cuts import exact_cut

ESTIMATORS = (DecisionTreeClassifier, ExtraTreeRegressor, DecisionTreeRegressor, ExtraTreeClassifier)


def random_tree(seed, rows=300):
    """Every column bears on the outcome, and so do its blanks, where it has any."""
    rng = np.random.default_rng(seed)
    x = pl.DataFrame(
        {
            "ratio": rng.uniform(0, 1, rows).round(2),
            "sign": rng.choice([-1.0, 1.0], rows),  # its threshold is 0, beside which float32 is subnormal
            "scaled": rng.normal(size=rows) * 10.0 ** rng.integers(-4, 30),
            "single": rng.normal(size=rows).astype(np.float32),
            "coarse": (2**25 + rng.integers(0, 40, rows)).astype(np.float32),
            "late": rng.poisson(1.5, rows),
            "cents": 2**40 + rng.integers(0, 2**22, rows),
            "owns": rng.random(rows) < 0.4,
            "stated": np.where(rng.random(rows) < 0.4, np.nan, 1.0),  # its threshold is infinite
        }
    )
    with_blanks = rng.choice(["ratio", "scaled", "single", "late"], 2, replace=False)
    x = x.with_columns(x[name].set(pl.Series(rng.random(rows) < 0.2), None) for name in with_blanks).fill_nan(None)
    ranks = x.select(pl.all().rank().fill_null(rng.choice([0, rows]))).to_numpy() / rows
    y = ranks @ rng.uniform(1, 2, x.width) + rng.normal(0, 0.2, rows)
    kind = ESTIMATORS[seed % len(ESTIMATORS)]
    if "Classifier" in kind.__name__:
        y = np.digitize(y, np.quantile(y, [0.6] if seed % 3 else [0.3, 0.7]))
    return kind(max_leaf_nodes=24, random_state=seed).fit(x, y), x, y


def values_beside(threshold, dtype):
    """On the threshold, on the float32 numbers around it and halfway between those; and one float64 step from each."""
    if dtype == pl.Boolean:
        return [False, True, None]
    threshold = min(threshold, 3e38)
    single = np.float32(threshold)
    singles = [float(own) for own in (np.nextafter(single, -np.inf), single, np.nextafter(single, np.inf))]
    if dtype == pl.Float32:
        return [*singles, None]
    centres = [threshold, *singles, (singles[0] + singles[1]) / 2, (singles[1] + singles[2]) / 2]
    if dtype.is_integer():
        return [math.floor(centre) + step for centre in centres if abs(centre) < 2**62 for step in (-1, 0, 1)] + [None]
    return [math.nextafter(centre, to) for centre in centres for to in (-math.inf, centre, math.inf)] + [None]


def probes(estimator, x):
    """For each split, a row that reaches it, with each value beside its threshold."""
    tree = estimator.tree_
    reaches = estimator.decision_path(x.cast(pl.Float32).to_numpy(), check_input=False).toarray()
    parts = [x.head(20)]
    for node in np.flatnonzero(tree.children_left >= 0):
        cells = x.to_series(int(tree.feature[node]))
        values = pl.Series(cells.name, values_beside(float(tree.threshold[node]), cells.dtype), cells.dtype)
        parts.append(x[[int(reaches[:, node].argmax())] * len(values)].with_columns(values))
    return pl.concat(parts)


def assert_agrees(estimator, rows, scores):
    assert same_partition(scores["rule_id"], estimator.apply(rows))
    if "pd" in scores.columns:
        assert np.abs(np.array(scores["pd"], float) - estimator.predict_proba(rows)[:, 1]).max() <= 1.000001e-6
    else:
        assert np.array(scores["prediction"], float).tolist() == estimator.predict(rows).tolist()


@given(st.floats(-3.4e38, 3.4e38) | st.floats(-1e-37, 1e-37) | st.floats(-(2.0**127), 2.0**127, width=32))
@example(0.0)
@example(-0.0)
@example(2.0**24)
@example(2.0**24 + 2)
@example(-(2.0**-149))
def test_a_cut_is_the_largest_float_that_goes_left(threshold):
    cut = exact_cut(threshold)
    assert float(np.float32(cut)) <= threshold < float(np.float32(math.nextafter(cut, math.inf)))


@pytest.mark.parametrize("seed", range(8))
def test_it_routes_as_scikit_learn_on_and_beside_each_threshold(seed, tmp_path):
    estimator, x, y = random_tree(seed)
    from_sklearn(estimator, x, y).save(tmp_path / "model.json")
    model = riskrules.load(tmp_path / "model.json")
    assert len(model.rules) == estimator.get_n_leaves()
    # A column of integers may later come with fractions.
    widened = x.with_columns(pl.selectors.numeric().cast(pl.Float64))
    for rows in (probes(estimator, x), probes(estimator, widened)):
        assert_agrees(estimator, rows, model.score(rows))
        assert_agrees(estimator, rows, in_duckdb(model.export("sql"), rows))


def test_the_probes_tell_a_threshold_from_its_cut(monkeypatch):
    monkeypatch.setattr("riskrules.learn.tree.imported_cuts.exact_cut", float)
    estimator, x, y = random_tree(2)
    rows = probes(estimator, x)
    assert not same_partition(from_sklearn(estimator, x, y).score(rows)["rule_id"], estimator.apply(rows))


@on_engines("sqlite", "postgres", "mysql", "clickhouse")
def test_engines_read_the_long_cuts_exactly(engine):
    for seed in range(4):
        estimator, x, y = random_tree(seed)
        model = from_sklearn(estimator, x, y)
        rows = probes(estimator, x).with_columns(row=pl.int_range(pl.len()))
        engine.load("imported", rows)
        found = sorted(engine.query(model.export(dialect=engine.name, table="imported", keep="row")))
        scores = pd.DataFrame(found, columns=["row", *model.content.output_types])
        assert_agrees(estimator, rows.drop("row"), scores)


def test_the_python_export_and_the_printed_rules_select_the_same_rows():
    estimator, x, y = random_tree(2)
    model = from_sklearn(estimator, x, y)
    rows = probes(estimator, x)
    expected = model.score(rows)["rule_id"].to_list()

    module = {}
    exec(model.export("python"), module)
    assert [module["score"](row)["rule_id"] for row in rows.to_dicts()] == expected

    printed = {float(number) for rule in model.rules for number in re.findall(r"-?\d[\d.e+-]*", rule["rule"])}
    assert printed == {cut for name in model.inputs for cut in model.content.cuts(name)}


def test_zen_agrees_unless_a_cut_is_too_small_for_its_decimals():
    estimator, x, y = random_tree(2)
    with pytest.raises(InputError, match="ZEN's decimals cannot hold"):
        from_sklearn(estimator, x, y).export("jdm")
    x = x.drop("sign", "scaled")
    estimator.fit(x, y)
    decision = zen.ZenEngine().create_decision(from_sklearn(estimator, x, y).export("jdm"))
    rows = probes(estimator, x)
    answers = [decision.evaluate(json.dumps(row))["result"]["rule_id"] for row in rows.to_dicts()]
    assert same_partition(answers, estimator.apply(rows))


@pytest.fixture(scope="module")
def book():
    frame = pd.get_dummies(loans(2000).to_pandas(), columns=["job"])
    return frame.drop(columns="y"), frame["y"].rename("defaulted")


def fitted(x, y, **settings):
    return DecisionTreeClassifier(**{"max_leaf_nodes": 8, "random_state": 0} | settings).fit(x, y)


def test_counts_and_references_come_from_x_and_y(book):
    x, y = book
    estimator = fitted(x, y)
    model = from_sklearn(estimator, x, y)
    by_rule = y.groupby(model.score(x)["rule_id"]).agg(["size", "sum"])
    assert [rule["train_n"] for rule in model.rules] == by_rule["size"].tolist()
    assert list(model.content.metadata.table_counts.defaults) == by_rule["sum"].tolist()
    assert all(f"Loans {rows:,}, Defaults {bad:,}\n" in str(model) for rows, bad in by_rule.to_numpy())

    same = riskrules.monitor(model, x.assign(defaulted=y))
    assert same.table("backtest")["bad"].tolist() == by_rule["sum"].tolist()
    assert same.table("input_drift")["psi"].max() == pytest.approx(0, abs=1e-12)
    moved = riskrules.monitor(model, x.assign(debt=x["debt"] + 15)).table("input_drift").set_index("column")
    assert moved.index[moved["status"] == "act"].tolist() == ["debt"]

    smaller = from_sklearn(fitted(x, y, max_leaf_nodes=3), x, y)
    assert riskrules.diff(smaller, model, x).table("migration")["rows"].sum() == len(x)


def test_x_may_come_in_any_form(book):
    x, y = book
    estimator = fitted(x, y)
    expected = from_sklearn(estimator, x, y).rules
    forms = (x[x.columns[::-1]].assign(note="text"), pl.from_pandas(x), x.convert_dtypes(), x.astype(object))
    assert all(from_sklearn(estimator, form, y.to_frame()).rules == expected for form in forms)

    numbers = x.astype(float).fillna(0).to_numpy()
    unnamed = fitted(numbers, y)
    for form in (numbers, numbers.tolist(), sparse.csr_matrix(numbers)):
        scores = from_sklearn(unnamed, form, y.tolist()).score(pd.DataFrame(numbers).add_prefix("x"))
        assert_agrees(unnamed, numbers, scores)
    assert "debt" in from_sklearn(unnamed, x, y).inputs


def test_classes_keep_their_order_and_bad_chooses_among_them(book):
    x, y = book
    labels = np.where(y, "Lost", np.where(x["late"] > 0, "late", "Paid"))
    estimator = fitted(x, labels)
    model = from_sklearn(estimator, x, labels)
    assert model.content.target.classes == ("Lost", "Paid", "late")
    assert model.score(x)["prediction"].tolist() == estimator.predict(x).tolist()
    for bad, positions in (("Lost", [0]), (["Lost", "late"], [0, 2])):
        pds = from_sklearn(estimator, x, labels, bad=bad).score(x)["pd"]
        assert pds.to_numpy() == pytest.approx(estimator.predict_proba(x)[:, positions].sum(axis=1), abs=1.01e-6)
        assert pds.min() > 0 and pds.max() < 1
    assert_agrees(fitted(x, y == 1), x, from_sklearn(fitted(x, y == 1), x, y).score(x))
    assert from_sklearn(fitted(x, y + 1), x, y + 1).content.target.kind == "class"


def test_pds_are_the_trees_own_unless_observed_ones_are_asked_for(book):
    x, y = book
    constrained = fitted(x.fillna(0), y, monotonic_cst=[-1] + [0] * (x.shape[1] - 1), max_leaf_nodes=30)
    assert_agrees(constrained, x.fillna(0), from_sklearn(constrained, x.fillna(0), y).score(x.fillna(0)))

    balanced = fitted(x, y, class_weight="balanced")
    with pytest.warns(UserWarning, match="observed_pds"):
        assert_agrees(balanced, x, from_sklearn(balanced, x, y).score(x))
    assert from_sklearn(balanced, x, y, observed_pds=True).score(x)["pd"].mean() == pytest.approx(y.mean(), abs=0.002)


def test_a_weight_column_weighs_the_references(book):
    x, y = book
    weighted = x.assign(w=np.where(y, 1.0, 4.0))
    estimator = DecisionTreeClassifier(max_leaf_nodes=8, random_state=0).fit(x, y, sample_weight=weighted["w"])
    result = riskrules.monitor(from_sklearn(estimator, weighted, y, weight="w"), weighted.assign(defaulted=y))
    backtest = result.table("backtest")
    assert backtest["rate"].to_numpy() == pytest.approx(backtest["pd"].to_numpy(), abs=1.01e-6)
    assert result.table("input_drift")["psi"].max() == pytest.approx(0, abs=1e-9)


def test_whole_cuts_route_every_integer_as_before():
    estimator, x, y = random_tree(2)
    model = from_sklearn(estimator, x, y, whole_cuts=True)
    assert model.content.cuts("late") and all(cut.is_integer() for cut in model.content.cuts("late"))
    rows = probes(estimator, x)
    assert_agrees(estimator, rows, model.score(rows))


def test_a_root_alone_and_leaves_without_rows(book):
    x, y = book
    root = from_sklearn(fitted(x, y, min_impurity_decrease=1), x, y)
    assert in_duckdb(root.export(), pl.from_pandas(x))["pd"].cast(float).unique().to_list() == [y.mean()]

    estimator = fitted(x, y, max_leaf_nodes=40)
    model = from_sklearn(estimator, x[:10], y[:10])
    assert sum(rule["train_n"] for rule in model.rules) == 10
    assert_agrees(estimator, x, model.score(x))
    assert riskrules.monitor(model, x.assign(defaulted=y)).table("backtest")["n"].sum() == len(x)


def test_a_protected_input_needs_to_be_allowed(book):
    x, y = book
    x = x.rename(columns={"late": "marital_status"})
    with pytest.raises(InputError, match=r"'marital_status' \(marital status\).*allow_protected=\['marital_status'\]"):
        from_sklearn(fitted(x, y), x, y)
    model = from_sklearn(fitted(x, y), x, y, allow_protected="marital_status")
    assert model.content.spec.protected == ("marital_status",)
    assert from_sklearn(fitted(x, y, max_depth=1), x, y).inputs == ["debt"]


def test_what_cannot_be_imported_is_refused_with_the_cause(book):
    x, y = book
    tree = fitted(x, y)
    clashing = x.rename(columns={"noise": "DEBT"})
    huge = pd.DataFrame({"key": [0, 2**60]})
    halves = pd.DataFrame({"late": [2.2, 2.4, 2.6]})
    many = np.arange(5001.0)
    cases = {
        "not fitted": (DecisionTreeClassifier(), x, y),
        "multi-output": (fitted(x, np.c_[y, y]), x, y),
        "got RandomForestClassifier. An ensemble": (RandomForestClassifier(2, max_depth=2).fit(x, y), x, y),
        r"got Pipeline.*pipeline\[-1\]": (make_pipeline(tree), x, y),
        "5,001 leaves": (DecisionTreeRegressor().fit(many[:, None], many), many[:, None], many),
        "X has 7 columns, but the tree was fitted on 8": (tree, x.to_numpy()[:, 1:], y),
        "X lacks the column 'debt'": (tree, x.drop(columns="debt"), y),
        "has 1 dimensions": (tree, x["debt"], y),
        "X has no rows": (tree, x[:0], y[:0]),
        "'late' of X holds text": (tree, x.assign(late="two"), y),
        "both named 'late'": (tree, pd.concat([x, x["late"]], axis=1), y),
        "'debt' and 'DEBT'": (fitted(clashing, y), clashing, y),
        "has an empty name": (fitted(x.to_numpy(float), y), x.rename(columns={"late": ""}), y),
        "rows of y differ": (tree, x, [[0], [0, 1]]),
        "y has 1,999 rows": (tree, x, y[1:]),
        "does not know: '2'": (tree, x, y + 1),
        "y is blank in 1 rows": (tree, x, y.where(y.index > 0)),
        "y is named 'late'": (tree, x, y.rename("late")),
        "but the tree has 1": (fitted(x, 0 * y), x, y),
        "differ only in case": (fitted(x, np.where(y, "a", "A")), x, y),
        r"beyond 2\*\*53": (fitted(huge, [0, 1]), huge, [0, 1]),
    }
    for message, arguments in cases.items():
        with pytest.raises(InputError, match=message):
            from_sklearn(*arguments)
    with pytest.raises(InputError, match="bad='yes' is not among the tree's classes, 0, 1"):
        from_sklearn(tree, x, y, bad="yes")
    with pytest.raises(InputError, match="Give that column as float64"):
        from_sklearn(fitted(halves, [0, 1, 0]), halves.astype(int), [0, 1, 0], whole_cuts=True)


def test_scikit_learn_need_not_be_installed():
    program = "import sys; sys.modules['sklearn'] = None; import riskrules; riskrules.from_sklearn(1, [[1]], [1])"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "InputError: Expected a fitted DecisionTreeClassifier" in done.stderr
