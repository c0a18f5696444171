"""The self-test passes on right SQL, and fails on changed SQL."""

import pytest
from awkward import MIXED_MODELS, ROOT, random_card, random_tree
from engines import on_every_engine
from support import tiny

from riskrules import Model


@on_every_engine
def test_it_passes(engine):
    for model in (random_tree(1), random_card(1), ROOT, MIXED_MODELS["mixed"]):
        assert engine.query(Model(model).export(dialect=engine.name, form="selftest")) == []


@pytest.mark.parametrize("name", MIXED_MODELS)
def test_it_passes_for_each_shape_of_model(duckdb_engine, name):
    assert duckdb_engine.query(Model(MIXED_MODELS[name]).export(form="selftest")) == []


@on_every_engine
def test_it_catches_a_changed_cut(engine):
    script = tiny({"x": [1, 2, 3, 7, 8, 9], "y": [0, 0, 0, 1, 1, 1]}).export(dialect=engine.name, form="selftest")
    assert engine.query(script) == []
    assert engine.query(script.replace("<= 5", "<= 6").replace("> 5", "> 6"))
    assert engine.query(script.replace("<= 5", "< 5").replace("> 5", ">= 5"))
