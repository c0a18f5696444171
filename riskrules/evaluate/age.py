"""The age check: would anyone fare better if, all else equal, they were under 62?"""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from riskrules.core.text import T, Words, listed
from riskrules.core.types import Array
from riskrules.data.sample.protected import is_age
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.groups import ELDERLY_FROM
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.rule_table import Rule, RuleTable
from riskrules.model.schema import Column

AGE = Check(
    "age", T("Age"), T("Set monotone: decreasing on the age column, or exclude it (US Regulation B, 1002.6(b)(2)).")
)


def age_finding(models: Sequence[BaseModel], features: Sequence[Column]) -> Finding:
    """It compares rules in pairs, so it holds for tables in which each loan meets exactly one."""
    used = {name for model in models for name in model.column}
    age = next((column for column in features if is_age(column.name) and column.name in used), None)
    if age is None:
        return AGE.found("pass", T("Neither the rules nor the scorecard use a column that is named as an age."))
    in_sums = {term.column for model in models for column in model.columns for term in column.terms}
    if not age.is_number or age.name in in_sums:
        return AGE.skipped(T("age is used as a category or inside a sum"), columns=[age.name])

    places: list[Words] = []
    for table in (table for model in models for table in model.tables):
        pairs = list(_penalties(table, age.name))
        if table.id_output:
            places += [
                T(
                    "rule {old} against rule {young}",
                    old=old.values[table.id_output],
                    young=young.values[table.id_output],
                )
                for old, young in pairs
            ]
        elif pairs:
            places.append(T("the scorecard's points"))
    message = T(
        "Where applicants of 62 and over fare worse than younger ones who are otherwise the same: {places}.",
        places=listed(places, limit=8),
    )
    return AGE.alert_if(places, message, columns=[age.name])


def _penalties(table: RuleTable, age: str) -> Iterator[tuple[Rule, Rule]]:
    """The pairs of a worse rule that takes an elderly applicant, and a better one that takes their younger twin."""
    if not any(condition.column == age for rule in table.rules for condition in rule.conditions):
        return
    elderly = Condition(column=age, rest=True, low=ELDERLY_FROM - 1.0)
    younger = Condition(column=age, rest=True, high=ELDERLY_FROM - 1.0)
    risks = _risks(table)
    conditions = [{condition.column: condition for condition in rule.conditions} for rule in table.rules]

    for worse, better in permutations(range(len(table.rules)), 2):
        if risks[worse] <= risks[better]:
            continue
        takes_elderly = (conditions[worse].get(age, elderly) & elderly).rest
        takes_younger = (conditions[better].get(age, younger) & younger).rest
        shared_columns = (conditions[worse].keys() & conditions[better].keys()) - {age}
        can_be_twins = not any((conditions[worse][name] & conditions[better][name]).is_empty for name in shared_columns)
        if takes_elderly and takes_younger and can_be_twins:
            yield table.rules[worse], table.rules[better]


def _risks(table: RuleTable) -> Array:
    """Each rule's PD or, in a table of points, the points that it withholds."""
    if "pd" in table.output_types:
        return np.array(table.values_of("pd"))
    (points,) = table.output_types
    return -np.array(table.values_of(points))
