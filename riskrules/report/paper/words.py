"""Words that the chapters of every paper share."""

import math

from riskrules.core.samples import SAMPLES
from riskrules.core.text import T, Words, plainly, visible
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.scopes import Scope
from riskrules.model.base import BaseModel

# They follow "the".
NOUNS = {
    "tree": T("decision tree"),
    "scorecard": T("scorecard"),
    "flags": T("set of flags"),
    "strategy": T("strategy"),
    "incumbent": T("incumbent"),
    "policy": T("policy"),
}
# They follow "on" or "in".
SAMPLE_PLACES = {name: plainly(Scope.sample(sample).words) for sample, name in enumerate(SAMPLES)}
SAMPLE_NAMES = {"train": T("Training"), "test": T("Test"), "oot": T("Later loans")}

_MONTHS = (
    T("January"),
    T("February"),
    T("March"),
    T("April"),
    T("May"),
    T("June"),
    T("July"),
    T("August"),
    T("September"),
    T("October"),
    T("November"),
    T("December"),
)


def noun_of(model: BaseModel) -> Words:
    return NOUNS.get(model.type_name, T("model"))


def month_words(month: int) -> Words:
    """From the months since the year 0."""
    year, position = divmod(month, 12)
    return T("{month} {year}", month=_MONTHS[position], year=year)


def period_words(cube: Cube) -> Words | None:
    """From the first month of these loans to the last; None if they have no dates."""
    months = cube.key("month")
    dated = months[months >= 0]
    if not len(dated):
        return None
    first = int(dated.min())
    last = int(dated.max())
    return month_words(first) if first == last else T("{low} to {high}", low=month_words(first), high=month_words(last))


def rules_words(count: int) -> Words:
    return T("1 rule") if count == 1 else T("{count:,} rules", count=count)


def percent(share: float | None) -> str:
    """One decimal, or more where one would show a share that is not nothing as nothing, or not all as all."""
    if share is None or math.isnan(share):
        return "–"
    nearest_end = min(share, 1 - share)
    decimals = math.ceil(-math.log10(nearest_end)) - 2 if 1e-9 < nearest_end < 0.0005 else 1
    return f"{share:z.{decimals}%}"


def amount(value: float) -> str:
    """At least three significant digits."""
    if math.isnan(value):
        return "–"
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:z,.{min(max(decimals, 0), 9)}f}"


def outcome(value: float, target_kind: str) -> str:
    return amount(value) if target_kind == "amount" else percent(value)


def gini(value: float | None) -> str:
    return "–" if value is None or math.isnan(value) else f"{value:z.2f}"


def clipped(text: str, letters: int) -> str:
    """A user's text on one line, for a place that has only so much room. The appendix has it whole."""
    line = visible(" ".join(text.split()))
    return line if len(line) <= letters else line[: letters - 1] + "…"
