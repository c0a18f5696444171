"""Formulas that cannot be used, and columns that a formula must not hide."""

import datetime
from decimal import Decimal

import polars as pl
import pytest
from support import loans, opened_loans

import riskrules
from riskrules.data.sample.features import choose_features

FRAME = loans(300).with_columns(
    day=datetime.date(2011, 5, 1),
    id=pl.int_range(pl.len()),
    sex=pl.Series(["F", "M"] * 150),
    recoveries=pl.col("noise") * 2,
    single=pl.lit(0.1, pl.Float32),
    money=pl.lit(Decimal("0.10")),
    nothing=None,
)


def features_with(**sections):
    with opened_loans(FRAME, **sections) as opened:
        return choose_features(opened)


def in_strategy(when):
    return {"policy": [{"name": "Rule", "when": when}], "strategy": ["policy", "tree"]}


@pytest.mark.parametrize(
    "formula, cause",
    [
        ("dept / 2", "there is no column 'dept'. Did you mean 'debt'?"),
        ("own + 1", "cycle: 'own' reads 'own'"),
        ("sqrt(debt)", "uses SQRT(debt), which is outside the list"),
        ("debt % 2", "outside the list"),
        ("CAST(debt AS INT)", "outside the list"),
        ("late IN (SELECT 1)", "needs a list of values"),
        ("debt +", "cannot be read"),
        ("job = 'Self", "cannot be read"),
        ("debt; late", "is not one formula"),
        ("date_diff(day, day)", "date_diff"),
        ("date_diff('week', day, day)", "'quarter' or 'year'"),
        ("date_diff('day', debt, day)", "holds cells that are no dates"),
        ("day > '1/2/2011'", "needs a date where it has '1/2/2011'"),
        ("day + 1", "needs a number where column 'day' is a date"),
        ("coalesce(day, day)", "gives a date"),
        ("job * 2", "needs a number where column 'job' is text"),
        ("debt AND late", "Add a comparison"),
        ("job > 'A'", "puts texts in order"),
        ("job = sex", "compares two text columns"),
        ("1 < debt < 5", "chains comparisons"),
        ("debt = NULL", "Write IS NULL"),
        ("nothing + 1", "which is empty"),
        ("1 + 2", "reads no column"),
        ("debt * 1e999", "beyond 1e100"),
        ("y * 2", "reads 'y', which is the outcome"),
        pytest.param("debt" + " + 1" * 70, "more than 60 operations deep", id="deep"),
        pytest.param("(" * 2000 + "debt" + ")" * 2000, "nested too deeply", id="brackets"),
        pytest.param(" OR ".join(["debt = 1"] * 2000), "more than 5,000 steps", id="wide"),
        pytest.param("debt" + " " * 50_000, "longer than 50,000 characters", id="long"),
    ],
)
def test_a_formula_is_refused_with_its_cause(formula, cause):
    with pytest.raises(riskrules.InputError, match="^derive.own: ") as error:
        features_with(derive={"own": formula})
    assert cause in str(error.value)


@pytest.mark.parametrize(
    "sections, cause",
    [
        ({"derive": {"a": "B + 1", "b": "a + debt"}}, "form a cycle"),
        ({"derive": {"Debt": "late"}}, "derive.Debt: the table already has a column 'debt'"),
        ({"derive": {"Score": "late"}}, "name of a model's output"),
        ({"derive": {"a": "late", "A": "debt"}}, "cannot tell 'A' from 'a'"),
        ({"derive": {"a": "late"}, "data": {"weight": "a"}}, "data.weight: 'a' is a derived column"),
        ({"derive": {"a": "sex = 'F'"}, "features": {"include": ["a"]}}, "protected column (derived from sex: sex)"),
        ({"derive": {"a": "late + 1"}, "target": {"bad_when": "late > 0"}}, "reads 'late', which defines the outcome"),
        ({"features": {"include": ["late"]}, "target": {"bad_when": "late > 0"}}, "cannot be an input too"),
        ({"target": {"bad_when": "late > 0", "good_when": "late < 2"}}, "rows meet both"),
        ({"target": {"bad_when": "late > 99"}}, "holds in no row"),
        ({"target": {"bad_when": "months >= 0"}}, "is false in no row"),
        ({"target": {"bad_when": "late"}}, "target.bad_when: 'late' needs true or false"),
        ({"target": {"bad_when": "late > 0", "column": "y"}}, "target.column: target.bad_when and good_when take"),
        ({"target": {"bad_when": "late > 0", "kind": "amount"}}, "gives a good-or-bad outcome"),
        ({"target": {"good_when": "late > 0"}}, "goes with target.bad_when"),
        (in_strategy("job LIKE 'S%'"), "move its calculation to derive"),
        (in_strategy("y = 1"), "policy.0.when: reads 'y', which is the outcome"),
        (in_strategy("sex = 'F'"), "policy.0.when: 'sex' is a protected column"),
        (in_strategy("id = 9007199254740993"), "more digits than a float"),
        (in_strategy("money * 3 > 0.3"), "column of type DECIMAL"),
        (in_strategy("single > 0.1"), "in 300 rows, since single holds 32-bit floats"),
    ],
)
def test_settings_are_refused_with_their_cause(sections, cause):
    with pytest.raises(riskrules.InputError) as error:
        features_with(**sections)
    assert cause in str(error.value)


