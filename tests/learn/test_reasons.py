"""Safe decisions: incomplete applications are referred, and each reason is true of its row."""

import re
import sqlite3

import numpy as np
import polars as pl
import pytest
from support import in_duckdb, smooth_book, with_defaults

import riskrules

REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]
KINDS = ["tree", "scorecard"]
BLANK_CODE = -999


def fitted(frame, kind, columns=None, **sections):
    config = {"target": {"column": "y"}, "features": {"columns": columns or {}}, "decisions": {"decline_above": 0.15}}
    return riskrules.fit(frame, config | sections, model=kind)


def random_book(seed, rows=5000):
    """Each number has a random shape and share of blanks; one has a special code, and one category matters."""
    rng = np.random.default_rng(seed)
    columns = {}
    risk = np.full(rows, -2.2)
    for name in ("a", "b", "c", "d"):
        values = rng.uniform(0, 100, rows).round()
        shapes = [values / 50 - 1, 1 - values / 50, np.abs(values - 40) / 25 - 1]
        is_blank = rng.random(rows) < rng.choice([0, 0.004, 0.05, 0.3])
        risk += np.where(is_blank, rng.normal(), shapes[rng.integers(3)])
        columns[name] = np.where(is_blank, np.nan, values)
    is_coded = rng.random(rows) < 0.06
    columns["a"] = np.where(is_coded, -9, columns["a"])
    job = rng.choice(["Office", "Sales", "Self", "Farm"], rows)
    risk += rng.normal() * is_coded + 0.9 * np.isin(job, ["Self", "Farm"])
    jobs = pl.Series(job).set(pl.Series(rng.random(rows) < rng.choice([0, 0.1])), None)
    return with_defaults(pl.DataFrame(columns | {"job": jobs, "risk": risk}).fill_nan(None), seed=seed)


def applicants(seed, rows=1500):
    rng = np.random.default_rng([seed, 1])
    odd = [None, float("nan"), BLANK_CODE, -9.0, -50.0, 500.0]
    numbers = {
        name: [odd[rng.integers(6)] if rng.random() < 0.1 else float(rng.integers(101)) for _ in range(rows)]
        for name in "abcd"
    }
    jobs = rng.choice(np.array(["Office", "Sales", "Self", "Farm"] * 4 + ["Pilot", "", None], object), rows).tolist()
    return pl.DataFrame(numbers | {"job": jobs}, strict=False).with_row_index("id")


def is_blank(value):
    return value is None or value != value or value in ("", BLANK_CODE)


def in_sqlite(model, frame):
    with sqlite3.connect(":memory:") as connection:
        frame.to_pandas().to_sql("applications", connection, index=False)
        return connection.execute(model.export(dialect="sqlite", keep="id")).fetchall()


def assert_true_of(row, reason, *, is_above_a_cut, is_below_a_cut):
    """Reads the sentence back. A number is too high only if some cut lies below it, and too low likewise."""
    if reason == "The estimated risk of default is too high":
        return
    name, claim = reason.split(" ", 1)
    value = row[name]
    assert is_blank(value) == (claim == "is missing"), (reason, row)
    is_code = name == "a" and value == -9
    assert is_code == (claim == "has the code -9"), (reason, row)
    if claim == "is too high":
        assert is_above_a_cut(name, value)
    elif claim == "is too low":
        assert is_below_a_cut(name, value)
    elif claim == "has an uncommon value":
        assert value == "Pilot"
    elif name == "job" and not is_blank(value):
        assert claim == f"is {value}"
    else:
        assert claim in ("is missing", "has the code -9", "is not blank")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_no_incomplete_row_is_approved_and_every_reason_holds_in_python_and_sql(kind, seed):
    training = random_book(seed)
    decisions = [{"decline_above": 0.15}, {"target_approval_rate": 0.5}, {"refer_above": 0.05, "decline_above": 0.3}]
    model = fitted(
        training, kind, {"a": {"special": [-9]}}, data={"missing": [BLANK_CODE]}, decisions=decisions[seed % 3]
    )
    new = applicants(seed)
    scores = model.score(new, keep="id")
    outputs = ["decision", *REASONS]
    assert in_duckdb(model.export(keep="id"), new).sort("id")[outputs].equals(scores[outputs])
    by_sqlite = pl.DataFrame(in_sqlite(model, new), scores.columns, orient="row", infer_schema_length=None)
    assert by_sqlite[outputs].rows() == scores[outputs].rows()

    required = [name for name in model.inputs if training[name].null_count() < 0.01 * len(training)]
    # What the row's own rule says or, on a card, the range with the column's most points.
    rules = {rule["rule_id"]: rule["rule"] for rule in model.rules if "rule_id" in rule}
    ranges = [rule for rule in model.rules if "points" in rule and re.search("[<>]", rule["rule"])]
    best = {}
    for rule in sorted(ranges, key=lambda rule: -rule["points"]):
        best.setdefault(rule["column"], rule["rule"])
    for row, scored in zip(new.to_dicts(), scores.to_dicts(), strict=True):
        reasons = [scored[name] for name in REASONS if scored[name]]
        lacking = [name for name in required if is_blank(row[name])]
        if lacking:
            assert (scored["decision"], reasons) == ("refer", [f"{lacking[0]} is missing"])
        assert bool(reasons) == (scored["decision"] != "approve")
        assert len(set(reasons)) == len(reasons)

        def bounds(name, scored=scored):
            text = rules[scored["rule_id"]] if rules else best[name]
            low = re.search(rf"([-\d.]+) < {name}\b|\b{name} > ([-\d.]+)", text)
            high = re.search(rf"\b{name} <= ([-\d.]+)", text)
            return float(low[1] or low[2]) if low else None, float(high[1]) if high else None

        def is_above_a_cut(name, value):
            low, high = bounds(name)
            return value > (low if rules else high)

        def is_below_a_cut(name, value):
            low, high = bounds(name)
            return value <= (high if rules else low)

        for reason in reasons:
            assert_true_of(row, reason, is_above_a_cut=is_above_a_cut, is_below_a_cut=is_below_a_cut)


