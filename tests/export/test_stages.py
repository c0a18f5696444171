"""Where each formula is placed, and how it is written."""

from dataclasses import replace

import pytest
from awkward import MIXED_MODELS, Mixed, random_card

from riskrules import InputError
from riskrules.export.formulas import value_types, write_formula
from riskrules.export.naming import Naming
from riskrules.export.plan import plan_of
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.writer import Sql
from riskrules.export.stages import stages
from riskrules.model.formulas import Binary, Choice, Constant, Name, Sum
from riskrules.model.steps import AddPoints

A = Name("a")
B = Name("b")


def sqlite(model):
    return Sql(model, DIALECTS["sqlite"], Naming())


def test_each_formula_stands_in_the_first_stage_after_all_that_it_uses():
    model = MIXED_MODELS["mixed"]
    assert [set(stage) for stage in stages(plan_of(model), sqlite(model))] == [
        {"policy_id", "rate", "note", "is_manual", "flag_points", "flags", "loading", "base_points"},
        {"action", "score", "reason_key_1", "reason_key_2", "reason_3", "reason_4"},
        {"pd", "lost per flag", "top_key_1"},
        {"decision", "cost", "reason_1", "top_key_2"},
        {"reason_2"},
    ]


def test_working_values_get_the_type_of_their_formula():
    types = value_types(MIXED_MODELS["mixed"])
    assert (types["lost per flag"], types["top_key_1"]) == (float, int)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (Binary(A, "-", Sum([A, B])), -2),
        (Binary(A, "-", Sum([Binary(A, "-", B)])), 2),
        (Binary(A, "/", B), 3.5),
        (Binary(A, "/", Constant(2.0)), 3.5),
        (Sum([]), 0),
        (Choice([]), None),
        (Binary(A, "-", Choice([], otherwise=Sum([A, B]))), -2),
    ],
)
def test_a_formula_means_in_sql_what_it_means_in_arithmetic(sqlite_engine, formula, expected):
    text = write_formula(formula, sqlite(random_card(0)), {"a": int, "b": int})
    assert sqlite_engine.query(f"SELECT {text} FROM (SELECT 7 AS a, 2 AS b) r") == [(expected,)]


def test_a_name_with_two_meanings_is_refused(monkeypatch):
    monkeypatch.setattr(Mixed, "steps", (AddPoints(points=("flags",)), AddPoints(points=("flag_points",))))
    model = replace(MIXED_MODELS["sum"])  # a copy, since a model keeps its output types
    with pytest.raises(InputError, match="'score' two meanings"):
        stages(plan_of(model), sqlite(model))
