"""Each export, on a number column that holds words and is therefore text."""

import polars as pl
import pytest
from code_words import word_answers, word_applicants, word_strategy
from engines import on_engines, on_every_engine
from support import tiny

import riskrules

JUNK = {"bureau": "Frozen", "lines": 1}


@on_every_engine
def test_the_self_test_passes_and_an_unlisted_word_stops_the_query(engine):
    cells = {"bureau": ["NoHit", "无记录", "NA", "1", "9.5"] * 10, "y": [1, 0, 0, 0, 1] * 10}
    model = tiny(cells, columns={"bureau": {"special": ["NoHit", "无记录"]}})
    assert engine.query(model.export(dialect=engine.name, form="selftest")) == []
    engine.load("worded", pl.DataFrame([JUNK]))
    with pytest.raises(Exception, match=r"Frozen|out of range"):
        engine.query(model.export(dialect=engine.name, table="worded"))


def test_the_self_test_tries_each_spelling(duckdb_engine):
    script = word_strategy().export(form="selftest")
    assert duckdb_engine.query(script) == []
    for spelling in ("'NOHIT '", "'无记录'", "'NA'"):
        with pytest.raises(Exception, match="Could not convert"):
            duckdb_engine.query(script.replace(spelling, "'other'"))


@on_engines("sqlite")
def test_verify_agrees_on_the_table_as_it_is_held_and_names_a_wrong_word(engine):
    engine.load("worded", word_applicants())
    riskrules.verify(word_strategy(), engine.url, table="worded")
    query = word_strategy().export(dialect="sqlite", table="worded")
    assert engine.query(query) == word_answers().rows()
    engine.load("worded", pl.DataFrame([JUNK]))
    with pytest.raises(riskrules.CheckFailed, match="'bureau' holds a text that is no plain number and no listed word"):
        riskrules.verify(word_strategy(), engine.url, table="worded")


def test_the_python_module_agrees():
    module = {}
    exec(word_strategy().export("python"), module)
    assert [module["score"](row) for row in word_applicants().to_dicts()] == word_answers().to_dicts()
    with pytest.raises(ValueError, match="Frozen"):
        module["score"](JUNK)


def test_the_contract_names_the_words():
    contract = word_strategy().export(form="contract")
    assert '"bureau"  VARCHAR' in contract
    assert 'Special codes, kept as they are: -9, "NoHit", "无记录".' in contract
    assert "These count as a blank: '', 'NA', 'unknown', -8." in contract