@pytest.mark.parametrize("kind", KINDS)
def test_an_outage_of_an_input_that_training_hardly_missed_is_referred(kind):
    frame = with_defaults(smooth_book(12_000))
    is_thin = (pl.int_range(12_000) % 150 == 0) & (pl.col("y") == 0)
    frame = frame.with_columns(bureau=pl.when(~is_thin).then("bureau"))
    outage = frame.with_columns(bureau=pl.lit(None, pl.Int64))
    scores = fitted(frame, kind, {"bureau": {"reason": {"missing": "No bureau record"}}}).score(outage)
    assert scores.select("decision", "reason_1", "reason_2").unique().rows() == [("refer", "No bureau record", None)]

    assert "approve" in fitted(frame, kind, {"bureau": {"required": False}}).score(outage)["decision"]
    often_blank = frame.with_columns(dti=pl.when(pl.int_range(12_000) % 5 > 0).then("dti"))
    no_dti = frame.with_columns(dti=pl.lit(None, pl.Float64))
    assert "approve" in fitted(often_blank, kind).score(no_dti)["decision"]
    assert set(fitted(often_blank, kind, {"dti": {"required": True}}).score(no_dti)["decision"]) == {"refer"}


@pytest.mark.parametrize("kind", KINDS)
def test_an_approval_target_counts_the_referrals(kind):
    frame = with_defaults(smooth_book(12_000)).with_columns(dti=pl.when(pl.int_range(12_000) % 10 > 0).then("dti"))
    model = fitted(frame, kind, {"dti": {"required": True}}, decisions={"target_approval_rate": 0.7})
    approved = model.score(frame).filter(decision="approve")["pd"]
    assert len(approved) >= 8400 > (approved < approved.max()).sum()


def test_the_forms_without_a_decision_come_with_the_condition_for_a_referral(run):
    frame = with_defaults(smooth_book(4000))
    result = run(frame, decisions={"decline_above": 0.15})
    new = frame.with_columns(dti=pl.when(pl.col("bureau") > 600).then("dti"))
    (condition,) = set(result.table("rules")["refer_if"])
    assert (
        in_duckdb(f"SELECT {condition} FROM applications", new).to_series().to_list() == new["dti"].is_null().to_list()
    )
    assert condition in result.model.export(form="contract")
    assert "referred if it lacks any of: dti, bureau" in (result.folder / "rules.txt").read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_one_text_words_neither_a_blank_nor_the_other_end(kind):
    rng = np.random.default_rng(0)
    months = rng.integers(0, 200, 20_000)
    is_blank = rng.random(20_000) < 0.1
    risk = -3 + np.where(is_blank, 2.2, 2.5 * (months < 40) + 1.8 * (months > 185))
    frame = with_defaults(pl.DataFrame({"history": np.where(is_blank, np.nan, months), "risk": risk}))
    rows = pl.DataFrame({"history": [5.0, None, 199.0, 100.0]})
    model = fitted(frame, kind, {"history": {"reason": "Credit history is short"}})
    expected = ["Credit history is short", "history is missing", "history is too high", None]
    assert model.score(rows)["reason_1"].to_list() == expected

    model = fitted(frame, kind, {"history": {"reason": {"low": "Short", "missing": "Unknown", "high": "Dormant"}}})
    assert model.score(rows)["reason_1"].to_list() == ["Short", "Unknown", "Dormant", None]
    model = fitted(frame, kind, {"history": {"reason": "History is long"}})
    assert model.score(rows)["reason_1"][0] == "history is too low"
    model = fitted(frame, kind, report={"language": "zh"})
    assert model.score(rows)["reason_1"].to_list()[:2] == ["history 过低", "history 缺失"]


