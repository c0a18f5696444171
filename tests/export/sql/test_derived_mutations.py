"""A strategy's SQL with one slip in a formula. If the slip changes any answer, the self-test must fail."""

import re

from engines import on_engines
from lending import lending_rows, lending_strategy
from mutations import answers, fails_self_test, mutations

import riskrules
from riskrules.export.sql.dialects import DIALECTS

AGE = "age(t.applied, t.opened)"
# By engine: what the export says, and a slip in it.
SLIPS = {
    "sqlite": {
        "whole-number division": (r"CAST\((t.`(amount|income)`) AS REAL\)", r"\1"),
        "a zero divisor gives 0": (
            r"(CAST\(t.`balance` .*) AS `use`",
            r"COALESCE(\1, CASE WHEN t.`limit` = 0 THEN 0 END) AS `use`",
        ),
        "a special code is a number": (r"NOT IN \(-8, -7\)", "NOT IN (-8)"),
        "weeks": (r"\) \* 12", ") * 52"),
        "months of 30 days": (
            r"(?s)CAST\(\(strftime.*?AS `history`",
            "CAST((julianday(t.`applied`) - julianday(t.`opened`)) / 30 AS INTEGER) AS `history`",
        ),
        "a blank is the least": (r"(MIN\(.*, 2e0\)) AS", r"COALESCE(\1, 2e0) AS"),
        ">= for > in a policy rule": (r"> 0\.5 THEN 1\n", ">= 0.5 THEN 1\n"),
        "text ignores case": (r"t.`purpose` IN", "lower(t.`purpose`) IN"),
    },
    "postgres": {
        "whole-number division": (r'CAST\((t."(amount|income)") AS DOUBLE PRECISION\)', r"\1"),
        "no guard on the divisor": (r'NULLIF\((CAST\(t."income" AS DOUBLE PRECISION\)), 0\)', r"\1"),
        "no guard against NaN": (r""" AND t."use" <> 'NaN'::float8""", ""),
        "whole months": (
            r'(?s)CAST\(\(EXTRACT.*?AS "history"',
            f'EXTRACT(YEAR FROM {AGE}) * 12 + EXTRACT(MONTH FROM {AGE}) AS "history"',
        ),
        "quarters": (r"EXTRACT\(MONTH", "EXTRACT(QUARTER"),
        "LEAST skips a blank": (r"CASE WHEN [^\n]*? THEN (LEAST[^\n]*) END AS", r"\1 AS"),
    },
}


@on_engines(*SLIPS)
def test_the_self_test_fails_for_each_common_slip(engine):
    model = lending_strategy()
    sql = model.export(dialect=engine.name)
    script = model.export(dialect=engine.name, form="verdict")
    assert not fails_self_test(engine, script, sql)
    for name, (pattern, slip) in SLIPS[engine.name].items():
        slipped = re.sub(pattern, slip, sql)
        assert slipped != sql, name
        assert fails_self_test(engine, script, slipped), name


@on_engines("sqlite")
def test_the_self_test_catches_each_slip_in_the_formulas_and_rules_that_changes_an_answer(engine):
    model = lending_strategy()
    engine.load("applications", lending_rows(1500, seed=1))
    sql = model.export(dialect=engine.name)
    script = model.export(dialect=engine.name, form="verdict")
    right = answers(engine, sql)

    end = sql.index("FROM step_2_derived")  # of the rules
    quote = DIALECTS[engine.name].quote
    slips = [own + sql[end:] for kind, own in mutations(sql[:end], outputs=(), id_name=quote("id")) if kind != "id"]
    passed = [slipped for slipped in slips if not fails_self_test(engine, script, slipped)]
    assert len(passed) < 0.4 * len(slips)
    assert [slipped for slipped in passed if answers(engine, slipped) != right] == []


@on_engines("sqlite")
def test_the_self_test_of_a_long_policy_fails_for_slips_in_early_and_late_rules(engine):
    limits = [(12_000 - 100 * number, 12_500 + 1000 * number) for number in range(30)]
    policy = [
        {"name": f"Over {low}", "when": f"amount > {low} AND income < {high} AND inquiries = {number}"}
        for number, (low, high) in enumerate(limits)
    ]
    config = {"data": {"id": "id"}, "target": {"column": "y"}, "policy": policy, "strategy": ["policy"]}
    model = riskrules.fit(lending_rows(1000), config, model="strategy")
    sql = model.export(dialect=engine.name)
    script = model.export(dialect=engine.name, form="verdict")
    assert not fails_self_test(engine, script, sql)
    for low, high in limits[::4]:
        for right, slip in ((f"> {low}", f">= {low}"), (f"< {high}", f"< {high - 1}")):
            assert right in sql
            assert fails_self_test(engine, script, sql.replace(right, slip)), slip
