"""Every export is executed, and must give the model's outputs on awkward rows."""

import json
import math
import re
from dataclasses import replace
from decimal import Decimal

import awkward
import polars as pl
import pytest
import sqlglot
import zen
from awkward import added_up, as_frame, awkward_rows, random_card, random_tree, walked
from engines import ENGINES
from hypothesis import given, settings
from hypothesis import strategies as st
from support import in_duckdb, program, tiny

from riskrules import InputError, Model
from riskrules.export.sql.dialects import DIALECTS
from riskrules.model.condition import Condition
from riskrules.model.nodes import Node, Tree
from riskrules.model.schema import Category, Column
from riskrules.model.tree import TreeModel

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")
on_every_engine = pytest.mark.parametrize("engine", ENGINES, indirect=True)
ROOT = TreeModel(awkward.METADATA, (), Tree((Node(0.2),)))


def assert_same(actual, expected):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        assert tuple(got) == wanted or list(got) == [
            pytest.approx(x, rel=1e-11) if isinstance(x, float) else x for x in wanted
        ]


def standalone(model, dialect):
    return [
        line
        for line in model.export(dialect=dialect, form="conditions").splitlines()
        if line and not line.startswith("--")
    ]


@given(st.integers(0, 10**6), st.sampled_from([2, 14, 60]))
@settings(max_examples=25)
def test_the_model_routes_as_a_plain_walk_does(seed, leaves):
    tree, card, rows = random_tree(seed, leaves, oblique=True), random_card(seed), awkward_rows(300, seed)
    assert Model(tree).score(as_frame(rows))["rule_id"].to_list() == [walked(tree, row) for row in rows]
    assert Model(card).score(as_frame(rows))["score"].to_list() == [added_up(card, row) for row in rows]


@on_every_engine
def test_no_row_is_misrouted(engine):
    frame = as_frame(awkward_rows(10_000, **engine.holds))
    engine.load("applications", frame)
    for seed in range(4 if engine.name == "spark" else 12):
        model = Model(random_tree(seed, oblique=seed % 3 == 2))
        expected = model.score(frame)
        assert_same(sorted(engine.query(model.export(dialect=engine.name))), expected.rows())
        conditions = standalone(model, engine.name)
        hits = ", ".join(f"CASE WHEN {c} THEN 1 WHEN NOT ({c}) THEN 0 END AS c{i}" for i, c in enumerate(conditions))
        found = sorted(
            engine.query(
                f"SELECT id, {model.export(dialect=engine.name, form='case')} AS bare, {hits} FROM applications"
            )
        )
        wanted = [
            (n, rule, *(int(rule == k) for k in range(1, len(conditions) + 1)))
            for n, rule in enumerate(expected["rule_id"])
        ]
        assert found == wanted


@on_every_engine
def test_a_card_gives_the_same_points_decisions_and_reasons(engine):
    frame = as_frame(awkward_rows(2000, **engine.holds))
    engine.load("applications", frame)
    for model in (Model(random_card(1)), Model(random_card(2)), Model(ROOT)):
        assert_same(sorted(engine.query(model.export(dialect=engine.name))), model.score(frame).rows())


@on_every_engine
def test_the_self_test_passes_and_catches_a_changed_cut(engine):
    for content in (random_tree(1), random_card(1), ROOT):
        assert engine.query(Model(content).export(dialect=engine.name, form="selftest")) == []
    model = tiny({"x": [1, 2, 3, 7, 8, 9], "y": [0, 0, 0, 1, 1, 1]})
    script = model.export(dialect=engine.name, form="selftest")
    assert engine.query(script) == []
    for old, new in (("<= 5", "<= 6"), ("<= 5", "< 5")):
        assert old in script
        assert engine.query(script.replace(old, new).replace("> 5", "> 6" if "6" in new else ">= 5"))


@pytest.mark.parametrize("engine", ENGINES[:4], indirect=True)
def test_the_view_uses_production_names(engine):
    model = tiny({"Debt": [1, 2, 8, 9], "y": [0, 0, 1, 1]})
    engine.load("prod", pl.DataFrame({"dti": [9, 1], "branch": ["a", "b"]}))
    engine.execute(
        model.export(
            dialect=engine.name, form="view", table="prod", columns={"debt": "dti"}, prefix="rr_", keep=["branch"]
        )
    )
    assert engine.query("SELECT branch, rr_rule_id FROM prod_scored ORDER BY branch") == [("a", 1), ("b", 2)]
    engine.execute("DROP VIEW prod_scored")


def plainly_named(model):
    return model.export, {name: re.sub(r"\W", "_", name, flags=re.ASCII) + "x" for name in model.inputs}


