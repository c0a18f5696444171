"""Derived columns and strategies in SQL, against the model on real engines."""

from awkward import assert_same
from awkward_strategies import (
    SCORERS,
    as_frame,
    exact_outputs,
    random_strategy,
    rows_with_operands,
    showing_each_formula,
)
from engines import on_engines, on_every_engine

from riskrules import Model
from riskrules.export.naming import Naming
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
    for seed in range(2 if engine.name in SLOW_ENGINES else 6):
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
    for seed in range(len(SCORERS) * (1 if engine.name in SLOW_ENGINES else 2)):
        strategy = random_strategy(seed)
        assert_same(by_id(engine, Model(strategy).export(dialect=engine.name)), exact_outputs(strategy, rows))


@on_engines("duckdb", "sqlite", "postgres", "mysql", "clickhouse")
def test_the_bare_case_gives_the_decision_and_no_condition_is_ever_unknown(engine):
    rows = loaded_rows(engine)
    for seed in range(len(SCORERS)):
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
    for seed in range(1 if engine.name in SLOW_ENGINES else 3):
        assert engine.query(Model(random_strategy(seed)).export(dialect=engine.name, form="selftest")) == []
