"""The keys that spell out a tree or a knock-out in full, so that no fit can change it. The studio writes them."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from riskrules.config.fields import Choice, Count, Many, Number, Section, Word, WordList, setting

MAX_FORCED_CUTS = 50
ROOT = "root"
NODE_ADDRESS = re.compile(r"root|[1-9]\d{0,3}(\.[1-9]\d{0,3})*")

Decision = Annotated[Literal["approve", "refer", "decline"], Choice]
Branch = Annotated[Count, Field(le=9999)]


def child_address(address: str, branch: int) -> str:
    """Branches count from 1."""
    return str(branch) if address == ROOT else f"{address}.{branch}"


def addresses_down_to(address: str) -> list[str]:
    """From the root to this node, as in root, 1, 1.2."""
    branches = [] if address == ROOT else address.split(".")
    return [ROOT, *(".".join(branches[:depth]) for depth in range(1, len(branches) + 1))]


def _address(given: str) -> str:
    address = given.strip().lower()
    if not NODE_ADDRESS.fullmatch(address):
        raise ValueError("expected root, or branches as in 1.2")
    return address


class HandNode(Section):
    node: Annotated[Word, AfterValidator(_address)] = setting(..., "root, 1, 1.2 and so on.")
    split: Word | None = setting(None, "The column that it splits on. null: it is a leaf.")
    at: WordList = setting((), "The cuts. The lowest range is branch 1, and a value on a cut is in the range below.")
    values: Branch | None = setting(None, "In place of at: the one branch of all numbers or levels.")
    groups: Annotated[tuple[WordList, ...], Many] = setting((), "The categories of branch 1, of branch 2 and so on.")
    blanks: Branch | None = setting(None, "The branch of blanks.")
    codes: dict[Word, Branch] = setting({}, "The branch of each special code, as in {-9: 2}.")
    others: Branch | None = setting(None, "The branch of whatever is not named. null: the riskiest.")
    decision: Decision | None = setting(None, "For the rules at or below the node. A lower node's comes first.")
    why: Word | None = setting(None, "The analyst's reason, for the report.")

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        ways = [way for way in (self.at, self.values, self.groups) if way]
        if self.split and len(ways) != 1:
            raise ValueError("a split takes one of at, values and groups")
        if not self.split and (ways or self.blanks or self.codes or self.others):
            raise ValueError("name the column in split")
        if len(set(self.at)) > MAX_FORCED_CUTS:
            raise ValueError(f"at takes up to {MAX_FORCED_CUTS} cuts. Split a branch again for more")
        return self


class HandCondition(Section):
    column: Word = setting(..., "An input.")
    above: Number | None = setting(None, "Takes the numbers above this.")
    up_to: Number | None = setting(None, "Takes the numbers up to and with this.")
    values: WordList = setting((), "Takes these categories, levels or special codes.")
    blanks: bool = setting(False, "Takes the blanks.")
    others: bool = setting(False, "Takes rare and new categories; of a number column without a bound, all numbers.")

    @model_validator(mode="after")
    def _takes_something(self) -> Self:
        if self.above is not None and self.up_to is not None and self.above >= self.up_to:
            raise ValueError("above must be less than up_to")
        if not (self.bounds or self.values or self.blanks or self.others):
            raise ValueError("give above, up_to, values, blanks or others")
        return self

    @property
    def bounds(self) -> list[float]:
        return [bound for bound in (self.above, self.up_to) if bound is not None]


class HandKnockout(Section):
    when: Annotated[tuple[HandCondition, ...], Many, Field(min_length=1, max_length=4)] = setting(
        ..., "Conditions on different columns, which must all hold."
    )
    enabled: bool = setting(True, "false leaves the rule out.")
    why: Word | None = setting(None, "The analyst's reason, for the report.")
