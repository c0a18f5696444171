"""A book whose bureau score holds words, a strategy fitted on it, and applicants to try its exports on."""

from functools import cache

import numpy as np
import polars as pl

import riskrules

CONFIG = {
    "target": {"column": "y"},
    "data": {"missing": ["unknown"]},
    "features": {"special": [-9, -8, "NoHit", "无记录"]},
    "derive": {"per_line": "bureau / lines"},
    "policy": [
        {"name": "Low", "when": "bureau < 420", "action": "decline"},
        {"name": "Thin", "when": "bureau = 'nohit' AND lines > 8", "action": "refer"},
        {"name": "Absent", "when": "bureau IS NULL AND lines > 8", "action": "decline"},
    ],
    "strategy": ["policy", "tree"],
    "decisions": {"decline_above": 0.4},
    "prune": {"method": "none"},
    "tree": {"max_leaves": 8},
}
PDS = {"NoHit": 0.7, "NOHIT ": 0.7, "无记录": 0.02, "-9": 0.5, "NA": 0.25, "": 0.25}


def word_book(rows=3000):
    rng = np.random.default_rng(0)
    scores = rng.integers(400, 850, rows)
    odd = np.where(rng.random(rows) < 0.45, rng.choice(list(PDS), rows), scores.astype(str))
    lines = rng.integers(1, 11, rows)
    pds = [PDS.get(cell, 0.5 if score < 550 else 0.05) for cell, score in zip(odd, scores, strict=True)]
    return pl.DataFrame({"bureau": odd, "lines": lines, "y": rng.binomial(1, pds)})


@cache
def word_strategy():
    return riskrules.fit(word_book(), CONFIG, model="strategy")


def word_applicants():
    cells = [*PDS, None, "unknown", "-8", "410", "500", "549.5", "700"]
    return pl.DataFrame([(cell, lines) for cell in cells for lines in (2, 10)], ["bureau", "lines"], orient="row")


def word_rows_with_ratio():
    """For the engines that take a derived column as an input."""
    model = word_strategy().content
    return model.derivations.added_to(word_applicants()).select(pl.exclude("^policy_rule.*$")).to_dicts()


def word_answers():
    return word_strategy().score(word_applicants())
