"""The PMML is executed by JPMML and by pypmml, and must give the model's outputs on awkward rows."""

import json
import math
import re
from dataclasses import replace
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
from awkward import (
    INPUTS,
    MIXED_MODELS,
    ROOT,
    SCHEMA,
    assert_same,
    awkward_rows,
    expected_rows,
    random_card,
    random_mixed,
    random_tree,
)
from awkward_strategies import DERIVED_MODELS, derived_model, exact_outputs, rows_with_operands
from code_words import word_answers, word_applicants, word_strategy
from support import program

from riskrules import InputError, Model
from riskrules.model.decisions import REASONS, Cutoffs
from riskrules.model.reasons import Reason

pytestmark = [
    pytest.mark.filterwarnings("ignore:Rows that differ from a known category"),
    pytest.mark.filterwarnings("ignore:DataFrame is highly fragmented"),
    pytest.mark.xdist_group("pmml"),
]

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


def pmml_rows(count):
    """PMML has no integer wider than a double holds."""
    rows = awkward_rows(count)
    return [row | {"big `one`": None} if abs(row["big `one`"] or 0) > 2**53 else row for row in rows]


def by_pypmml(text, rows):
    import pypmml

    records = json.dumps([as_record(row) for row in rows], default=float)
    return json.loads(pypmml.Model.fromString(text).predict(records))


def by_jpmml(text, rows):
    import jpmml_evaluator

    # py4j runs Java in a process of its own.
    evaluator = jpmml_evaluator.make_evaluator(text.encode(), backend="py4j")
    cells = [{name: float(x) if isinstance(x, Decimal) else x for name, x in row.items()} for row in rows]
    frame = pd.DataFrame(cells, dtype=object)
    answers, errors = evaluator.evaluateAll(frame, nan_as_missing=False, error_col=None, parallelism=1)
    assert errors is None, errors.dropna().iloc[0]
    return answers.astype(object).where(answers.notna(), None).to_dict("records")


@pytest.fixture(scope="module", autouse=True)
def stop_java():
    """JPMML's process would outlive the tests."""
    yield
    from jpmml_evaluator.py4j import Py4JBackend

    if Py4JBackend.gateway:
        Py4JBackend.destroyGateway()


@pytest.fixture(params=[by_jpmml, by_pypmml], ids=["jpmml", "pypmml"])
def evaluate(request):
    program("java")
    return request.param


def exported(model):
    return Model(model).export("pmml", prefix="rr_")


def outputs_of(model, answers):
    return [[answer.get(f"rr_{output}") for output in model.output_types] for answer in answers]


def reason_codes_of(answers):
    """pypmml repeats the last code where there are fewer than four."""
    codes = [[answer.get(f"rr_reason_code_{rank}") for rank in (1, 2, 3, 4)] for answer in answers]
    return [[code for code in dict.fromkeys(own) if code is not None] for own in codes]


def reasons_if_declined(card, rows):
    """The model's reasons, were every application complete and declined."""
    strict = replace(card, cutoffs=Cutoffs(10**6, 10**6), required={}, general_reason=None)
    frame = pl.DataFrame(rows, SCHEMA | {column.name: pl.Float64 for column in card.inputs if column not in INPUTS})
    return [[text for text in own if text] for own in Model(strict).score(frame)[list(REASONS)].rows()]


@pytest.mark.parametrize("name", MODELS)
def test_the_evaluator_gives_the_models_outputs(name, evaluate):
    model = MODELS[name]
    rows = pmml_rows(10_000 if name == "tree 0" and evaluate is by_pypmml else 1500)
    assert_same(outputs_of(model, evaluate(exported(model), rows)), expected_rows(model, rows))


def reworded(card, shared=()):
    """With wordings that XML escapes, and no two columns alike, except that those at `shared` have one reason."""
    items = []
    for position, item in enumerate(card.characteristics):
        variants = [replace(own, text=f"{own.text} <{position}> R&D\r\n") for own in item.reason.variants]
        reason = Reason.fixed(" Shared & so ") if position in shared else Reason(tuple(variants))
        items.append(replace(item, reason=reason))
    return replace(card, characteristics=tuple(items), required={"order": "Lacks <order> & more"})


@pytest.mark.parametrize(("seed", "shared"), [(0, ()), (1, (1, 4, 6)), (2, (0, 7))])
def test_the_reason_codes_are_the_models_reasons(seed, shared, evaluate):
    card = reworded(random_card(seed), shared)
    rows = pmml_rows(1000)
    answers = evaluate(exported(card), rows)
    assert reason_codes_of(answers) == reasons_if_declined(card, rows)
    assert_same(outputs_of(card, answers), expected_rows(card, rows))


def test_whole_baselines_would_give_other_reason_codes(evaluate):
    card = reworded(random_card(0))
    rows = pmml_rows(200)
    text = re.sub(r'(?<=baselineScore=")[\d.]+', lambda match: str(round(float(match[0]))), exported(card))
    assert reason_codes_of(evaluate(text, rows)) != reasons_if_declined(card, rows)


def test_a_column_without_a_reason_gives_no_code(evaluate):
    card = reworded(random_card(3))
    items = [replace(item, reason=None) if number % 2 else item for number, item in enumerate(card.characteristics)]
    card = replace(card, characteristics=tuple(items))
    rows = pmml_rows(300)
    assert reason_codes_of(evaluate(exported(card), rows)) == reasons_if_declined(card, rows)


def test_points_that_add_up_in_one_table_give_one_code(evaluate):
    model = MODELS["mixed"]
    answers = evaluate(exported(model), pmml_rows(300))
    adverse = [answer for answer in answers if answer.get("rr_reason_1")]
    reasons = [[answer[f"rr_{name}"] for name in REASONS if answer.get(f"rr_{name}")] for answer in adverse]
    assert len(adverse) > 50
    assert reason_codes_of(adverse) == reasons


def test_a_card_of_sixty_columns_is_evaluated(wide_card, wide_rows, evaluate):
    answers = evaluate(exported(wide_card), wide_rows)
    assert reason_codes_of(answers) == reasons_if_declined(wide_card, wide_rows)
    assert_same(outputs_of(wide_card, answers), Model(wide_card).score(pl.DataFrame(wide_rows)).drop("id").rows())


def test_a_card_without_decisions_has_no_reason_codes(evaluate):
    card = replace(random_card(0), cutoffs=None, required={})
    rows = pmml_rows(100)
    assert "reasonCode=" not in exported(card)
    assert_same(outputs_of(card, evaluate(exported(card), rows)), expected_rows(card, rows))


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


@pytest.mark.parametrize("name", DERIVED_MODELS)
def test_the_evaluator_works_out_derived_columns(name, evaluate):
    model = derived_model(name)
    rows = rows_with_operands(150)
    with_texts = [row | {name: row[name] and str(row[name]) for name in ("opened", "applied at")} for row in rows]
    assert_same(outputs_of(model, evaluate(exported(model), with_texts)), exact_outputs(model, rows))


def test_code_words_are_read_among_numbers(evaluate):
    model = word_strategy().content
    answers = evaluate(exported(model), word_applicants().to_dicts())
    assert_same(
        [[answer.get(f"rr_{name}") for name in model.output_types] for answer in answers], word_answers().rows()
    )
