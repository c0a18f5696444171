"""The PMML is executed by an independent evaluator, and must give the model's outputs on awkward rows."""

import json
import math
from dataclasses import replace

import pytest
from awkward import (
    MIXED_MODELS,
    ROOT,
    assert_same,
    awkward_rows,
    expected_rows,
    random_card,
    random_mixed,
    random_tree,
)
from support import program

from riskrules import InputError, Model

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")

MODELS = {
    **{f"tree {seed}": random_tree(seed) for seed in (0, 1, 4)},
    "oblique tree": random_tree(2, oblique=True),
    "root": ROOT,
    "card": random_card(0),
    **MIXED_MODELS,
    "oblique mixed": random_mixed(5, oblique=True),
}


def as_record(row):
    """As the evaluator reads JSON: blanks left out, and NaN and the infinities as text."""
    record = {name: cell for name, cell in row.items() if cell is not None}
    for name, cell in record.items():
        if isinstance(cell, float) and not math.isfinite(cell):
            record[name] = json.dumps(cell)
    return record


@pytest.mark.xdist_group("pmml")
@pytest.mark.parametrize("name", MODELS)
def test_the_evaluator_gives_the_models_outputs(name):
    program("java")
    import pypmml

    model = MODELS[name]
    rows = awkward_rows(10_000 if name == "tree 0" else 1500)
    for row in rows:
        # PMML has no integer wider than a double holds.
        if abs(row["big `one`"] or 0) > 2**53:
            row["big `one`"] = None
    evaluator = pypmml.Model.fromString(Model(model).export("pmml", prefix="rr_"))
    answers = json.loads(evaluator.predict(json.dumps([as_record(row) for row in rows], default=float)))
    outputs = [[answer.get(f"rr_{output}") for output in model.output_types] for answer in answers]
    assert_same(outputs, expected_rows(model, rows))


@pytest.mark.parametrize(
    ("name", "element"),
    [("tree 0", "TreeModel"), ("card", "Scorecard"), ("mixed", "Scorecard"), ("first with an id", "TreeModel")],
)
def test_the_shape_of_the_model_chooses_the_element(name, element):
    assert f"<{element} " in Model(MODELS[name]).export("pmml", prefix="rr_")


def test_a_control_character_is_refused():
    card = random_card(0)
    with pytest.raises(InputError, match="cannot hold"):
        Model(replace(card, required={"order": "a\0"})).export("pmml", prefix="rr_")
