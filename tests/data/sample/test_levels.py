"""The levels of ordered categories, and how rules word them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import finding, in_duckdb, opened_loans, tiny, tiny_config

import riskrules
from riskrules.data.sample.features import choose_features
from riskrules.model.condition import Condition
from riskrules.model.schema import Category, Column
from riskrules.model.wording import condition_words


def levels_of(cells, order, **sections):
    frame = pl.DataFrame({"x": cells * 2, "y": [0, 1] * len(cells)})
    with opened_loans(frame, features={"columns": {"x": {"order": order}}}, split={"test": 0}, **sections) as loans:
        (column,) = choose_features(loans).columns
    return column


@pytest.mark.parametrize(
    ("cells", "order", "labels"),
    [
        (["B10", "b2 ", "B2", "B2", "A1", ""], "natural", ["A1", "B2", "B10"]),
        (["10+ years", "< 1 year", "n/a", "2 years"], "natural", ["< 1 year", "2 years", "10+ years"]),
        ([10, -1, 2], "natural", ["-1", "2", "10"]),
        ([True, False], "natural", ["false", "true"]),
        (["High", "LOW "], ["low", "medium", "high"], ["LOW", "medium", "High"]),
        ([3, 1], ["3.0", 2, "01"], ["3", "2", "1"]),
        ([3.0, 1.5], [3, "1.50"], ["3", "1.5"]),
        ([True, False], ["yes", "no"], ["true", "false"]),
    ],
)
def test_the_levels_stand_in_their_order(cells, order, labels):
    column = levels_of(cells, order)
    assert [category.label for category in column.categories] == labels
    assert (column.encode(pl.Series(cells)) >= 0).sum() == sum(cell not in ("", "n/a") for cell in cells)


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["A", "B", "C"], ["A", "B"], "column 'x' holds 'C', which the order lacks"),
        (["A", "B"], ["A", "B", "a "], "lists the level 'a ' twice"),
        ([1, 2], [1, 2, "1.0"], "lists the level '1.0' twice"),
        ([1, 2], [1, 2, "D"], "holds whole numbers, so 'D' cannot"),
        (["A", "n/a"], ["A", "n/a"], "'n/a' means a blank"),
        (["low", "medium", "high"], "natural", "do not show their order"),
        (["current", "1-30", "31-60", "61+"], "natural", "not clear where 'current' belongs"),
        (list(range(251)), "natural", "more than 250 levels"),
    ],
)
def test_an_order_that_does_not_fit_is_refused(cells, order, message):
    with pytest.raises(riskrules.InputError, match=f"features.columns.x.order: .*{message}"):
        levels_of(cells, order, data={"missing": ["n/a"]})


def test_blank_words_and_filtered_rows_need_no_level():
    column = levels_of(["A", "B", "N/A", "X"], ["A", "B"], data={"missing": ["n/a"], "where": "x <> 'X'"})
    assert "N/A" in column.blanks


def test_an_absent_or_rare_level_keeps_its_place():
    cells = {"x": ["A"] * 40 + ["B"] + ["D"] * 40 + ["F"], "y": [0] * 41 + [1] * 41}
    model = tiny(cells, columns={"x": {"order": list("ABCDEFG")}}, tree={"min_samples_leaf": 20})
    assert [rule["rule"] for rule in model.rules] == ["x >= C or an unknown level or missing", "x <= B"]
    every_level = pl.DataFrame({"x": list("ABCDEFG")})
    assert model.score(every_level)["rule_id"].to_list() == [2, 2, 1, 1, 1, 1, 1]
    assert in_duckdb(model.export(), every_level)["rule_id"].to_list() == [2, 2, 1, 1, 1, 1, 1]
    assert "In order: A < B < C < D < E < F < G." in model.export(form="contract")


def test_a_level_of_held_out_rows_changes_no_model_and_is_reported(run):
    frame = pl.DataFrame({"x": list("ABDE") * 100, "y": [0, 0, 1, 1, 0, 0, 1, 0] * 50})
    frame = frame.with_columns(part=pl.Series(["train"] * 300 + ["test"] * 100))
    changed = frame.with_columns(frame["x"].clone().scatter([398, 399], "C"))
    config = {"features": {"include": ["x"], "columns": {"x": {"order": "natural"}}}, "split": {"column": "part"}}
    before = run(frame, config)
    after = run(changed, config)
    assert after.model.content.columns == before.model.content.columns
    assert after.model.rules == before.model.rules
    assert finding(before, "level_order")["status"] == "pass"
    assert finding(after, "level_order")["status"] == "review"
    assert "x (2). The order of x is A < B < D < E." in finding(after, "level_order")["message"]


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"listed": (0, 1)}, "x <= B"),
        ({"listed": (1, 2)}, "B <= x <= C"),
        ({"listed": (2, 3), "missing": True}, "x >= C or missing"),
        ({"listed": (3,), "rest": True}, 'x is "D or worse" or an unknown level'),
        ({"listed": (0, 2)}, "x is A or C"),
        ({"listed": (0, 1, 2, 3)}, 'A <= x <= "D or worse"'),
        ({"listed": (0, 1, 2, 3), "rest": True}, "x has a value"),
        ({"rest": True, "missing": True}, "x is an unknown level or missing"),
    ],
)
def test_a_condition_reads_as_a_range(parts, words):
    categories = tuple(Category(label, (label,)) for label in ("A", "B", "C", "D or worse"))
    column = Column(name="x", kind="category", storage="text", categories=categories, is_ordered=True)
    assert str(condition_words(Condition("x", **parts), column)) == words


def test_a_column_derived_from_the_incumbent_is_left_out():
    frame = pl.DataFrame({"score": [500, 600, 700, 650], "x": [1.5, 2, 2, 4], "y": [1, 0, 1, 0]})
    with opened_loans(frame, incumbent={"column": "score"}, derive={"half": "score / 2"}, split={"test": 0}) as loans:
        assert str(choose_features(loans).left_out["half"]) == "derived from score, which is the incumbent"


def test_the_bands_of_pandas_cut_are_levels():
    frame = pd.DataFrame({"x": pd.cut([5, 70, 500, np.nan] * 2, [-np.inf, 9, 100, np.inf]), "y": [0, 1, 1, 1] * 2})
    model = riskrules.fit(frame, tiny_config(frame, columns={"x": {"order": "natural"}}))
    assert [category.label for category in model.content.columns[0].categories] == list(
        map(str, frame["x"].cat.categories)
    )
    assert model.score(frame)["rule_id"].tolist() == [2, 1, 1, 1] * 2


def test_a_shared_code_is_no_level_of_a_natural_order():
    frame = pl.DataFrame({"x": [-9, 1, 2, 3] * 2, "y": [0, 1] * 4})
    features = {"special": [-9], "columns": {"x": {"order": "natural"}}}
    with opened_loans(frame, features=features, split={"test": 0}) as loans:
        (column,) = choose_features(loans).columns
    assert ([category.label for category in column.categories], column.blanks) == (["1", "2", "3"], ("-9",))
