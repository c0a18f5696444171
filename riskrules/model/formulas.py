"""Formulas over named values, in no language. Every export renders these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from riskrules.core.types import Scalar


@dataclass(frozen=True)
class Name:
    """An output of a rule table, or a value that an earlier formula gave."""

    name: str


@dataclass(frozen=True)
class Constant:
    value: Scalar


@dataclass(frozen=True)
class Binary:
    left: "Formula"
    operator: Literal["+", "-", "/", "<", ">", ">=", "="]
    right: "Formula"


@dataclass(frozen=True)
class Sum:
    parts: Sequence["Formula"]


@dataclass(frozen=True)
class AllOf:
    tests: Sequence["Formula"]


@dataclass(frozen=True)
class OneOf:
    """Whether a whole number is one of these."""

    argument: Name
    numbers: Sequence[int]


@dataclass(frozen=True)
class Choice:
    """The value of the first case whose test holds; else `otherwise`, or a blank."""

    cases: Sequence[tuple["Formula", "Formula"]]  # (test, value)
    otherwise: "Formula | None" = None


@dataclass(frozen=True)
class AsFloat:
    argument: "Formula"


@dataclass(frozen=True)
class Exp:
    argument: "Formula"


Formula: TypeAlias = Name | Constant | Binary | Sum | AllOf | OneOf | Choice | AsFloat | Exp
