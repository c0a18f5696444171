"""The keys that set the level of the PDs, and map them to a master scale."""

from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field

from riskrules.config.fields import Section, Share, Word, setting
from riskrules.core.text import plain_number, spelling_key

_MOST_GRADES = 50


class CalibrationSettings(Section):
    default_rate: Annotated[Share, Field(ge=0.00001, le=0.99)] = setting(
        ..., "The long-run default rate, to which the PDs of the training rows are to average."
    )
    sampled: bool = setting(
        False, "true where the table holds only a sample of the good loans, and default_rate is that of all loans."
    )


def _master_scale(grades: dict[str, float]) -> dict[str, float]:
    if len(grades) > _MOST_GRADES:
        raise ValueError(f"a master scale has at most {_MOST_GRADES} grades")
    keys = [spelling_key(name) for name in grades]
    if not all(keys) or len(set(keys)) < len(keys):
        raise ValueError("each grade needs a name of its own")
    for (safer, safer_limit), (riskier, riskier_limit) in pairwise(grades.items()):
        if riskier_limit <= safer_limit:
            raise ValueError(
                f"grades {safer} and {riskier} overlap: {riskier} ends at a PD of {plain_number(riskier_limit)}, but "
                f"{safer} already takes PDs up to {plain_number(safer_limit)}. List them from the safest, each with "
                "its highest PD"
            )
    if grades and max(grades.values()) < 1:
        highest = plain_number(max(grades.values()))
        raise ValueError(f"a PD above {highest} would have no grade. Give the last grade a highest PD of 1")
    return grades


MasterScale = Annotated[dict[Word, Annotated[Share, Field(gt=0)]], AfterValidator(_master_scale)]