def test_a_clean_record_is_no_reason_although_blanks_score_better():
    rng = np.random.default_rng(0)
    records = np.where(rng.random(20_000) < 0.1, np.nan, rng.poisson(0.3, 20_000))
    frame = smooth_book(20_000).with_columns(records=records).fill_nan(None)
    card = fitted(with_defaults(frame, pl.col("records").fill_null(-2).clip(upper_bound=2) * 0.7), "scorecard")
    points = {rule["rule"]: rule["points"] for rule in card.rules}
    assert points["records is missing"] > points["records <= 0"]
    scores = card.score(pl.DataFrame({"dti": [59.0] * 2, "bureau": [510] * 2, "records": [0, 3]}))
    reasons = [{reason for reason in row if reason} for row in scores[REASONS].rows()]
    assert reasons[0] == {"dti is too high", "bureau is too low"}
    assert reasons[1] == reasons[0] | {"records is too high"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_shared_wording_is_given_once_and_the_next_reason_moves_up(kind):
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 30_000)) < 0.3
    frame = smooth_book(30_000).with_columns(
        one=np.where(first, np.nan, rng.normal(size=30_000)), two=np.where(second, np.nan, rng.normal(size=30_000))
    )
    frame = with_defaults(frame.drop("bureau"), pl.Series(1.5 * first + 1.5 * second)).fill_nan(None)
    shared = {"reason": {"missing": "No bureau file"}}
    model = fitted(frame, kind, {"one": shared, "two": shared})
    row = pl.DataFrame({"dti": [59.0], "one": [None], "two": [None]}, frame.drop("y").schema)
    for scores in (model.score(row), in_duckdb(model.export(), row)):
        assert set(scores[REASONS].row(0)[:2]) == {"No bureau file", "dti is too high"}
        assert scores["reason_3"][0] is None


def test_a_rule_that_is_declined_by_hand_blames_no_good_value():
    frame = with_defaults(smooth_book(6000))
    overrides = [
        {"node": "root", "split": "dti", "at": 30},
        {"node": "1", "merge": True},
        {"node": "1", "decision": "decline"},
    ]
    scores = fitted(frame, "tree", overrides=overrides).score(frame.filter(pl.col("dti") <= 30))
    assert set(scores["reason_1"]) == {"The application falls under a rule of the credit policy"}


def test_a_category_has_no_high_or_low():
    with pytest.raises(riskrules.InputError, match="neither high nor low"):
        fitted(random_book(0), "tree", {"job": {"reason": {"high": "Too much"}}})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", ["Too many lines", "Lines exceed our limit", "账户过多"])
def test_a_text_that_names_the_other_side_is_not_used(kind, text):
    frame = with_defaults(smooth_book(6000))
    scores = fitted(frame, kind, {"bureau": {"reason": text}}).score(frame)
    reasons = set(scores[REASONS].unpivot()["value"])
    assert "bureau is too low" in reasons and text not in reasons


@pytest.mark.parametrize("kind", KINDS)
def test_an_input_that_the_config_requires_is_required_although_the_model_does_not_use_it(kind):
    frame = with_defaults(smooth_book(6000)).with_columns(job=pl.Series(["a", "b"] * 3000), id=pl.int_range(6000))
    model = fitted(frame, kind, {"job": {"required": True}})
    new = frame.head(50).with_columns(job=pl.when(pl.col("id") > 9).then("job"))
    for scores in (model.score(new, keep="id"), in_duckdb(model.export(keep="id"), new).sort("id")):
        assert (scores["reason_1"] == "job is missing").arg_true().to_list() == list(range(10))
    with pytest.raises(riskrules.InputError, match="'sex' is not an input"):
        fitted(frame.rename({"job": "sex"}), kind, {"sex": {"required": True}})


def test_a_run_reports_a_required_input_that_neither_model_uses(run):
    frame = with_defaults(smooth_book(4000)).with_columns(
        job=pl.Series(["a", "b"] * 2000), noise=pl.int_range(4000) % 7
    )
    columns = {"job": {"required": True}, "noise": {"required": True}}
    result = run(frame, decisions={"decline_above": 0.15}, features={"columns": columns})
    for table in ("outages", "scorecard_outages"):
        assert set(result.table(table).filter("required")["column"]) == {"dti", "bureau", *columns}


def test_blanks_that_are_referred_anyway_do_not_get_their_neighbours_declined():
    rng = np.random.default_rng(0)
    is_blank = np.arange(10_000) < 90
    dti = np.where(is_blank, np.nan, rng.integers(0, 60, 10_000))
    frame = pl.DataFrame({"dti": dti, "y": rng.random(10_000) < np.where(is_blank, 0.9, 0.05)})
    scores = fitted(frame, "tree", decisions={"decline_above": 0.2}).score(frame)
    assert scores["pd"][90:].max() > 0.2
    assert scores["decision"].to_list() == ["refer"] * 90 + ["approve"] * 9910
