"""The keys that describe the model in use today, which a column of the table holds."""

from typing import Annotated, Literal

from riskrules.config.fields import Choice, Section, Word, setting


class IncumbentSettings(Section):
    column: Word = setting(..., "Its score, grade or PD. No model uses it, unless features.include names it.")
    higher: Annotated[Literal["riskier", "safer"], Choice] | None = setting(
        None, "riskier or safer: what a higher value means."
    )
