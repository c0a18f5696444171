"""The SQL is executed on real engines, and must give the model's outputs on awkward rows."""

from dataclasses import replace

import polars as pl
import pytest
from awkward import (
    METADATA,
    MIXED_MODELS,
    ROOT,
    as_frame,
    assert_same,
    awkward_rows,
    expected_rows,
    meets_rule,
    random_card,
    random_mixed,
    random_tree,
)
from engines import on_engines, on_every_engine
from support import in_duckdb, tiny

from riskrules import InputError, Model

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")


def select_outputs(engine, model):
    """Without the id, in its order."""
    rows = engine.query(Model(model).export(dialect=engine.name))
    return [row[1:] for row in sorted(rows, key=lambda row: row[0])]


def case_and_conditions(engine, model):
    """Per row: the bare CASE, then 1 or 0 for each stand-alone condition, or None where it is unknown."""
    export = Model(model).export
    lines = export(dialect=engine.name, form="conditions").splitlines()
    conditions = [line for line in lines if line and not line.startswith("--")]
    items = [f"{export(dialect=engine.name, form='case')} AS bare"]
    items += [f"CASE WHEN {test} THEN 1 WHEN NOT ({test}) THEN 0 END AS c{n}" for n, test in enumerate(conditions)]
    return [row[1:] for row in sorted(engine.query(f"SELECT id, {', '.join(items)} FROM applications"))]


@on_every_engine
def test_a_tree_misroutes_no_row(engine):
    rows = awkward_rows(10_000, **engine.holds)
    engine.load("applications", as_frame(rows))
    for seed in range(4 if engine.name in ("spark", "trino") else 12):
        tree = random_tree(seed, oblique=seed % 3 == 2)
        expected = expected_rows(tree, rows)
        assert_same(select_outputs(engine, tree), expected)
        hits = [(rule_id, *(int(leaf.id == rule_id) for leaf in tree.leaves)) for rule_id, *_ in expected]
        assert case_and_conditions(engine, tree) == hits


@on_every_engine
def test_a_card_gives_the_same_points_decisions_and_reasons(engine):
    rows = awkward_rows(2000, **engine.holds)
    engine.load("applications", as_frame(rows))
    for model in (random_card(1), random_card(2), ROOT):
        assert_same(select_outputs(engine, model), expected_rows(model, rows))


@on_every_engine
def test_first_and_sum_tables_give_what_a_slow_scorer_gives(engine):
    rows = awkward_rows(600, **engine.holds)
    engine.load("applications", as_frame(rows))
    for model in (*MIXED_MODELS.values(), random_mixed(5, oblique=True)):
        expected = expected_rows(model, rows)
        assert_same(select_outputs(engine, model), expected)
        rules = [rule for table in model.tables for rule in table.rules]
        hits = [[int(meets_rule(model, rule, row)) for rule in rules] for row in rows]
        wanted = [(outputs[0], *own_hits) for outputs, own_hits in zip(expected, hits, strict=True)]
        assert_same(case_and_conditions(engine, model), wanted)


@on_engines("duckdb", "sqlite", "postgres", "mysql")
def test_the_view_uses_production_names(engine):
    model = tiny({"Debt": [1, 2, 8, 9], "y": [0, 0, 1, 1]})
    engine.load("prod", pl.DataFrame({"dti": [9, 1], "branch": ["a", "b"]}))
    names = {"table": "prod", "columns": {"debt": "dti"}, "prefix": "rr_", "keep": ["branch"]}
    engine.execute(model.export(dialect=engine.name, form="view", **names))
    assert engine.query("SELECT branch, rr_rule_id FROM prod_scored ORDER BY branch") == [("a", 1), ("b", 2)]
    engine.execute("DROP VIEW prod_scored")


def test_the_conditions_say_how_each_table_is_read():
    def notes(model):
        lines = Model(model).export(form="conditions").splitlines()
        return [line for line in lines if " row " in line and line.startswith("--") and "Refer" not in line]

    policy, limits, flags, bins = notes(MIXED_MODELS["mixed"])
    assert "Only the first" in policy and "Only the first" in limits
    assert "Each that it meets counts" in flags
    assert "exactly one of these" in bins
    assert "exactly one of these" in notes(random_tree(0, leaves=2))[0]
    assert "exactly one condition of each input" in notes(random_card(0))[0]


def test_users_text_stays_out_of_comments():
    model = Model(replace(random_tree(3), metadata=replace(METADATA, name="*/ DROP TABLE x; --\n")))
    assert "DROP" not in model.export()
    assert len(in_duckdb(model.export(), as_frame(awkward_rows(5)))) == 5


def test_a_kept_column_cannot_share_its_name_with_an_output():
    with pytest.raises(InputError, match=r"export\.prefix"):
        Model(random_card(0)).export(keep="pd")


def test_a_working_value_gives_way_to_a_kept_column():
    card = Model(random_card(0))
    rows = as_frame(awkward_rows(200)).with_columns(top_key_1=pl.col("id") + 7)
    found = in_duckdb(card.export(keep="top_key_1"), rows).sort("id")
    assert_same(found.rows(), card.score(rows, keep=["top_key_1"]).rows())
