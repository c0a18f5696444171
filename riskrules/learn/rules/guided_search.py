"""The search for rules that add up, which gives the flags and the guided card.

It first takes the rules that the outcomes prove. If the teacher knows no more than those, they are the answer.
Otherwise risk has more shades than can be proven one by one, and the search goes on with the teacher's probabilities.
"""

from dataclasses import dataclass

from riskrules.learn.rules.additive import AdditiveFit, Labels
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.evidence import PROOF_MARGIN, teacher_knows_more
from riskrules.learn.rules.lesson import Lesson
from riskrules.learn.rules.stepwise import Hurdle, Limits, Stepwise

_PROOF = Hurdle(per_rule=PROOF_MARGIN, charge_rate=1.0, doubts_heavy_rows=True)
# A teacher's probabilities hold little noise, so a rule that follows them needs only a small part of that.
_TAUGHT = Hurdle(per_rule=0.1, charge_rate=0.02)
_SINGLE_CONDITION_SHARE = 0.3  # of that: a single cut can follow little noise
_MANY_RULES = 16  # where so many are proven, risk has many shades, and they only give the teacher's search its start
_BEAM_WIDTH = 4
_HASTY_BEAM_WIDTH = 2


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    fit: AdditiveFit
    search: Stepwise  # which can fit other rules to the same labels


def guided_search(lesson: Lesson, limits: Limits) -> SearchResult:
    proven = proven_rules(lesson, limits)
    if is_whole_truth(proven, lesson):
        return proven
    search = _taught_search(lesson, limits, beam_width=_BEAM_WIDTH)
    fit = search.grown(search.fit(proven.fit.rules))
    # Revising gains nothing for rules of one condition.
    return SearchResult(fit=search.revised(fit) if limits.max_conditions > 1 else fit, search=search)


def hasty_search(lesson: Lesson, limits: Limits) -> SearchResult:
    """With a narrow beam, and without proofs or revising."""
    search = _taught_search(lesson, limits, beam_width=_HASTY_BEAM_WIDTH)
    return SearchResult(fit=search.grown(search.fit()), search=search)


def proven_rules(lesson: Lesson, limits: Limits) -> SearchResult:
    """The rules that explain more of the real outcomes than the best of their form would on noise."""
    outcomes = lesson.outcomes
    labels = Labels(risk=outcomes.y, weight=outcomes.weight, real_rows=len(outcomes.y))
    beam = Beam(lesson.real_grid, max_conditions=limits.max_conditions, width=_BEAM_WIDTH)
    search = Stepwise(beam, labels, limits=limits, hurdle=_PROOF, cut_margin=lesson.cut_margin)
    fit = search.grown(search.fit())
    return SearchResult(fit=fit if len(fit.rules) >= _MANY_RULES else search.revised(fit), search=search)


def is_whole_truth(proven: SearchResult, lesson: Lesson) -> bool:
    """Whether the proven rules hold all that the teacher knows. On noise there are none, and they do."""
    if len(proven.fit.rules) >= _MANY_RULES:
        return False
    row_sets = [proven.search.beam.rows(rule) for rule in proven.fit.rules]
    return not teacher_knows_more(lesson.outcomes, lesson.held_out, log_odds=proven.fit.log_odds, row_sets=row_sets)


def _taught_search(lesson: Lesson, limits: Limits, *, beam_width: int) -> Stepwise:
    # The outcomes in the labels bring their own noise.
    charge_rate = _TAUGHT.charge_rate + lesson.trust**2
    share = 1.0 if limits.max_conditions > 1 else _SINGLE_CONDITION_SHARE
    hurdle = Hurdle(per_rule=share * _TAUGHT.per_rule, charge_rate=share * charge_rate)
    beam = Beam(lesson.grid, max_conditions=limits.max_conditions, width=beam_width)
    return Stepwise(beam, lesson.labels, limits=limits, hurdle=hurdle, cut_margin=lesson.cut_margin)