@pytest.mark.parametrize("dialect", [name for name, dialect in DIALECTS.items() if not dialect.executed])
def test_the_other_dialects_parse_and_say_that_they_were_not_executed(dialect):
    read = {"sqlserver": "tsql"}.get(dialect, dialect)
    for seed in range(4):
        model = Model(random_tree(seed, oblique=True))
        export, names = plainly_named(model)
        for form in ("select", "case", "view", "selftest"):
            text = export(dialect=dialect, form=form, columns=names)
            assert not isinstance(sqlglot.parse_one(text, read=read), sqlglot.exp.Command)
            assert "NOT EXECUTED" in text.splitlines()[1] and "self-test" in text.splitlines()[2]


def test_what_a_target_cannot_express_is_an_error():
    def with_column(column, first):
        rest = Condition(column.name, missing=True, rest=True, low=first.high)
        return Model(
            TreeModel(
                awkward.METADATA,
                (column,),
                Tree((Node(0.2, children=(1, 2)), Node(0.1, condition=first), Node(0.3, condition=rest))),
            )
        )

    for name, dialect in (("${x}", "spark"), ("x" * 64, "postgres"), ("a/b", "bigquery"), ('a"b', "oracle")):
        with pytest.raises(InputError, match="cannot have a column"):
            with_column(Column(name, "number", "float"), Condition(name, rest=True, high=1.0)).export(dialect=dialect)
    control = with_column(
        Column("x", "category", "text", categories=(Category("a\0", ("a\0",)),)), Condition("x", (0,))
    )
    for arguments in ({"to": "pmml"}, {"dialect": "postgres"}):
        with pytest.raises(InputError, match="cannot hold"):
            control.export(**arguments)
    with pytest.raises(InputError, match="oblique"):
        Model(random_tree(0, oblique=True)).export("jdm")
    with pytest.raises(InputError, match="export.prefix"):
        Model(random_tree(0)).export(keep=["score"])


def test_oracle_lists_stay_within_a_thousand_items():
    column = Column("x", "category", "text", categories=tuple(Category(f"c{i}", (f"c{i}",)) for i in range(1500)))
    branches = (
        Node(0.1, condition=Condition("x", tuple(range(1500)))),
        Node(0.3, condition=Condition("x", missing=True, rest=True)),
    )
    sql = Model(TreeModel(awkward.METADATA, (column,), Tree((Node(0.2, children=(1, 2)), *branches)))).export(
        dialect="oracle"
    )
    assert sorted(
        len(found.expressions) for found in sqlglot.parse_one(sql, read="oracle").find_all(sqlglot.exp.In)
    ) == [500, 500, 1000, 1000]


def test_users_text_stays_out_of_comments():
    model = Model(replace(random_tree(3), metadata=replace(awkward.METADATA, name="*/ DROP TABLE x; --\n")))
    assert "DROP" not in model.export()
    assert len(in_duckdb(model.export(), as_frame(awkward_rows(5)))) == 5


MODELS = [random_tree(0), random_tree(1), random_tree(4), random_card(0), ROOT]


def outputs_of(model, rows):
    expected = model.score(as_frame(rows)).drop("id")
    return expected.columns, expected.rows()


@pytest.mark.parametrize("content", [*MODELS, random_tree(2, oblique=True), random_tree(5, 400)])
def test_the_python_module(content):
    model, rows, module = Model(content), awkward_rows(10_000), {}
    source = model.export("python")
    assert set(re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE)) <= {"math", "numbers", "decimal"}
    exec(source, module)
    names, expected = outputs_of(model, rows)
    assert_same([[answer[name] for name in names] for answer in map(module["score"], rows)], expected)


def as_json(rows):
    return [{k: float(v) if isinstance(v, Decimal) else None if v != v else v for k, v in row.items()} for row in rows]


@pytest.mark.parametrize("content", MODELS)
def test_the_zen_decision_table(content):
    model, rows = Model(content), awkward_rows(10_000 if content is MODELS[0] else 1500, nan=False, infinite=False)
    decision = zen.ZenEngine().create_decision(model.export("jdm"))
    names, expected = outputs_of(model, rows)
    answers = (decision.evaluate(json.dumps(row))["result"] for row in as_json(rows))
    assert_same([[answer.get(name) for name in names] for answer in answers], expected)


@pytest.mark.xdist_group("pmml")
@pytest.mark.parametrize("content", [*MODELS, random_tree(2, oblique=True)])
def test_pmml_in_an_independent_evaluator(content):
    program("java")
    import pypmml

    model, rows = Model(content), awkward_rows(10_000 if content is MODELS[0] else 1500)
    # PMML has no integer wider than a double holds.
    rows = [row | {"big `one`": None} if abs(row["big `one`"] or 0) > 2**53 else row for row in rows]
    evaluator = pypmml.Model.fromString(model.export("pmml", prefix="rr_"))
    names, expected = outputs_of(model, rows)
    sent = [
        {
            k: str(v).replace("inf", "Infinity").replace("nan", "NaN")
            if isinstance(v, float | Decimal) and not math.isfinite(v)
            else v
            for k, v in row.items()
            if v is not None
        }
        for row in rows
    ]
    answers = json.loads(evaluator.predict(json.dumps(sent, default=float)))
    assert_same([[answer.get(f"rr_{name}") for name in names] for answer in answers], expected)
