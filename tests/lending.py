"""A small book of raw applications, and a strategy on it as an analyst would write one."""

from functools import cache

import numpy as np
import polars as pl

import riskrules

CONFIG = {
    "data": {"id": "id"},
    "target": {"column": "y"},
    "derive": {
        "ratio": "amount / income",
        "history": "date_diff('month', opened, applied)",
        "use": 'balance / "limit"',
        "strain": "least(ratio * 1.5 + coalesce(use, 0.25), 2)",
        "is_new": "CASE WHEN inquiries > 2 THEN history < 60 ELSE history < 12 END",
    },
    "features": {
        "include": ["ratio", "history", "strain", "is_new", "inquiries"],
        "columns": {"balance": {"special": [-8, -7]}},
    },
    "policy": [
        {"name": "Large loan", "when": "ratio > 0.5"},
        {"name": "Stretched", "when": "use >= 0.95 AND purpose IN ('car', 'other')", "action": "refer"},
        {"name": "Old file", "when": "applied < DATE '2009-02-01' OR amount * 2 > income + 9000", "action": "refer"},
        {"name": "New and strained", "when": "is_new AND strain > 1.25", "action": "refer"},
    ],
    "knockouts": {"max_rules": 2, "max_decline": 0.05},
    "strategy": ["policy", "knockouts", "flags"],
    "flags": {"max_rules": 6},
    "decisions": {"refer_above": 0.2, "decline_above": 0.3},
}


def lending_rows(count, seed=0):
    """Round amounts put many ratios on a cut."""
    rng = np.random.default_rng(seed)
    applied = np.datetime64("2009-01-01") + rng.integers(0, 1000, count)
    days = rng.integers(0, 4000, count)
    amount = rng.integers(1, 25, count) * 500
    income = rng.choice([0, *range(10_000, 60_001, 5000)], count)
    limit = rng.choice([0, 1000, 2000, 5000, 5000], count)
    balance = np.where(
        rng.random(count) < 0.06, rng.choice([-8, -7], count), (rng.random(count) * 1.1).round(2) * limit
    )
    inquiries = rng.poisson(1.5, count)
    risk = 5 * amount / income.clip(10_000) + 1.5 * balance / limit.clip(1000) + 1.2 * (days < 900) + 0.3 * inquiries
    rows = pl.DataFrame(
        {
            "id": np.arange(count),
            "amount": amount,
            "income": income,
            "limit": limit,
            "balance": balance.round(),
            "inquiries": inquiries,
            "purpose": rng.choice(["car", "other", "house"], count),
            "applied": applied,
            "opened": applied - days,
            "y": (rng.random(count) < 1 / (1 + np.exp(4.5 - risk))).astype(int),
        }
    )
    blanked = [pl.when(pl.Series(rng.random(count) > 0.03)).then(name) for name in ("income", "balance", "opened")]
    return rows.with_columns(blanked)


@cache
def lending_strategy():
    return riskrules.fit(lending_rows(4000), CONFIG, model="strategy")
