"""Users' SQL conditions."""

import duckdb
import numpy as np
import polars as pl
import pytest
from clean_table import CLEAN
from support import finding, loans

import riskrules
from riskrules import InputError
from riskrules.data.sample.sql_conditions import SqlCondition, evaluate_all


@pytest.mark.parametrize(
    "sql",
    [
        "y > (SELECT count(*) FROM 'secret.csv')",
        "y = 1; COPY (SELECT 1) TO 'secret.csv'",
        "y = 1) OR (true",
        "y = 1 FROM read_csv('secret.csv')",
        "y = 1 UNION SELECT true",
        "y > avg(y) OVER ()",
        "y > avg(y)",
        "max(y) > 0",
        "current_setting('threads') > 0",
        "income",
        "y >",
    ],
)
def test_a_condition_reads_its_own_row_and_nothing_else(sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="data.where"):
        SqlCondition.parse("data.where", sql, CLEAN.columns).evaluate(CLEAN)
    assert not list(tmp_path.iterdir())


def test_a_condition_sees_typed_columns_by_any_case():
    found = SqlCondition.parse("k", "OPENED >= '2018-05-10' AND \"Income\" > 0 -- why", CLEAN.columns).evaluate(CLEAN)
    assert found.to_list()[:4] == [False, None, False, True]
    with pytest.raises(InputError, match="Did you mean 'income'"):
        SqlCondition.parse("k", "incom > 1", CLEAN.columns)


def test_a_long_in_list_keeps_the_order_of_many_rows():
    frame = pl.DataFrame({"a": np.random.default_rng(0).integers(0, 20, 600_000)})
    result = SqlCondition.parse("data.where", "a IN (1, 3, 5, 7, 9, 11, 13)", ["a"]).evaluate(frame)
    assert (result == frame["a"].is_in([1, 3, 5, 7, 9, 11, 13])).all()


def termed():
    return loans(4000).with_columns(term=pl.Series([" 36 months", " 60 months"] * 2000))


def test_rows_that_the_filter_drops_for_a_blank_are_named(run):
    frame = termed()
    result = run(frame, data={"where": "NOT (months < 12 OR debt > 500)"})
    dropped = f"drops {frame['months'].null_count():,} rows for which it is NULL"
    found = finding(result, "filter")
    assert (found["status"], found["columns"]) == ("review", ["months"])
    assert dropped in found["message"] and dropped in " ".join(result.summary["reading"])
    assert finding(run(frame, data={"where": "months >= 12 OR months IS NULL"}), "filter")["status"] == "pass"


@pytest.mark.parametrize("written", ["60 months", "60 MONTHS", " 60 monhts"])
def test_a_near_spelling_is_suggested(run, written):
    suggestion = "misses the ' 60 months' that term holds"
    with pytest.raises(riskrules.InputError, match=suggestion):
        run(termed(), data={"where": f"term = '{written}'"})
    assert suggestion in finding(run(termed(), data={"where": f"term NOT IN ('{written}')"}), "filter")["message"]

    policy = [{"name": "Long", "when": f"term = '{written}' OR debt > 60"}]
    dead = finding(riskrules.audit({"target": {"column": "y"}, "policy": policy}, data=termed()), "policy_dead")
    assert dead["status"] == "review" and suggestion in dead["message"]


def test_another_value_is_no_near_spelling():
    policy = [{"name": "Longer", "when": "term = ' 66 months'"}]
    dead = finding(riskrules.audit({"target": {"column": "y"}, "policy": policy}, data=termed()), "policy_dead")
    assert dead["message"] == "Rules that hit no row: Longer."


def parsed(frame, *conditions):
    return [SqlCondition.parse(f"policy[{n}].when", sql, frame.columns) for n, sql in enumerate(conditions)]


def test_many_conditions_share_one_database(monkeypatch):
    frame = pl.DataFrame({"a": [1, 2, None], "result_0": ["x", "y", "x"]})
    conditions = parsed(frame, "a > 1 -- why", "A IN (1, 3, 5, 7, 9, 11, 13)", "result_0 = 'x'", "true")
    opened = []
    connect = duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda **settings: opened.append(settings) or connect(**settings))
    results = [result.to_list() for result in evaluate_all(parsed(frame, "a < 2") + conditions, frame)]
    assert results == [[True, False, None], [False, True, None], [True, False, None], [True, False, True], [True] * 3]
    assert len(opened) == 1


def test_conditions_on_columns_that_differ_only_in_case_read_each_their_own():
    frame = pl.DataFrame({"a": [1], "A": [-1]})
    assert [result.item() for result in evaluate_all(parsed(frame, "a > 0", "A > 0"), frame)] == [True, False]


@pytest.mark.parametrize("sql", ["max(a) > 0", "a + 1", "CAST(b AS INT) > 0", "unnest([true, false])"])
def test_among_many_conditions_the_faulty_one_is_named(sql):
    frame = pl.DataFrame({"a": [1, 2], "b": ["x", "y"]})
    with pytest.raises(InputError, match=r"policy\[1\]"):
        evaluate_all(parsed(frame, "a > 1", sql, "b = 'x'"), frame)
