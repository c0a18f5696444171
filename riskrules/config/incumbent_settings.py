"""The keys that describe the model in use today, which a column of the table holds."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from riskrules.config.fields import Choice, OrAuto, Section, Word, setting

IncumbentKind = Literal["score", "grade", "pd"]


class IncumbentSettings(Section):
    column: Word = setting(..., "Its score, grade or PD. No model uses it, unless features.include names it.")
    higher: Annotated[Literal["riskier", "safer"], Choice] | None = setting(
        None, "riskier or safer: what a higher number or a later grade means. Not needed for a PD, or grades from A."
    )
    kind: Annotated[Annotated[IncumbentKind, Choice] | None, OrAuto] = setting(
        None, "score, grade or pd. null: words and whole numbers up to 30 are grades, and shares are PDs."
    )
    cutoff: Word | None = setting(None, "The riskiest score, grade or PD that is approved today.")

    @model_validator(mode="after")
    def _a_pd_rises_with_risk(self) -> Self:
        if self.kind == "pd" and self.higher == "safer":
            raise ValueError("a higher PD is riskier. Remove higher or, for a chance of repayment, set kind: score")
        return self
