"""The age check: would anyone fare better if, all else equal, they were under 62?"""

from itertools import permutations

from riskrules.core.text import T, Words
from riskrules.data.sample.protected import is_age
from riskrules.evaluate.groups import ELDERLY_FROM
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import Check, Finding, listed
from riskrules.model.condition import Condition

AGE = Check(
    "age", T("Age"), T("Set monotone: decreasing on the age column, or exclude it (US Regulation B, 1002.6(b)(2)).")
)


def age_finding(study: Study) -> Finding:
    model, card = study.model, study.card.card if study.card else None
    ages = [
        c
        for c in study.features.columns
        if is_age(c.name) and (c.name in model.column or (card and c.name in card.column))
    ]
    if not ages:
        return AGE.found("pass", T("Neither the rules nor the scorecard use a column that is named as an age."))
    name = ages[0].name
    if not ages[0].is_number or any(term.column == name for c in model.columns for term in c.terms):
        return AGE.skipped(T("age is used as a category or inside a sum"), [name])
    old, young = Condition(name, rest=True, low=ELDERLY_FROM - 1.0), Condition(name, rest=True, high=ELDERLY_FROM - 1.0)
    faults: list[Words] = []
    for a, b in permutations(model.rules, 2) if name in model.column else ():
        first, second = ({c.column: c for c in rule.conditions} for rule in (a, b))
        is_worse = (
            a.node.value > b.node.value and (first.get(name, old) & old).rest and (second.get(name, young) & young).rest
        )
        if is_worse and not any(
            (first[other] & second[other]).is_empty for other in first.keys() & second.keys() - {name}
        ):
            faults.append(T("rule {old} against rule {young}", old=a.id, young=b.id))
    for item in (item for item in card.characteristics if item.column == name) if card else ():
        elder, younger = ([b.points for b in item.bins if (b.condition & side).rest] for side in (old, young))
        faults += [T("the scorecard's points")] if min(elder) < max(younger) else []
    message = T(
        "Where applicants of 62 and over fare worse than younger ones who are otherwise the same: {places}.",
        places=listed(faults, 8),
    )
    return AGE.unless(not faults, message, [name])
