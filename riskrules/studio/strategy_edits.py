"""Edits of the strategy: its steps, its rules and its cut-off.

A search for knock-outs depends on the policy. So the first edit of a rule or a step writes those on screen into
`knockouts.rules`, and no run searches again.
"""

import math
from collections.abc import Sequence
from itertools import count

from riskrules.config import Config
from riskrules.config.decision_settings import MODEL_STEPS
from riskrules.config.hand_settings import HandKnockout
from riskrules.config.schema import KnockoutsSettings, PolicyRule
from riskrules.core.errors import SettingError
from riskrules.core.text import T, say, visible
from riskrules.learn.reasons import SET_BY_HAND
from riskrules.learn.rules.hand_knockouts import spelt_out_knockout
from riskrules.model.decisions import DECISIONS
from riskrules.studio.decided_rows import Curve
from riskrules.studio.draft import Draft
from riskrules.studio.forms import Edit, Form, with_reason, with_settings
from riskrules.studio.tree_edits import NO_CUTOFF

MOST_RULE_LETTERS = 10_000
_RULE_STEPS = ("policy", "knockouts")


def steps_of(config: Config) -> tuple[str, ...]:
    """What is deployed, even where the config asks for no strategy file."""
    return config.strategy_steps or ("tree",)


def curve_of(draft: Draft) -> Curve | None:
    """Any cut-off also refers incomplete applications, so the curve allows for that even before there is one."""
    if not draft.config.decisions:
        draft = Draft(draft.bench, with_settings(draft.config, decisions=NO_CUTOFF))
    return draft.decided(draft.deployed).curve()


def set_steps(draft: Draft, form: Form) -> Edit:
    model = form.choice("model", ["", *MODEL_STEPS])
    wanted = [step for step in _RULE_STEPS if form.text(step)]
    if "policy" in wanted and not draft.config.active_policy:
        raise SettingError("strategy", T("the policy has no rule that is switched on."))
    if not (wanted or model):
        raise SettingError("strategy", T("a strategy needs at least one step."))
    before = [step for step in steps_of(draft.config) if step in _RULE_STEPS]
    steps = [*(before if set(before) == set(wanted) else wanted), *filter(None, [model])]
    return Edit(config=_with_steps(draft, steps, _knockouts_of(draft)), words=T("Changed the steps."))


def seek_knockouts(draft: Draft, form: Form) -> Edit:
    steps = list(steps_of(draft.config))
    if "knockouts" not in steps:
        steps.insert(steps.count("policy"), "knockouts")
    config = _with_steps(draft, steps, knockouts=None)
    return Edit(config=config, words=T("Knock-outs found: {count}.", count=len(config.hand_knockouts)))


def add_rule(draft: Draft, form: Form) -> Edit:
    when = _checked_condition(draft, form)
    language = draft.config.report.language
    taken = [rule.name for rule in draft.config.policy]
    numbered = (say(T("Rule {rule}", rule=number), language) for number in count(len(taken) + 1))
    name = form.text("name") or next(own for own in numbered if own not in taken)
    if name in taken:
        raise SettingError("policy", T("there is already a rule named '{name}'.", name=visible(name)))
    rule = PolicyRule(
        name=name,
        when=when,
        action=form.choice("decision", DECISIONS),
        # An applicant is told the rule's name, and a number would say nothing.
        reason=None if form.text("name") else say(SET_BY_HAND, language),
        why=form.text("why") or None,
    )
    config = _with_policy(draft, [*draft.config.policy, rule])
    return Edit(config=config, words=T("Added to the policy: {name}.", name=visible(name)))


def change_rule(draft: Draft, form: Form) -> Edit:
    policy = list(draft.config.policy)
    index = form.position("rule", len(policy))
    rule = policy[index]
    if form.text("remove"):
        del policy[index]
        return Edit(config=_with_policy(draft, policy), words=T("Removed the rule {name}.", name=visible(rule.name)))
    changes = {"when": _checked_condition(draft, form)} if form.text("changed") == "when" else _switch(form)
    policy[index] = rule.model_copy(update=changes)
    return Edit(config=_with_policy(draft, policy), words=T("Changed the rule {name}.", name=visible(rule.name)))


def change_knockout(draft: Draft, form: Form) -> Edit:
    knockouts = list(_knockouts_of(draft) or ())
    index = form.position("rule", len(knockouts))
    knockouts[index] = knockouts[index].model_copy(update=_switch(form))
    config = _with_rules(draft, steps=steps_of(draft.config), policy=draft.config.policy, knockouts=knockouts)
    return Edit(config=config, words=T("Changed a knock-out."))


