"""Derived columns and strategies in SQL, against the model on real engines."""

import re
from dataclasses import replace

import polars as pl
import pytest
import sqlglot
from awkward import assert_same
from awkward_strategies import (
    HOUSING,
    SCORERS,
    as_frame,
    exact_outputs,
    random_strategy,
    rows_with_operands,
    showing_each_formula,
)
from engines import on_engines, on_every_engine
from lending import lending_rows, lending_strategy
from support import in_duckdb

import riskrules
from riskrules import Model
from riskrules.export.naming import Naming
from riskrules.export.probes import probe_rows
from riskrules.export.sql.check import SqlCheck
from riskrules.export.sql.derived_steps import derived_steps
from riskrules.export.sql.dialects import DIALECTS
from riskrules.export.sql.inline import rule_conditions
from riskrules.export.sql.writer import Sql, finished

ROWS = 300
SLOW_ENGINES = ("spark", "trino")


def loaded_rows(engine):
    rows = rows_with_operands(ROWS, **engine.holds)
    engine.load("applications", as_frame(rows))
    return rows


def by_id(engine, query):
    return [row[1:] for row in sorted(engine.query(finished(query)), key=lambda row: row[0])]


@on_every_engine
def test_random_formulas_give_the_same_bits(engine):
    rows = loaded_rows(engine)
    for seed in range(1 if engine.name in SLOW_ENGINES else 3):
        model = showing_each_formula(seed)
        derivations = model.derivations
        sql = Sql(model, DIALECTS[engine.name], Naming())
        source = "applications"
        for step in derived_steps(sql, ["id"]):
            source = f"(SELECT {', '.join(f'{value} AS {name}' for name, value in step.items())} FROM {source} t)"
        found = by_id(engine, f"SELECT id, {', '.join(map(sql.field, model.columns))} FROM {source} t")

        expected = derivations.added_to(as_frame(rows))
        for derived, values in zip(derivations.derived, zip(*found, strict=True), strict=True):
            # To the rules, a NaN is a blank.
            assert [value if value == value else None for value in values] == expected[derived.name].to_list(), derived


@on_every_engine
def test_random_strategies_agree_on_every_output(engine):
    rows = loaded_rows(engine)
    for seed in range(len(SCORERS)):
        strategy = random_strategy(seed)
        assert_same(by_id(engine, Model(strategy).export(dialect=engine.name)), exact_outputs(strategy, rows))


@on_engines("duckdb", "sqlite", "postgres", "mysql", "clickhouse")
def test_the_bare_case_gives_the_decision_and_no_condition_is_ever_unknown(engine):
    rows = loaded_rows(engine)
    for seed in (0, 2, 5):
        strategy = random_strategy(seed)
        case = Model(strategy).export(dialect=engine.name, form="case")
        assert by_id(engine, f"SELECT id,\n{case} FROM applications") == [
            row[:1] for row in exact_outputs(strategy, rows)
        ]

        conditions = rule_conditions(strategy, DIALECTS[engine.name], Naming()).values()
        found = by_id(engine, f"SELECT id, {', '.join(conditions)} FROM applications")
        values = strategy.encode(as_frame(rows))
        masks = [mask.tolist() for table in strategy.tables for mask in table.masks(values, ROWS)]
        assert found == list(zip(*masks, strict=True))


@on_every_engine
def test_the_self_test_passes(engine):
    assert engine.query(lending_strategy().export(dialect=engine.name, form="selftest")) == []


@pytest.mark.parametrize("dialect", [name for name, dialect in DIALECTS.items() if not dialect.executed])
@pytest.mark.parametrize("form", ["select", "case"])
def test_the_other_dialects_parse_and_use_no_test_as_a_value(dialect, form):
    for model in (random_strategy(0), random_strategy(1)):
        sql = Model(model).export(
            dialect=dialect, form=form, columns={"debt/income": "dti", HOUSING: "housing"}, prefix="r_"
        )
        query = sqlglot.parse_one(sql, read="tsql" if dialect == "sqlserver" else dialect)
        values = [own.this for own in query.find_all(sqlglot.exp.Alias)]
        values += [own.args["true"] for own in query.find_all(sqlglot.exp.If)]
        assert not [own for own in values if isinstance(own, sqlglot.exp.Predicate | sqlglot.exp.Connector)]


def test_production_names_a_prefix_and_a_kept_column_with_a_derived_name():
    model = lending_strategy()
    rows = lending_rows(300)
    table = rows.rename({"amount": "history", "income": "Income"}).with_columns(ratio=-pl.col("id"))
    sql = model.export(columns={"amount": "history", "income": "Income", "use": "UTIL"}, prefix="rr_", keep=["ratio"])
    assert 'AS "UTIL"' in sql
    found = in_duckdb(sql, table).sort("id")
    assert found["ratio"].equals(table["ratio"])
    assert_same(found.drop("ratio").rows(), model.score(rows).rows())


@on_engines("duckdb", "sqlite", "postgres", "mysql")
def test_a_long_chain_is_worked_out_link_by_link(engine):
    """Written out, the last formula would read x a million times."""
    derive = {"d0": "x / 3"} | {f"d{n}": f"(d{n - 1} + d{n - 1}) / 2" for n in range(1, 21)}
    rows = pl.DataFrame({"id": range(200), "x": range(200), "y": [0] * 100 + [1] * 100})
    config = {"data": {"id": "id"}, "target": {"column": "y"}, "derive": derive, "features": {"include": ["d20"]}}
    model = riskrules.fit(rows, config)
    engine.load("applications", rows)
    assert_same(by_id(engine, model.export(dialect=engine.name)), model.score(rows).drop("id").rows())

    case = model.export(dialect=engine.name, form="case")
    assert "are read by name" in case
    assert len(case) < 1000
    assert SqlCheck.of(model.content).mismatches(rows, model.content.encode(rows), len(rows)) == 0


@pytest.mark.parametrize("form", ["select", "case", "conditions", "view"])
def test_no_formula_and_no_name_of_a_rule_stands_in_a_comment(form):
    comments = re.findall("--.*", Model(random_strategy(0)).export(form=form))
    assert any("Policy rule 1: decline" in comment for comment in comments)
    assert not [comment for comment in comments if re.search(r"formula \d|test \d|It's rule|比率", comment)]


def test_the_contract_gives_the_operands_and_each_formula():
    contract = lending_strategy().export(dialect="postgres", form="contract")
    assert '"opened"  DATE\n  A date' in contract
    assert '"purpose"  TEXT\n  Text, which formulas compare exactly.' in contract
    assert '\nuse\n  Formula: balance / "limit"\n' in contract
    assert "\npolicy_rule_3\n  Policy test: applied < DATE" in contract
    assert "policy_rule_1" not in contract


def test_the_check_of_a_run_passes_on_the_probes_of_a_random_strategy():
    strategy = random_strategy(2)
    probes = probe_rows(strategy)
    check = SqlCheck.of(strategy)
    assert check.mismatches(probes, strategy.encode(probes), len(probes)) == 0
    slipped = replace(check, query=check.query.replace("NULLIF(", "GREATEST("))
    assert slipped.mismatches(probes, strategy.encode(probes), len(probes)) > 0