def test_the_command_names_the_line_and_exits_with_2(cli, tmp_path):
    loans(300).write_csv(tmp_path / "loans.csv")
    (tmp_path / "c.yaml").write_text("data: {path: loans.csv}\ntarget: {column: y}\nderive:\n  a: debt\n  B: ln(a)\n")
    assert "c.yaml, line 5: derive.B: 'ln(a)' uses LN(a)" in cli("run", "c.yaml", "--out", "run", status=2)


def test_outside_a_strategy_a_policy_keeps_all_of_duckdb():
    with opened_loans(FRAME, derive={"half": "debt / 2"}, policy=[{"name": "a", "when": "round(half) % 2 = 1"}]) as own:
        assert own.policy_tests == [] and own.policy[0].columns == {"half": "half"}


def test_a_formula_hides_no_origin():
    derive = {
        "chained": "woman_flag * debt",
        "woman_flag": "sex = 'F'",
        "first": "sex = 'M'",
        "second": "first + debt",
        "net": "debt - recoveries",
        "serial": "id / 7",
        "waited": "date_diff('day', day, '2012-01-01') + late",
    }
    settings = {"derive": derive, "data": {"id": "id", "date": "day"}}
    features = features_with(**settings)
    assert [column.name for column in features.columns if column.name in derive] == ["waited"]
    assert {name: str(features.left_out[name]) for name in ("second", "net", "serial")} == {
        "second": "protected: derived from sex: sex",
        "net": "derived from recoveries, which may be known only after the outcome",
        "serial": "derived from id, which is the id",
    }

    for allowed, inputs in [(["second"], {"second"}), (["sex"], {"chained", "woman_flag", "first", "second"})]:
        features = features_with(**settings, features={"allow_protected": allowed})
        assert {column.name for column in features.columns if column.name in derive} == {*inputs, "waited"}


def test_a_column_derived_from_the_split_is_no_input_of_a_fit_on_all_rows():
    frame = loans(300).with_columns(part=pl.Series(["train", "test"] * 150))
    config = {"target": {"column": "y"}, "split": {"column": "part"}, "derive": {"a": "PART = 'test'", "b": "a + late"}}
    assert not {"a", "b"} & set(riskrules.fit(frame, config).content.metadata.offered)


def test_policy_tests_are_hidden_and_take_no_name_of_the_table():
    with opened_loans(FRAME.rename({"late": "Policy_Rule_1"}), **in_strategy("debt > 50")) as opened:
        (test,) = opened.policy_tests
        features = choose_features(opened)
    assert (test.name, test.label) == ("policy_rule_1_", "Rule")
    assert test.name not in [*features.left_out, *(column.name for column in features.columns)]


@pytest.mark.parametrize("condition", ["NOT " * 600 + "debt > 1", "debt" + " + 1" * 400 + " > 5"], ids=["not", "sum"])
def test_a_condition_that_is_nested_too_deeply_is_refused_wherever_it_stands(condition):
    with pytest.raises(riskrules.InputError, match="data.where: .*nested too deeply"):
        features_with(data={"where": condition})
    with pytest.raises(riskrules.InputError, match="policy.*nested too deeply"):
        features_with(policy=[{"name": "Deep", "when": condition}])
