"""Protected grounds, ages and late columns, by their names and values."""

import numpy as np
import polars as pl
import pytest
from support import finding, smooth_book, with_defaults

from riskrules.data.sample.ages import AgeScale
from riskrules.data.sample.late_names import sounds_late
from riskrules.data.sample.protected import protected_ground


@pytest.mark.parametrize(
    ("name", "values", "ground"),
    [
        ("pregnant", [], "pregnancy"),
        ("OnMaternityLeave", [], "pregnancy"),
        ("income_type", ["Working", "Maternity leave"], "pregnancy"),
        ("public_assistance", [], "public assistance"),
        ("income_source", ["Salary", "Welfare"], "public assistance"),
        ("has_disability", [], "disability"),
        ("is_disabled", [], "disability"),
        ("残疾", [], "disability"),
        ("Sexual Orientation", [], "sexual orientation"),
        ("surname", [], "name"),
        ("LAST_NAME", [], "name"),
        ("户籍", [], "origin"),
        ("籍贯", [], "origin"),
        ("National of", [], "nationality"),
        ("性別", [], "sex"),
        ("column_3", ["M", "F"], "sex"),
        ("faith", [], "religion"),
        ("G", ["M", "F", "N/A"], "sex"),
        ("SEXCODE", [], "sex"),
        ("verified_gender", [], "sex"),
        ("verified_status", ["Married", "Divorced"], "marital"),
        ("group", ["White", "Black", "Other"], "race"),
        ("has_spouse", [], "marital"),
        ("是否结婚", [], "marital"),
        ("is_foreign", [], "origin"),
        ("employment", ["employed", "retired", "disabled"], "disability"),
    ],
)
def test_a_protected_column_is_recognised(name, values, ground):
    assert ground in str(protected_ground(name, values))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("good_faith_deposit", []),
        ("pay_frequency", ["M", "F"]),
        ("autopay_disabled", []),
        ("minority_interest", []),
        ("national_insurance_paid", []),
        ("car_make", ["German", "French"]),
        ("product_name", ["Classic", "Gold"]),
        ("industry", ["Health and social welfare", "Retail"]),
        ("bank", ["American Express", "British Gas"]),
        ("autopay", ["enabled", "disabled"]),
        ("car_colour", ["White", "Black"]),
        ("surname_match_score", []),
        ("账户口径", []),
    ],
)
def test_a_harmless_column_is_not(name, values):
    assert protected_ground(name, values) is None


def test_protected_grounds_are_never_inputs_or_reasons_and_harmless_columns_are_used(run):
    rng = np.random.default_rng(0)
    grounds = {name: rng.integers(0, 2, 8000) for name in ("pregnant", "public_assistance", "残疾")}
    frame = smooth_book(8000).with_columns(
        **grounds,
        surname=rng.choice(["Abara", "Brandt"], 8000),
        good_faith_deposit=rng.integers(0, 5000, 8000),
        pay_frequency=rng.choice(["M", "F"], 8000),
    )
    extra = pl.sum_horizontal(*grounds) + (pl.col("pay_frequency") == "F") - pl.col("good_faith_deposit") / 2000
    result = run(with_defaults(frame, extra), decisions={"decline_above": 0.3})
    assert set(result.summary["protected"]) == {*grounds, "surname"}
    assert result.scorecard.inputs == ["dti", "bureau", "good_faith_deposit", "pay_frequency"]
    assert set(result.table("fairness")["protected"]) == set(grounds)
    assert "Abara" not in (result.folder / "report.html").read_text()


AGES = np.arange(18, 90)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age_at_application", AGES),
        ("AgeAtLoanStart", AGES + 0.5),
        ("客户年龄", AGES),
        ("车主年龄", AGES),
        ("card_holder_age", AGES),
        ("AGEGROUP", AGES),
        ("years_old", AGES),
        ("age_months", 12 * AGES),
        ("DAYS_BIRTH", -(AGES * 365.25 + 10).round()),
        ("birth_year", 2024 - AGES),
        ("yob", 2024 - AGES),
    ],
)
@pytest.mark.parametrize("latest_year", [None, 2024])
def test_an_age_is_read_in_any_unit(name, values, latest_year):
    cells = pl.Series(name, values)
    assert np.floor(AgeScale.of(cells, latest_year).years(cells)).tolist() == AGES.tolist()


def test_age_bands_and_things_that_have_an_age():
    bands = pl.Series("age_band", ["<25", "25-39", "40-59", "60+"])
    assert (AgeScale.of(bands, None).years(bands) >= 62).tolist() == [False, False, False, True]
    numbered = pl.Series("age_band", ["1: 18-25", "2: 26-40", "3: 41-61", "4: 62+"])
    assert (AgeScale.of(numbered, None).years(numbered) >= 62).tolist() == [False, False, False, True]
    for name in (
        "account_age",
        "customer_account_age",
        "vehicle_age_months",
        "age_of_oldest_trade",
        "mortgage",
        "customer_age_months",
        "employment_age",
        "企业年龄",
        "birth_country",
    ):
        assert AgeScale.of(pl.Series(name, AGES), None) is None
    assert AgeScale.of(pl.Series("age", [0.1, -0.5, 1.2]), None) is None


def test_late_names_are_left_out_or_found_when_included(run):
    frame = with_defaults(smooth_book(6000))
    noise = np.random.default_rng(0).normal(size=6000)
    frame = frame.with_columns(
        last_pymnt_amnt=(pl.Series(noise) - frame["y"]).round(2), total_rec_late_fee=noise.round(1) ** 2
    )
    result = run(frame)
    assert "after the outcome" in result.summary["left_out"]["last_pymnt_amnt"]
    assert result.summary["features"] == ["dti", "bureau"]
    assert finding(result, "leak")["status"] == "pass"

    result = run(frame, features={"include": ["dti", "bureau", "last_pymnt_amnt"]})
    for model in ("tree", "scorecard"):
        leak = finding(result, "leak", model)
        assert (leak["status"], leak["columns"]) == ("act", ["last_pymnt_amnt"])


def test_the_applicants_record_is_not_late():
    earlier = ["prior_foreclosures", "chargeoff_within_12_mths", "num_charge_offs_24m", "months_since_foreclosure"]
    earlier += ["未结清贷款余额", "total_payment_to_income", "has_recovery_phone"]
    late = ["ChgOffPrinGr", "LP_GrossPrincipalLoss", "recoveries", "days_since_last_payment"]
    assert [name for name in earlier + late if sounds_late(name)] == late
