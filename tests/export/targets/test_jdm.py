"""The decision model is executed by ZEN, and must give the model's outputs on awkward rows."""

import json
from dataclasses import replace

import polars as pl
import pytest
import zen
from awkward import (
    METADATA,
    MIXED_MODELS,
    ROOT,
    Mixed,
    assert_same,
    awkward_rows,
    expected_rows,
    random_card,
    random_tree,
)
from awkward_strategies import DERIVED_MODELS, as_applications, derived_model, exact_outputs, rows_with_operands
from code_words import word_answers, word_rows_with_ratio, word_strategy
from lending import lending_rows, lending_strategy

from riskrules import InputError, Model
from riskrules.model.condition import Condition
from riskrules.model.nodes import Node, Tree
from riskrules.model.schema import Category, Column
from riskrules.model.steps import AddPoints
from riskrules.model.tree import TreeModel

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")

MODELS = {
    **{f"tree {seed}": random_tree(seed) for seed in (0, 1, 4)},
    "root": ROOT,
    "card": random_card(0),
    **MIXED_MODELS,
}


@pytest.mark.parametrize("name", MODELS)
def test_zen_gives_the_models_outputs(name):
    model = MODELS[name]
    decision = zen.ZenEngine().create_decision(Model(model).export("jdm"))
    rows = awkward_rows(10_000 if name == "tree 0" else 1500, nan=False, infinite=False)
    answers = [decision.evaluate(json.dumps(row, default=float))["result"] for row in rows]
    outputs = [[answer.get(output) for output in model.output_types] for answer in answers]
    assert_same(outputs, expected_rows(model, rows))


def answer_of(model, row, **naming):
    decision = zen.ZenEngine().create_decision(Model(model).export("jdm", **naming))
    return decision.evaluate(json.dumps(row, default=float))["result"]


def error_of(model, row, **naming):
    with pytest.raises(RuntimeError) as raised:
        answer_of(model, row, **naming)
    return json.loads(str(raised.value).splitlines()[0])["source"]


