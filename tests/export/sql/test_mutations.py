"""Deployed SQL with one seeded slip. If the slip changes any answer, the self-test and `verify` must both say so."""

import random
from collections import Counter

import polars as pl
import pytest
from awkward import as_frame, awkward_rows, random_card, random_tree
from engines import on_engines
from mutations import answers, fails_self_test, mutations
from support import loans

import riskrules
from riskrules import CheckFailed, Model
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.probe_table import probe_table

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")

SLIPS_OF_EACH_KIND = 6
LOANS = loans(2000).with_columns(id=pl.int_range(pl.len()))


def model_and_rows(name, engine):
    """The rows owe nothing to the probes. They show whether a slip changes an answer."""
    if name in ("tree", "scorecard"):
        config = {
            "target": {"column": "y"},
            "data": {"id": "id"},
            "decisions": {"refer_above": 0.1, "decline_above": 0.2},
        }
        rows = LOANS.with_columns(pl.col("months").fill_null(float("nan"))) if engine.holds["nan"] else LOANS
        return riskrules.fit(LOANS, config, model=name), rows
    content = random_card(1) if name == "awkward card" else random_tree(2, leaves=8)
    return Model(content), as_frame(awkward_rows(1000, **engine.holds))


def seeded_slips(sql, model, engine):
    quote = DIALECTS[engine.name].quote
    slips = list(mutations(sql, outputs=map(quote, model.content.output_types), id_name=quote("id")))
    random.Random(0).shuffle(slips)
    return slips


def probes_in_the_contract(model, engine):
    """`verify` reads a near miss of a category as that category, and rightly reports that the SQL does not."""
    probes = probe_table(model.content, DIALECTS[engine.name])
    for column in model.content.inputs:
        if column.storage == "text":
            is_kept = probes[column.name].is_in(list(column.index_of)).fill_null(True)
            probes = probes.with_columns(pl.when(is_kept).then(pl.col(column.name)).otherwise(pl.lit("(unlisted)")))
    return probes.with_columns(id=pl.int_range(pl.len()) * 2)


@on_engines("sqlite", "postgres", "mysql")
@pytest.mark.parametrize("name", ["tree", "scorecard", "awkward tree", "awkward card"])
def test_the_self_test_catches_each_slip_that_changes_an_answer(engine, name):
    model, rows = model_and_rows(name, engine)
    engine.load("applications", rows)
    sql = model.export(dialect=engine.name)
    script = model.export(dialect=engine.name, form="verdict")
    right = answers(engine, sql)
    assert not fails_self_test(engine, script, sql)

    slips = seeded_slips(sql, model, engine)[: 400 if engine.name == "sqlite" else 100]
    passed = [mutated for _, mutated in slips if not fails_self_test(engine, script, mutated)]
    assert len(passed) < 0.7 * len(slips)
    assert [mutated for mutated in passed if answers(engine, mutated) != right] == []


@on_engines("sqlite", "postgres")
@pytest.mark.parametrize("name", ["tree", "scorecard"])
def test_verify_on_the_probe_rows_catches_each_slip_that_changes_an_answer(engine, name, tmp_path):
    model, rows = model_and_rows(name, engine)
    engine.load("applications", probes_in_the_contract(model, engine))
    engine.load("others", rows)
    sql = model.export(dialect=engine.name)
    quote = DIALECTS[engine.name].quote

    def on_other_rows(text):
        return answers(engine, text.replace(quote("applications"), "others"))

    def verify(text):
        (tmp_path / "deployed.sql").write_text(text)
        return riskrules.verify(model, engine.url, sql=tmp_path / "deployed.sql")

    assert verify(sql).unreached_rules == 0
    right = on_other_rows(sql)
    caught = Counter()
    for kind, mutated in seeded_slips(sql, model, engine):
        if caught[kind] < SLIPS_OF_EACH_KIND and on_other_rows(mutated) != right:
            with pytest.raises(CheckFailed):
                verify(mutated)
            caught[kind] += 1
    assert set(caught) == {"number", "operator", "literal", "guard", "name", "id"}
