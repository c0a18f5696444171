"""FEEL, the language of DMN: its names, its literals, and the expressions that combine the tables' outputs."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from riskrules.core.errors import InputError
from riskrules.core.types import Scalar
from riskrules.export.naming import Naming
from riskrules.export.syntax import Case, Syntax
from riskrules.export.targets.decimal_engines import is_tested_inside, plain_decimal
from riskrules.export.targets.decimal_expressions import DecimalExpressions
from riskrules.model.base import BaseModel
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column

# The one input: a context with an entry for each of the model's inputs. Unlike a variable, an entry can have any
# name, even an output's, and one that was left out can be told from a blank.
APPLICATION = "application"

# FEEL's keywords, and the names that these exports use for something else.
_RESERVED = {
    *("and", "or", "not", "in", "between", "instance", "of", "true", "false", "null", "function", "external"),
    *("if", "then", "else", "for", "return", "some", "every", "satisfies"),
    *("date", "time", "duration", "years", "days", "number", "string", "boolean", "context", "list", "get"),
    *("item", "count", "max", "min", "abs", "exp", "modulo", "sum", "sublist", APPLICATION),
}
_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
# XML cannot hold these, and Camunda does not read FEEL's escape for them.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LONGEST_LOOKUP = 10_000


def is_plain(name: str) -> bool:
    """Whether every engine reads this as one name. They differ on spaces, signs and quoting."""
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)) and name not in _RESERVED


def plain_name(wish: str, taken: Collection[str]) -> str:
    """The plain name that is nearest to the wish, and not taken."""
    stem = "_".join(re.findall(r"[A-Za-z0-9]+", wish))
    if not stem[:1].isalpha():
        stem = f"value_{stem}".rstrip("_")
    name = wish if is_plain(wish) else stem
    number = 1
    while name in taken or not is_plain(name):
        number += 1
        name = f"{stem}_{number}"
    return name


def literal(value: Scalar) -> str:
    if isinstance(value, str):
        if _NOT_XML.search(value):
            raise InputError(f"DMN cannot hold the control character in {value!r}. Clean the data, and run again.")
        return f'"{value.translate(_ESCAPES)}"'
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return plain_decimal(value)


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def is_among(values: Iterable[Scalar], expression: str) -> str:
    return f"list contains({listed(map(literal, values))}, {expression})"


def context(entries: Mapping[str, str]) -> str:
    """One entry a line. Each can use those before it."""
    lines = [f"{key}: {expression}".replace("\n", "\n  ") for key, expression in entries.items()]
    return "{\n  " + ",\n  ".join(lines) + "\n}"


class Feel(Syntax):
    EQUALS = "="

    def __init__(self, model: BaseModel, naming: Naming, names: Mapping[str, str]) -> None:
        """`names` gives the plain name of each output and working value."""
        super().__init__(model)
        self.naming = naming
        self.names = names

    def field(self, column: Column) -> str:
        given = self.given(column)
        if column.words:
            cases = [Case(is_among(word.spellings, given), literal(word.stand_in)) for word in column.words]
            from_text = self.choose(cases, f"number({given}, null, null)")
            return self.choose([Case(f"{given} instance of string", from_text)], given)
        if column.storage != "date":
            return given
        digits = f'replace(substring({given}, 1, 10), "-", "")'
        return self.choose([Case(f"{given} != null", f"number({digits}, null, null)")])

    def given(self, column: Column) -> str:
        """As the application holds it."""
        name = self.naming.input(column.name)
        return f"{APPLICATION}.{name}" if is_plain(name) else f"get value({APPLICATION}, {literal(name)})"

    def works_out(self, name: str) -> bool:
        return is_tested_inside(name, self.model)

    def holds(self, test: Expression) -> str:
        return DecimalExpressions(self).holds(test)

    def earlier(self, name: str) -> str:
        return self.names[name]

    def literal(self, value: Scalar) -> str:
        return literal(value)

    def is_blank(self, column: Column, *, wanted: bool) -> str:
        return f"{self.field(column)} {'=' if wanted else '!='} null"

    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        is_listed = is_among(values, self.field(column))
        return is_listed if wanted else f"not({is_listed})"

    def is_one_of(self, expression: str, numbers: Sequence[int]) -> str:
        return is_among(numbers, expression)

    def total(self, parts: Sequence[str]) -> str:
        """A name in FEEL can hold a plus sign, so Drools stalls on reading a chain of twenty."""
        return f"sum({listed(parts)})" if len(parts) > 2 else super().total(parts)

    def remainder(self, number: str, divisor: int) -> str:
        return f"modulo({number}, {divisor})"

    def largest_below(self, numbers: Sequence[str], limit: str) -> str:
        return f"max({listed(numbers)}[item < {limit}])"

    def choose(self, cases: Sequence[Case], otherwise: str | None = None) -> str:
        branches = [f"if {case.test} then {case.value} else" for case in cases]
        between = " " if len(branches) == 1 else "\n  "
        return f"({between.join([*branches, otherwise or 'null'])})"

    def lookup(self, key: str, values: Mapping[int, Scalar], kind: type) -> str:
        """By position in a list, since a long chain of ifs nests too deep for a parser."""
        if not values or min(values) < 1 or max(values) > _LONGEST_LOOKUP:
            return super().lookup(key, values, kind)
        by_position = listed(literal(values.get(position)) for position in range(1, max(values) + 1))
        is_listed = f"{key} >= 1 and {key} <= {max(values)}"
        # Camunda takes a function's call in square brackets for a filter, and not for a position.
        return self.choose([Case(is_listed, f"sublist({by_position}, {key}, 1)[1]")])
