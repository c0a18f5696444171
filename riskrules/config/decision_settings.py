"""The keys that decide on an application: cut-offs on the PD or the score, and the policy in force."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from riskrules.config.fields import (
    Count,
    Many,
    Number,
    Positive,
    Section,
    Share,
    Word,
    key_form,
    setting,
)
from riskrules.config.hand_settings import Decision, HandKnockout

Score = Annotated[Number, Field(ge=-1_000_000, le=1_000_000)]
# Those that can end a strategy.
MODEL_STEPS = ("tree", "scorecard", "flags")


def _step_name(given: object) -> str:
    """Knock-outs and knockout are knockouts."""
    name = key_form(given).replace("_", "")
    return {"knockout": "knockouts", "flag": "flags"}.get(name, name)


class ProfitSettings(Section):
    margin: Positive = setting(..., "What a good loan earns, as a share of its exposure.")
    loss_given_default: Annotated[Share, Field(gt=0)] = setting(..., "What a bad loan loses, as a share of it.")
    exposure: Positive | None = setting(None, "One amount for every loan, where data.exposure is not given.")


class DecisionsSettings(Section):
    decline_above: Share | None = setting(None, "Decline where the PD is higher.")
    refer_above: Share | None = setting(None, "Refer where the PD is higher, unless declined.")
    decline_below_score: Score | None = setting(None, "Decline where the score is lower.")
    refer_below_score: Score | None = setting(None, "Refer where the score is lower, unless declined.")
    target_approval_rate: Share | None = setting(None, "Approve the safest rules until at least this share passes.")
    target_bad_rate: Share | None = setting(None, "Approve the most rules whose mean PD stays within this rate.")
    profit: ProfitSettings | None = setting(None, "Approve the rules whose expected profit is positive.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways_to_decline = ("decline_above", "decline_below_score", "target_approval_rate", "target_bad_rate", "profit")
        declining = [key for key in ways_to_decline if getattr(self, key) is not None]
        referring = [key for key in ("refer_above", "refer_below_score") if getattr(self, key) is not None]
        if len(declining) > 1 or not (declining or referring):
            raise ValueError(f"give one of {', '.join(ways_to_decline[:-1])} and profit")
        if len(referring) > 1:
            raise ValueError("give refer_above or refer_below_score, not both")
        if self.refer_above is not None and self.decline_above is not None and self.refer_above > self.decline_above:
            raise ValueError("refer_above must not exceed decline_above")
        scores = [score for score in (self.decline_below_score, self.refer_below_score) if score is not None]
        if scores != sorted(scores):
            raise ValueError("refer_below_score must not be under decline_below_score, since a higher score is safer")
        return self

    @property
    def names_a_score(self) -> bool:
        return self.decline_below_score is not None or self.refer_below_score is not None


class PolicyRule(Section):
    name: Word = setting(..., "The rule's name.")
    when: Word = setting(..., "One SQL condition over the table.")
    action: Decision = setting("decline", "decline, refer or approve. The first rule that hits decides.")
    reason: Word | None = setting(None, "What an applicant is told, in a strategy. null: the rule's name.")
    enabled: bool = setting(True, "false leaves the rule out of the audit and the strategy.")
    why: Word | None = setting(None, "The analyst's reason for adding or switching it, for the report.")


class KnockoutsSettings(Section):
    enabled: bool = setting(True, "false is the same as no knockouts section.")
    max_rules: Annotated[Count, Field(le=30)] = setting(8, "The most knock-outs.")
    max_conditions: Annotated[Count, Field(le=4)] = setting(2, "The most conditions in one knock-out.")
    max_decline: Annotated[Share, Field(gt=0, lt=1)] = setting(
        0.05, "The largest share of all training rows that they may decline, on top of the steps before."
    )
    rules: Annotated[tuple[HandKnockout, ...], Many] | None = setting(
        None, "The knock-outs in full, as the studio writes them. null: they are sought."
    )


StrategyStep = Annotated[Literal["policy", "knockouts", "tree", "scorecard", "flags"], BeforeValidator(_step_name)]
