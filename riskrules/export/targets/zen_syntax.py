"""The expression language of the ZEN rule engine."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from riskrules.core.errors import InputError
from riskrules.core.types import Scalar
from riskrules.export.syntax import Case, Syntax
from riskrules.export.targets.decimal_engines import is_tested_inside, plain_decimal
from riskrules.export.targets.decimal_expressions import DecimalExpressions
from riskrules.model.base import BaseModel
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column

_KEYWORDS = {"and", "or", "not", "in", "true", "false", "null", "root"}
_DECIMAL_DIGITS = 28


def is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)) and name not in _KEYWORDS


class Zen(Syntax):
    """Cells are whole expressions, since ZEN's short cell syntax has no brackets and no precedence."""

    def __init__(self, model: BaseModel, *, input_keys: Mapping[str, str], keys: Mapping[str, str]) -> None:
        """The nodes hand on each input under its key in `input_keys`, and every other value under that in `keys`."""
        super().__init__(model)
        self.input_keys = input_keys
        self.keys = keys

    def field(self, column: Column) -> str:
        return self.input_keys[column.name]

    def works_out(self, name: str) -> bool:
        return is_tested_inside(name, self.model)

    def holds(self, test: Expression) -> str:
        return DecimalExpressions(self).holds(test)

    def earlier(self, name: str) -> str:
        return self.keys[name]

    def literal(self, value: Scalar) -> str:
        if isinstance(value, str):
            return string_literal(value)
        if value is None or isinstance(value, bool):
            return json.dumps(value)
        number = Decimal(repr(value)).normalize()
        if abs(value) >= 10.0**_DECIMAL_DIGITS or int(number.as_tuple().exponent) < -_DECIMAL_DIGITS:
            raise InputError(f"ZEN's decimals cannot hold {value!r}. Rescale that column, or use another export.")
        return plain_decimal(value)

    def exp(self, argument: str) -> str:
        return f"{math.e!r} ^ ({argument})"

    def is_blank(self, column: Column, *, wanted: bool) -> str:
        return f"{self.field(column)} {'==' if wanted else '!='} null"

    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        return f"{self.field(column)} {'in' if wanted else 'not in'} [{', '.join(map(self.literal, values))}]"

    def is_one_of(self, expression: str, numbers: Sequence[int]) -> str:
        return f"{expression} in [{', '.join(map(str, numbers))}]"

    def choose(self, cases: Sequence[Case], otherwise: str | None = None) -> str:
        chosen = otherwise or "null"
        for case in reversed(cases):
            chosen = f"({case.test} ? {case.value} : {chosen})"
        return chosen


def string_literal(text: str) -> str:
    """ZEN's strings have no escapes, so each kind of quote is written inside the other."""
    parts = [part for part in re.split('("+)', text) if part] or [""]
    joined = " + ".join(f"'{part}'" if part.startswith('"') else f'"{part}"' for part in parts)
    return joined if len(parts) == 1 else f"({joined})"
