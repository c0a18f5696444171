"""The Python module is executed, and must give the model's outputs on awkward rows."""

import re

import pandas as pd
import pytest
from awkward import MIXED_MODELS, ROOT, assert_same, awkward_rows, expected_rows, random_card, random_mixed, random_tree
from awkward_strategies import DERIVED_MODELS, derived_model, exact_outputs, rows_with_operands

from riskrules import Model

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")

MODELS = {
    **{f"tree {seed}": random_tree(seed) for seed in (0, 1, 4)},
    "oblique tree": random_tree(2, oblique=True),
    "large tree": random_tree(5, leaves=400),
    "root": ROOT,
    "card": random_card(0),
    **MIXED_MODELS,
    "oblique mixed": random_mixed(5, oblique=True),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_module_gives_the_models_outputs(name):
    model = MODELS[name]
    source = Model(model).export("python")
    assert set(re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE)) <= {"math", "numbers", "decimal"}

    module = {}
    exec(source, module)
    rows = awkward_rows(10_000 if "tree" in name or name == "card" else 1500)
    answers = map(module["score"], rows)
    assert_same([[answer[output] for output in model.output_types] for answer in answers], expected_rows(model, rows))


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ('住房 "type"', pd.NA, None),
        ("class", pd.NA, None),
        ("flag", 1, True),
        ("flag", "False", False),
        ("select", "02", 2),
        ("select", "10.0", 10),
    ],
)
def test_a_value_in_another_type_is_read_as_meant(name, typed, meant):
    module = {}
    exec(Model(random_card(0)).export("python"), module)
    (row,) = awkward_rows(1)
    assert module["INPUTS"][name](typed) == module["INPUTS"][name](meant)
    assert module["score"](row | {name: typed}) == module["score"](row | {name: meant})
    with pytest.raises(ValueError, match="true or false"):
        module["score"](row | {"flag": "maybe"})


def scorer_of(model):
    module = {}
    exec(Model(model).export("python"), module)
    return module["score"]


@pytest.mark.parametrize("name", DERIVED_MODELS)
def test_the_module_works_out_derived_columns(name):
    model = derived_model(name)
    rows = rows_with_operands(1000)
    assert_same([tuple(answer.values()) for answer in map(scorer_of(model), rows)], exact_outputs(model, rows))


def test_a_date_may_come_as_text_or_from_pandas():
    score = scorer_of(derived_model("formulas"))
    for row in rows_with_operands(50):
        as_text = {name: str(row[name] or "") for name in ("opened", "applied at")}
        from_pandas = {name: pd.Timestamp(row[name]) for name in as_text}
        assert score(row | as_text) == score(row | from_pandas) == score(row)
    with pytest.raises(ValueError, match="a date such as 2011-12-31, but got 'Dec-2011'"):
        score(row | {"opened": "Dec-2011"})
