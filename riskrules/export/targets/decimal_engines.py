"""What ZEN and DMN have in common: they calculate in decimals, and their values have JSON's types."""

from collections import Counter
from decimal import Decimal
from typing import Literal

from riskrules.core.errors import InputError
from riskrules.core.text import visible
from riskrules.export.expression_parts import column_of
from riskrules.export.formulas import names_in_steps
from riskrules.export.naming import Naming
from riskrules.model.base import BaseModel
from riskrules.model.derived import Derived
from riskrules.model.schema import Column

ValueType = Literal["number", "string", "boolean"]

_ARITHMETIC = ("+", "-", "*", "/", "date_diff")


def is_tested_inside(name: str, model: BaseModel) -> bool:
    """Whether the column is a policy test that the engine can work out exactly."""
    derived = model.derivations.by_name.get(name)
    if not (derived and derived.is_policy_test):
        return False
    return not any(node.operator in _ARITHMETIC for node in derived.expression.walk())


def given_columns(model: BaseModel) -> list[Column]:
    """What an application must hold. Decimals would give other results, so that includes the derived columns."""
    derived = model.derivations.by_name
    known = {name: column_of(own) for name, own in derived.items()} | {own.name: own for own in model.inputs}
    known |= model.column
    names = []
    for column in model.features:
        names += derived[column.name].expression.columns if is_tested_inside(column.name, model) else [column.name]
    return [known[name] for name in dict.fromkeys(names)]


def given_formulas(model: BaseModel) -> tuple[Derived, ...]:
    """Of the derived columns that an application must hold, and of those that they read."""
    return model.derivations.needed_for(column.name for column in given_columns(model)).derived


def formulas_note(model: BaseModel, naming: Naming) -> str:
    """For the export's description, after its hash."""
    lines = [f"{naming.input(own.name)} = {' '.join(own.text.split())}" for own in given_formulas(model)]
    if not lines:
        return ""
    opening = (
        "This engine calculates in decimals, so the application must hold these columns, worked out in 64-bit floats "
        "as the contract says, which also gives the rules for blanks, codes and zero divisors."
    )
    return "\n".join(["", opening, *map(visible, lines)])


def value_type(column: Column) -> ValueType:
    """What the rules compare an input with. A category's code is a number."""
    if column.is_number or column.storage in ("integer", "float"):
        return "number"
    return "boolean" if column.storage == "boolean" else "string"


def plain_decimal(number: float) -> str:
    """Without an exponent. A float gets its shortest digits, which keep its order among other floats written so."""
    return str(number) if isinstance(number, int) else format(Decimal(repr(number)).normalize(), "f")


def check_exact_in_decimals(model: BaseModel, naming: Naming, *, engine: str) -> None:
    """Raise where a sum of floats decides something, since the sum of their decimals can differ."""
    mend = "Export SQL, Python or PMML."
    given = Counter(naming.input(column.name) for column in given_columns(model))
    for name, count in given.items():
        if count > 1:
            raise InputError(f"Two inputs would be named '{name}'. Rename one with export.columns (--column OLD=NEW).")
    if any(column.terms for column in model.columns):
        raise InputError(f"{engine} adds in decimals, so it cannot place an oblique cut exactly. {mend}")
    summed = {name for table in model.all_tables if table.hit_policy == "sum" for name in table.output_types}
    used_further = names_in_steps(model)
    for name, kind in model.output_types.items():
        if kind is float and name in summed and name in used_further:
            raise InputError(
                f"{engine} adds in decimals, so it cannot work on from the sum '{naming.output(name)}' exactly. {mend}"
            )