def as_text(value):
    """As a form would send it. Longer numbers stay numbers."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, default=float)
    return text if len(text) <= 15 and "e-" not in text and "e+" not in text else value


@pytest.mark.parametrize("name", ["tree 0", "card"])
def test_values_sent_as_text_get_the_same_answer(name):
    model = MODELS[name]
    decision = zen.ZenEngine().create_decision(Model(model).export("jdm"))
    rows = awkward_rows(500, nan=False, infinite=False)
    texts = [{column: as_text(value) for column, value in row.items()} for row in rows]
    answers = [decision.evaluate(json.dumps(row))["result"] for row in texts]
    outputs = [[answer.get(output) for output in model.output_types] for answer in answers]
    assert_same(outputs, expected_rows(model, rows))


@pytest.mark.parametrize("name", ["tree 0", "card"])
def test_a_wrong_type_is_an_error_that_names_the_input(name):
    model = MODELS[name]
    production = {'住房 "type"': "住房.type"}
    (row,) = awkward_rows(1, nan=False, infinite=False)
    row = {production.get(column, column): value for column, value in row.items()}
    for column in set(row) - {"id"}:
        for wrong in [[1], {"a": 1}, *([1, True] if column == "住房.type" else ["high", " "])]:
            assert f"Input '{column}' must be" in error_of(model, row | {column: wrong}, columns=production)


def stump(column):
    """A number is cut at 5. Of categories, the first takes one branch."""
    if column.is_number:
        first = Condition("x", rest=True, high=5.0)
        second = Condition("x", rest=True, low=5.0, missing=True)
    else:
        first = Condition("x", listed=(0,))
        second = Condition("x", listed=tuple(range(1, len(column.categories))), rest=True, missing=True)
    nodes = (Node(0.2, children=(1, 2)), Node(0.1, condition=first), Node(0.3, condition=second))
    return TreeModel(METADATA, (column,), Tree(nodes))


def category_column(storage, *labels):
    return Column("x", "category", storage, categories=tuple(Category(label, (label,)) for label in labels))


NUMBER = Column("x", "number", "float", low=0.0, high=100.0)
TEXT_CODES = category_column("text", "1", "2", "02", "A")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (NUMBER, ["50", "5", "5.0", "5.01", "-7", "1.234", ""]),
        (replace(NUMBER, decimal=","), ["50", "5"]),
        (TEXT_CODES, [1, 1.0, ""]),
        (category_column("integer", "1", "2"), ["1", "2", "3", ""]),
        (category_column("boolean", "false", "true"), ["true", "false", ""]),
    ],
)
def test_a_value_with_one_meaning_gets_the_models_answer(column, values):
    model = stump(column)
    for value in values:
        assert answer_of(model, {"x": value}) == Model(model).score(pl.DataFrame({"x": [value]})).row(0, named=True)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (NUMBER, ["1,5", "5%", "1_000", "NaN", "5.0000000000000001", True]),
        (replace(NUMBER, high=9000.0), ["1.234"]),
        (replace(NUMBER, storage="integer"), ["1.234"]),
        (replace(NUMBER, decimal=","), ["1.234", "1.5"]),
        (replace(NUMBER, unit="%"), ["50"]),
        (TEXT_CODES, [2, 3, 1.5, True]),
        (category_column("integer", "1", "2"), ["one", True]),
        (category_column("boolean", "false", "true"), ["maybe", 2]),
    ],
)
def test_a_value_in_doubt_is_an_error(column, values):
    for value in values:
        assert "Input 'x' must be" in error_of(stump(column), {"x": value})


def test_an_oblique_cut_is_refused():
    with pytest.raises(InputError, match="oblique"):
        Model(random_tree(0, oblique=True)).export("jdm")


def test_a_step_on_a_sum_of_floats_is_refused(monkeypatch):
    monkeypatch.setattr(Mixed, "steps", (AddPoints(points=("loading",)),))
    with pytest.raises(InputError, match="adds in decimals.*'loading'"):
        Model(replace(MIXED_MODELS["sum"])).export("jdm")  # a copy, since a model keeps its output types


def test_a_key_that_is_left_out_is_a_blank():
    model = MODELS["card"]
    decision = zen.ZenEngine().create_decision(Model(model).export("jdm"))
    rows = awkward_rows(200, nan=False, infinite=False)
    filled = [{name: cell for name, cell in row.items() if cell is not None} for row in rows]
    answers = [decision.evaluate(json.dumps(row, default=float))["result"] for row in filled]
    assert_same([[answer.get(name) for name in model.output_types] for answer in answers], expected_rows(model, rows))


@pytest.mark.parametrize("name", DERIVED_MODELS)
def test_zen_takes_derived_columns_as_inputs(name):
    model = derived_model(name)
    decision = zen.ZenEngine().create_decision(Model(model).export("jdm"))
    rows = [row for row in rows_with_operands(400, nan=False, infinite=False) if abs(row["class"] or 0) < 1e9]
    answers = [decision.evaluate(json.dumps(row, default=float))["result"] for row in as_applications(model, rows)]
    assert_same([[own.get(output) for output in model.output_types] for own in answers], exact_outputs(model, rows))


def test_a_policy_without_arithmetic_is_in_the_file_and_the_file_gives_the_other_formulas():
    model = lending_strategy()
    description = json.loads(model.export("jdm"))["description"]
    assert "\nratio = amount / income" in description
    assert "\npolicy_rule_3 = applied < DATE" in description

    (row,) = model.content.derivations.added_to(lending_rows(1)).drop("applied", "opened").to_dicts()
    row = {name: value for name, value in row.items() if not name.startswith("policy_rule")}
    assert "'policy_rule_3' is absent" in error_of(model.content, row)
    row["policy_rule_3"] = None
    assert answer_of(model.content, row | {"ratio": 0.51})["decided_by"] == "Large loan"
    assert answer_of(model.content, row | {"ratio": 0.5})["decided_by"] != "Large loan"


def test_code_words_are_read_among_numbers():
    model = word_strategy().content
    decision = zen.ZenEngine().create_decision(Model(model).export("jdm"))
    rows = word_rows_with_ratio()
    answers = [decision.evaluate(json.dumps(row))["result"] for row in rows]
    assert_same([[answer.get(name) for name in model.output_types] for answer in answers], word_answers().rows())
    assert "a word that the contract lists" in error_of(model, rows[0] | {"bureau": "Frozen"})
