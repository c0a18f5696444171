"""The strategy's steps, what each rule adds, and the curve of the cut-off."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from riskrules.config.schema import PolicyRule
from riskrules.core.errors import InputError
from riskrules.core.metrics import ratio
from riskrules.core.text import T, Words, joined, say, visible
from riskrules.core.types import Array
from riskrules.learn.required import has_blank
from riskrules.learn.strategy import first_decisions
from riskrules.model.wording import rule_words
from riskrules.report.render.svg_charts import chart_svg
from riskrules.report.tables import Chart, Col, Document, Mark
from riskrules.studio.decided_rows import Curve
from riskrules.studio.draft import Draft
from riskrules.studio.strategy_edits import curve_of, steps_of
from riskrules.studio.views.editor import Tally
from riskrules.studio.views.place import Place


@dataclass(frozen=True, kw_only=True)
class RuleRow:
    identity: str  # which stays while the rule is edited, and when others are removed
    name: Words
    condition: Words
    decision: str
    is_on: bool
    why: str
    # Both are None for a rule that is off and cannot be run.
    hits: Tally | None
    adds: Tally | None  # the loans whose approval turns on this rule, were its step on


@dataclass(frozen=True, kw_only=True)
class StrategyView:
    steps: Sequence[str]
    model: str | None
    policy: list[RuleRow]
    knockouts: list[RuleRow]
    curve: Curve | None
    points: list[str]  # what each place of the sliders gives
    column_names: Words  # of the table
    chart: str
    target: str | None  # the setting that moves the cut-off after every edit, if there is one


def strategy_view(draft: Draft, place: Place) -> StrategyView:
    rules = _Rules(draft)
    curve = curve_of(draft)
    points = _points(curve, is_tree=draft.deployed == "tree") if curve else []
    decisions = draft.config.decisions
    targets = [key for key in ("target_approval_rate", "target_bad_rate", "profit") if getattr(decisions, key, None)]
    return StrategyView(
        steps=steps_of(draft.config),
        model=draft.deployed,
        policy=[rules.policy_row(rule) for rule in draft.config.policy],
        knockouts=[rules.knockout_row(index) for index in range(len(draft.knockouts))],
        curve=curve,
        points=[say(words, place.language) for words in points],
        column_names=joined(map(visible, [*draft.binned.loans.source_table.fields, *draft.config.derive])),
        chart=_chart(curve, place.language) if curve else "",
        target=next(iter(targets), None),
    )


class _Rules:
    """What a rule adds is counted with the model's decisions held as they are."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.block = draft.training.block
        self.passes_model = draft.decided(draft.deployed).passes_model
        self.lacks = cache(partial(has_blank, self.block))

    def policy_row(self, rule: PolicyRule) -> RuleRow:
        try:
            rows = np.flatnonzero(self.draft.hits_of(rule))
        except InputError:
            hits = adds = None
        else:
            hits = self._tally(rows)
            adds = self._tally(self._turned_by(rule, rows))
        return RuleRow(
            identity=rule.name,
            name=rule.name,
            condition=rule.when,
            decision=rule.action,
            is_on=rule.enabled,
            why=rule.why or "",
            hits=hits,
            adds=adds,
        )

    def _turned_by(self, rule: PolicyRule, rows: Array) -> Array:
        """Those of the rows that the policy approves only with the rule, or only without it."""
        draft = self.draft
        rows = rows[self.passes_model[rows] & ~draft.lacks_input[rows]]
        rows = rows[~draft.knockout_hits[:, rows][draft.acting_knockouts].any(axis=0)]

        def is_approved(rules: Sequence[PolicyRule]) -> Array:
            return first_decisions([draft.hits_of(own)[rows] for own in rules], rules, rows=len(rows)) == 0

        with_rule = [own for own in draft.config.policy if own.enabled or own is rule]
        return rows[is_approved(with_rule) != is_approved([own for own in with_rule if own is not rule])]

    def knockout_row(self, index: int) -> RuleRow:
        draft = self.draft
        is_on = draft.knockouts_on[index]
        listed = draft.config.hand_knockouts
        condition = rule_words(draft.knockouts[index].model_conditions(draft.bins), draft.bins.column)
        return RuleRow(
            identity=str(condition),
            # As in the report, which numbers those that are on.
            name=T("Knock-out {number}", number=sum(draft.knockouts_on[: index + 1])) if is_on else T("Knock-out"),
            condition=condition,
            decision="decline",
            is_on=is_on,
            why=(listed[index].why or "") if listed else "",
            hits=self._tally(np.flatnonzero(draft.knockout_hits[index])),
            adds=self._tally(self._stopped_only_by(index)),
        )

    def _stopped_only_by(self, index: int) -> Array:
        """Those that the knock-out hits, or that lack an input which is required for its sake."""
        draft = self.draft
        is_this = np.arange(len(draft.knockouts)) == index
        others = np.array(draft.knockouts_on) & ~is_this
        rows = np.flatnonzero(draft.knockout_hits[index] | self.lacks(draft.required_with(others | is_this)))
        is_added = self.passes_model[rows] & ~self.lacks(draft.required_with(others))[rows]
        is_added &= ~draft.knockout_hits[:, rows][others].any(axis=0)
        if draft.policy_decision is not None:
            is_added &= draft.policy_decision[rows] == 0
        return rows[is_added]

    def _tally(self, rows: Array) -> Tally:
        weights = np.ones(len(rows)) if self.block.weight is None else self.block.weight[rows]
        rate = float(ratio(np.sum(weights * self.block.y[rows]), weights.sum()))
        return Tally(loans=len(rows), rate=rate if len(rows) else None)


def _points(curve: Curve, *, is_tree: bool) -> list[Words]:
    return [
        T(
            "{limit}: {approved:.1%} of the loans, of which {rate:.2%} default",
            limit=T("PD up to {pd:.2%}", pd=risk) if is_tree else T("Score {score} or more", score=-risk),
            approved=approved,
            rate=rate,
        )
        for risk, approved, rate in zip(curve.risks.tolist(), curve.approval_rates, curve.default_rates, strict=True)
    ]


def _chart(curve: Curve, language: str) -> str:
    marks = [Mark(rows=[curve.approved], label=T("Approve"))] if curve.approved >= 0 else []
    if curve.not_declined > curve.approved:
        marks.append(Mark(rows=[curve.not_declined], label=T("Approve or refer"), tone="refer"))
    chart = Chart(
        kind="xy",
        title=T("Approvals against defaults"),
        x=Col(T("Approval rate"), curve.approval_rates.tolist(), "percent"),
        series=[Col(T("Default rate of the approved"), curve.default_rates.tolist(), "percent")],
        y_title=T("Default rate of the approved"),
        marks=marks,
        limit=len(curve.risks),
    )
    return chart_svg(chart, Document("", language, []))