def set_cutoff(draft: Draft, form: Form) -> Edit:
    """The slider that was moved pushes the other along; and takes it along, where nobody is referred."""
    curve = curve_of(draft)
    points = len(curve.risks) if curve else 0
    moved = form.choice("moved", ["approved", "not_declined"])
    point = form.position(moved, points)
    assert curve
    if moved == "approved":
        approved = point
        not_declined = max(point, curve.not_declined) if curve.not_declined > curve.approved else point
    else:
        approved = min(point, max(curve.approved, 0))
        not_declined = point

    if draft.deployed == "tree":
        limits = {"decline_above": _limit_above(curve, not_declined), "refer_above": _limit_above(curve, approved)}
    else:
        limits = {"decline_below_score": -curve.risks[not_declined], "refer_below_score": -curve.risks[approved]}
    given = list(limits)[: 1 if approved == not_declined else 2]
    config = with_settings(draft.config, decisions={key: float(limits[key]) for key in given})
    return Edit(config=config, words=T("Moved the cut-off."))


def give_reason(draft: Draft, form: Form) -> Edit:
    setting = form.choice("setting", ["strategy", "decisions"])
    return Edit(config=with_reason(draft.config, setting, form.text("why")), words=T("Noted the reason."))


def _limit_above(curve: Curve, point: int) -> float:
    """The roundest PD from this point's up to the next."""
    if point == len(curve.risks) - 1:
        return 1.0
    pd, following = curve.risks[point : point + 2].tolist()
    rounded_up = (math.ceil(pd * 10**digits) / 10**digits for digits in range(1, 16))
    return next((limit for limit in rounded_up if pd <= limit < following), pd)


def _switch(form: Form) -> dict[str, object]:
    """Only the control that was changed counts, since another may hold an entry that was refused."""
    changed = form.choice("changed", ["enabled", "why"])
    return {changed: bool(form.text("enabled")) if changed == "enabled" else form.text("why") or None}


def _checked_condition(draft: Draft, form: Form) -> str:
    """A typed rule is meant for a strategy, so it gets those checks even while the policy is no step."""
    when = form.text("when")
    if not 0 < len(when) <= MOST_RULE_LETTERS or "\0" in when:
        problem = T("type a condition of up to {count:,} characters, such as amount > 1000.", count=MOST_RULE_LETTERS)
        raise SettingError("policy", problem)
    draft.bench.policy_hits(when, is_deployed=True)
    return when


def _knockouts_of(draft: Draft) -> Sequence[HandKnockout] | None:
    """None if none were ever asked for."""
    settings = draft.config.knockouts
    if settings and settings.rules is not None:
        return settings.rules
    if "knockouts" not in draft.config.strategy_steps:
        return None
    return [spelt_out_knockout(rule, draft.bins) for rule in draft.knockouts]


def _with_steps(draft: Draft, steps: Sequence[str], knockouts: Sequence[HandKnockout] | None) -> Config:
    """If the steps need knock-outs and none are given, they are sought."""
    policy = draft.config.policy
    config = _with_rules(draft, steps=steps, policy=policy, knockouts=knockouts)
    return _with_rules(draft, steps=steps, policy=policy, knockouts=_knockouts_of(Draft(draft.bench, config)))


def _with_policy(draft: Draft, policy: Sequence[PolicyRule]) -> Config:
    """The policy becomes a step with the first rule that is switched on, and ceases to be one with the last."""
    steps = list(steps_of(draft.config))
    if not any(rule.enabled for rule in policy):
        steps = [step for step in steps if step != "policy"] or ["tree"]
    elif not draft.config.active_policy:
        steps.insert(0, "policy")
    return _with_rules(draft, steps=steps, policy=policy, knockouts=_knockouts_of(draft))


def _with_rules(
    draft: Draft, *, steps: Sequence[str], policy: Sequence[PolicyRule], knockouts: Sequence[HandKnockout] | None
) -> Config:
    config = draft.config
    sections: dict[str, object] = {"policy": policy, "strategy": steps}
    # The tree alone needs no strategy file, and any other model alone needs a cut-off.
    if tuple(steps) == ("tree",) and (config.strategy != ("tree",) or not config.decisions):
        sections["strategy"] = ()
    elif len(steps) == 1 and steps[0] in MODEL_STEPS and not config.decisions:
        sections["decisions"] = NO_CUTOFF
    if config.knockouts or "knockouts" in steps or knockouts:
        settings = config.knockouts or KnockoutsSettings()
        sections["knockouts"] = settings.model_dump() | {"enabled": "knockouts" in steps, "rules": knockouts}
    return with_settings(config, **sections)
