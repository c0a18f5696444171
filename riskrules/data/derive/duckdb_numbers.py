"""DuckDB's arithmetic, in the operators of an expression.

It differs from theirs in two ways. Whole numbers and decimal literals are calculated exactly, so here they are scaled
to whole numbers, which floats hold exactly too. And a zero divisor gives an infinity or NaN, so here a number carries
the conditions under which it is one of those.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from riskrules.data.derive import nodes
from riskrules.data.derive.nodes import FALSE, TRUE, Unsupported, all_of, any_of, calculation, condition, number
from riskrules.model.expressions import COMPARISONS, Expression, Operator

Result = TypeVar("Result")

_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_SIGNS: dict[Operator, float] = {">": 1.0, "=": 0.0, "<": -1.0}
_MOST_PLACES = 12  # more would leave a float too few digits for the whole part


@dataclass(frozen=True, kw_only=True)
class Number:
    value: Expression  # blank where the number is NULL or not finite
    places: int | None = None  # for an exact number, `value` is 10**places times it; None for a float
    is_rounded: bool = False  # a column of decimals, which DuckDB holds exactly and a float does not
    # By inf, -inf and nan: where it is that. No two hold together.
    not_finite: dict[str, Expression] = field(default_factory=dict)

    @property
    def constant(self) -> float | None:
        return self.value.value if isinstance(self.value.value, float) else None

    @property
    def is_exact(self) -> bool:
        return self.places is not None or self.is_rounded

    def as_float(self) -> "Number":
        if not self.places:
            return replace(self, places=None, is_rounded=False)
        if self.constant is not None:
            return Number(value=number(self.constant / 10**self.places))
        return Number(value=calculation("/", self.value, number(10**self.places)))

    def with_places(self, places: int) -> "Number":
        factor = 10 ** (places - (self.places or 0))
        if factor == 1 or nodes.is_blank(self.value):
            return replace(self, places=places)
        if self.constant is not None:
            return Number(value=number(self.constant * factor), places=places)
        return Number(value=calculation("*", self.value, number(factor)), places=places)

    def is_null(self) -> Expression:
        return nodes.case([(any_of(self.not_finite.values()), FALSE)], condition("is_null", self.value))


def aligned(numbers: Sequence[Number]) -> list[Number]:
    """In one type, as DuckDB casts the operands of a sum or a comparison."""
    places = [own.places for own in numbers if own.places is not None]
    if len(places) == len(numbers):
        return [own.with_places(max(places)) for own in numbers]
    is_rounded = all(own.is_exact for own in numbers)
    return [replace(own.as_float(), is_rounded=is_rounded) for own in numbers]


def compared_as(numbers: Sequence[Number]) -> list[Number]:
    """Aligned, but unscaled where one number stands against constants, which floats compare rightly too."""
    variables = [own for own in numbers if own.constant is None]
    if len(variables) == 1 and not variables[0].places:
        return [own.as_float() for own in numbers]
    return aligned(numbers)


def calculated(sign: Operator, left: Number, right: Number) -> Number:
    if sign != "/" and left.is_exact and right.is_exact:
        return _exactly(sign, left, right)
    left = left.as_float()
    right = right.as_float()
    with np.errstate(all="ignore"):
        cases = _cases(lambda first, second: str(_ARITHMETIC[sign](first, second) + 0.0), left, right)
    if sign == "/" and not right.constant:
        is_zero = condition("=", right.value, number(0))
        for result, dividend in zip(("inf", "nan", "-inf"), _SIGNS.values(), strict=True):
            for test, example in _signs_of(left):
                if example == dividend:
                    cases[result] = any_of([cases.get(result, FALSE), all_of([is_zero, test])])
    # A finite number divided by an infinity is 0.
    value = nodes.case([(cases.pop("0.0", FALSE), number(0))], calculation(sign, left.value, right.value))
    return _checked(Number(value=value, not_finite=cases))


def _exactly(sign: Operator, left: Number, right: Number) -> Number:
    if left.places is None or right.places is None:
        raise Unsupported("calculates with a column of type DECIMAL, which is exact in DuckDB and not in every export.")
    if sign == "*":
        places = left.places + right.places
    else:
        places = max(left.places, right.places)
        left, right = aligned([left, right])
    if places > _MOST_PLACES:
        raise Unsupported(f"calculates exactly with more than {_MOST_PLACES} decimal places, which a float cannot.")
    if left.constant is not None and right.constant is not None:
        return Number(value=number(float(_ARITHMETIC[sign](left.constant, right.constant))), places=places)
    return Number(value=calculation(sign, left.value, right.value), places=places)


def absolute(own: Number) -> Number:
    cases = {
        "inf": any_of(test for name, test in own.not_finite.items() if name != "nan"),
        "nan": own.not_finite.get("nan", FALSE),
    }
    not_finite = {name: test for name, test in cases.items() if test != FALSE}
    return replace(own, value=calculation("abs", own.value), not_finite=not_finite)


def compared(sign: Operator, left: Number, right: Number, *, truth: bool | None = None) -> Expression:
    """With `truth`, a shorter test that may mix up a blank and the other truth."""
    left, right = compared_as([left, right])
    cases = _cases(lambda first, second: COMPARISONS[sign](_rank(first), _rank(second)), left, right)
    if_finite = condition(sign, left.value, right.value)
    if truth is None:
        return nodes.case([(test, TRUE if holds else FALSE) for holds, test in cases.items()], if_finite)
    if truth not in cases:
        return if_finite
    return any_of([cases[truth], if_finite]) if truth else all_of([nodes.negation(cases[truth]), if_finite])


def chosen(tests: Sequence[Expression], numbers: Sequence[Number]) -> Number:
    """The number of the first test that holds, or else the last."""
    numbers = aligned(numbers)

    def case_of(values: list[Expression]) -> Expression:
        return nodes.case(list(zip(tests, values[:-1], strict=True)), values[-1])

    names = dict.fromkeys(name for own in numbers for name in own.not_finite)
    not_finite = {name: case_of([own.not_finite.get(name, FALSE) for own in numbers]) for name in names}
    return _checked(replace(numbers[0], value=case_of([own.value for own in numbers]), not_finite=not_finite))


def _rank(value: float) -> tuple[bool, float]:
    """In DuckDB, NaN equals itself and is larger than any other number."""
    return (True, 0.0) if np.isnan(value) else (False, value)


def _signs_of(own: Number) -> Iterator[tuple[Expression, float]]:
    """Where it is finite: a test for each sign that it can have, with a number of that sign."""
    if own.constant is not None:
        yield TRUE, float(np.sign(own.constant))
    else:
        yield from ((condition(sign, own.value, number(0)), example) for sign, example in _SIGNS.items())


def _cases(apply: Callable[[float, float], Result], left: Number, right: Number) -> dict[Result, Expression]:
    """Where an operand is not finite, only the other's sign matters. Each result then, with the test for it."""
    found: list[tuple[Result, list[Expression]]] = []

    def beside_finite(test: Expression, other: Number, results: list[Result]) -> None:
        if len(set(results)) == 1 and other.constant is None:
            found.append((results[0], [test, nodes.negation(condition("is_null", other.value))]))
        else:
            found.extend((result, [test, own]) for result, (own, _) in zip(results, _signs_of(other), strict=True))

    for name, test in left.not_finite.items():
        beside_finite(test, right, [apply(float(name), example) for _, example in _signs_of(right)])
        found += [(apply(float(name), float(other)), [test, own]) for other, own in right.not_finite.items()]
    for name, test in right.not_finite.items():
        beside_finite(test, left, [apply(example, float(name)) for _, example in _signs_of(left)])
    results = dict.fromkeys(result for result, _ in found)
    return {result: any_of(all_of(tests) for own, tests in found if own == result) for result in results}


def _checked(own: Number) -> Number:
    """Each division multiplies the cases, so a rule is stopped as soon as it has grown too large."""
    for part in (own.value, *own.not_finite.values()):
        nodes.check_size(part)
    return own
