"""Simulated loan books with a known truth, clean or with one planted fault."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

MONTHS = 12


@dataclass(frozen=True)
class Lender:
    """One population. Its seed sets the default rate, and how much each input matters."""

    seed: int

    @property
    def effects(self) -> np.ndarray:
        return np.random.default_rng([self.seed, 0]).uniform(0.6, 1.4, 8)

    @property
    def default_rate(self) -> float:
        return float(np.random.default_rng([self.seed, 1]).uniform(0.08, 0.2))

    def book(self, rows: int, *, draw: int = 0, year: int = 2022) -> pl.DataFrame:
        """A year of loans. `risk` holds the true log odds, which `with_outcomes` turns into defaults."""
        rng = np.random.default_rng([self.seed, 2, draw])
        bureau = rng.normal(680, 70, rows).round()
        debt_ratio = (100 * rng.beta(3, 5, rows)).round(1)
        income = rng.lognormal(10.8, 0.5, rows).round(-2)
        inquiries = rng.negative_binomial(2, 0.5, rows)
        employed = rng.gamma(1.5, 45, rows).round()
        age = rng.integers(20, 80, rows)
        purpose = rng.choice(["Car", "Debts", "Home", "Business"], rows, p=[0.3, 0.4, 0.2, 0.1])
        parts = [
            -0.010 * (bureau - 680),
            0.030 * (debt_ratio - 37),
            -0.5 * (np.log(income) - 10.8),
            0.15 * (inquiries - 2),
            0.5 * (employed < 12),
            0.6 * (purpose == "Business"),
            1.0 * ((debt_ratio > 50) & (inquiries > 4)),
            -0.008 * (np.minimum(age, 60) - 45) * (self.seed % 2),  # for every other lender, age says nothing
        ]
        risk = self.effects @ np.array(parts) + np.log(self.default_rate / (1 - self.default_rate)) - 0.55
        columns = {
            "loan_id": np.arange(rows) + 1,
            "month": rng.integers(1, MONTHS + 1, rows),
            "bureau": bureau,
            "debt_ratio": debt_ratio,
            "income": income,
            "amount": (income * rng.uniform(0.05, 0.4, rows)).round(-2),
            "inquiries": inquiries,
            "months_employed": np.where(rng.random(rows) < 0.08, np.nan, employed),
            "age": age,
            "purpose": purpose,
            "region": rng.choice(list("ABCDEFGH"), rows),
            "sex": rng.choice(["F", "M"], rows),
            "risk": risk,
            "luck": rng.random(rows),
        }
        return pl.DataFrame(columns).fill_nan(None).with_columns(applied_on=pl.date(year, "month", 15))

    def config(self, **sections: Any) -> dict[str, Any]:
        return {
            "data": {"id": "loan_id", "date": "applied_on"},
            "target": {"column": "bad"},
            "decisions": {"decline_above": round(1.5 * self.default_rate, 2)},
        } | sections


def with_outcomes(book: pl.DataFrame, factor: pl.Expr | float = 1.0) -> pl.DataFrame:
    """The table as a lender has it. `factor` multiplies each loan's true PD."""
    true_pd = factor / (1 + (-pl.col("risk")).exp())
    return book.with_columns(bad=(pl.col("luck") < true_pd).cast(pl.Int64)).drop("risk", "luck", "month")
