"""The decision model is executed by ZEN, and must give the model's outputs on awkward rows."""

import json

import pytest
import zen
from awkward import MIXED_MODELS, ROOT, Mixed, assert_same, awkward_rows, expected_rows, random_card, random_tree

from riskrules import InputError, Model
from riskrules.model.steps import AddPoints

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


def test_an_oblique_cut_is_refused():
    with pytest.raises(InputError, match="oblique"):
        Model(random_tree(0, oblique=True)).export("jdm")


def test_a_step_on_a_sum_of_floats_is_refused(monkeypatch):
    monkeypatch.setattr(Mixed, "steps", (AddPoints(points=("loading",)),))
    with pytest.raises(InputError, match="adds in decimals.*'loading'"):
        Model(MIXED_MODELS["sum"]).export("jdm")
