"""The search for rules that add up, which gives the flags and the guided card.

It first takes the rules that the outcomes prove. If the teacher knows no more than those, they are the answer.
Otherwise risk has more shades than can be proven one by one, and the search goes on with the teacher's probabilities.
"""

from riskrules.learn.rules.additive import AdditiveFit, Labels
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.evidence import PROOF_MARGIN, teacher_knows_more
from riskrules.learn.rules.lesson import Lesson
from riskrules.learn.rules.stepwise import Hurdle, Limits, Stepwise

_PROVEN = Hurdle(per_rule=PROOF_MARGIN, charge_rate=1.0, doubts_heavy_rows=True)
_TAUGHT = Hurdle(per_rule=0.1, charge_rate=0.02)
_BEAM_WIDTH = 4
_PASSES = 1
_NOISE = 1.0


def guided_search(lesson: Lesson, limits: Limits) -> tuple[Stepwise, AdditiveFit]:
    """The rules, with the search that can fit fewer of them."""
    outcomes = lesson.outcomes
    real_labels = Labels(risk=outcomes.y, weight=outcomes.weight, real_rows=len(outcomes.y))
    real_beam = Beam(lesson.real_grid, max_conditions=limits.max_conditions, width=_BEAM_WIDTH)
    on_outcomes = Stepwise(real_beam, real_labels, limits=limits, hurdle=_PROVEN)
    proven = on_outcomes.search(passes=_PASSES)
    row_sets = [real_beam.rows(rule) for rule in proven.rules]
    if not teacher_knows_more(outcomes, lesson.held_out, log_odds=proven.log_odds, row_sets=row_sets):
        return on_outcomes, proven
    beam = Beam(lesson.grid, max_conditions=limits.max_conditions, width=_BEAM_WIDTH)
    on_teacher = Stepwise(beam, lesson.labels, limits=limits, hurdle=_taught_hurdle(lesson))
    return on_teacher, on_teacher.search(proven.rules, passes=_PASSES)


def hasty_search(lesson: Lesson, limits: Limits) -> tuple[Stepwise, AdditiveFit]:
    """As many rules as the limits allow, with a narrow beam, and without proofs or replacing."""
    beam = Beam(lesson.grid, max_conditions=limits.max_conditions, width=2)
    search = Stepwise(beam, lesson.labels, limits=limits, hurdle=_taught_hurdle(lesson))
    return search, search.search(passes=0)


def _taught_hurdle(lesson: Lesson) -> Hurdle:
    """A teacher's probabilities hold little noise. The outcomes in the labels add theirs."""
    return Hurdle(per_rule=_TAUGHT.per_rule, charge_rate=_TAUGHT.charge_rate + _NOISE * lesson.trust**2)
