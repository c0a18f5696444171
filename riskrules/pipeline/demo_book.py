"""A synthetic loan book with a known truth."""

import datetime

import numpy as np
import polars as pl

from riskrules.model.scaling import logistic


def synthetic_book(rows: int = 30_000, seed: int = 7) -> pl.DataFrame:
    """The demo's loans. No row is a real person.

    The planted segment is a debt ratio above 45% with more than 6 recent inquiries.
    """
    rng = np.random.default_rng(seed)
    debt_ratio = np.round(100 * rng.beta(3.2, 5.2, rows))
    inquiries = rng.negative_binomial(2.5, 0.4, rows)
    income = np.round(rng.lognormal(10.8, 0.5, rows), -2)
    months_employed = np.round(rng.gamma(1.5, 45, rows))
    months_employed[rng.random(rows) < 0.08] = np.nan
    late = rng.poisson(0.3, rows)
    housing = rng.choice(["Mortgage", "Rent", "Own", "With family"], rows, p=[0.4, 0.36, 0.16, 0.08])
    purpose = rng.choice(
        ["Car", "Debt consolidation", "Home improvement", "Small business"], rows, p=[0.25, 0.45, 0.2, 0.1]
    )
    log_odds = (
        -3.55
        + 2.7 * ((debt_ratio > 45) & (inquiries > 6))
        + 0.8 * np.minimum(late, 2)
        + 0.7 * (purpose == "Small business")
        + 0.35 * np.isin(housing, ["Rent", "With family"])
        + 0.7 * ~(months_employed > 12)
        - 0.4 * (np.log(income) - 10.8)
    )
    first_day = np.datetime64(datetime.date(2023, 1, 1))
    return pl.DataFrame(
        {
            "loan_id": [f"SYN{number:06}" for number in range(1, rows + 1)],
            "applied_on": first_day + np.sort(rng.integers(0, 731, rows)),
            "amount": np.round(income * rng.uniform(0.05, 0.4, rows), -2).astype(int),
            "debt_ratio": debt_ratio.astype(int),
            "recent_inquiries": inquiries,
            "late_payments": late,
            "annual_income": income.astype(int),
            "months_employed": pl.Series(months_employed, nan_to_null=True).cast(pl.Int64),
            "housing": housing,
            "purpose": purpose,
            "sex": rng.choice(["F", "M"], rows),
            "defaulted": (rng.random(rows) < logistic(log_odds)).astype(int),
        }
    )
