"""The input contract: what a database must hold for the SQL to mean what the model means."""

from dataclasses import dataclass

from riskrules.core.text import T, Words, joined, plain_number, visible
from riskrules.export.naming import Naming
from riskrules.export.sql.dialect import Dialect
from riskrules.export.sql.writer import Sql
from riskrules.export.sql.inline import incomplete_condition
from riskrules.export.syntax import STORAGE_TYPES
from riskrules.model.base import BaseModel
from riskrules.model.schema import Column


@dataclass(frozen=True, kw_only=True)
class _Input:
    name: str
    type: str
    expectation: str


def contract(model: BaseModel, dialect: Dialect, naming: Naming) -> str:
    sql = Sql(model, dialect, naming)
    inputs = [
        _Input(
            name=visible(sql.input_name(column.name)),
            type=sql_type(column, dialect),
            expectation=str(expectation(column, is_required=column.name in model.required)),
        )
        for column in model.inputs
    ]
    return sql.file(
        "contract.txt.j2",
        table=visible(sql.table_name()),
        passed=[visible(sql.input_name(name)) for name in naming.passed],
        inputs=inputs,
        incomplete=visible(incomplete_condition(model, dialect, naming) or ""),
        outputs=[visible(sql.output_name(name)) for name in naming.returned(model)],
    )


def sql_type(column: Column, dialect: Dialect) -> str:
    return dialect.types.of(STORAGE_TYPES[column.storage])


def expectation(column: Column, *, is_required: bool) -> Words:
    """What a database must hold in this column."""
    sentences: list[Words] = []
    if column.unit == "%":
        sentences.append(T("A fraction, not a percentage: 83.70% is expected as 0.837."))
    elif column.unit:
        sentences.append(T("An amount in {unit}, as a plain number without the sign.", unit=column.unit))
    elif column.is_number:
        sentences.append(T("A plain number."))

    if column.low is not None and column.high is not None:
        low = plain_number(column.low)
        high = plain_number(column.high)
        sentences.append(T("Training values lay within {low} to {high}.", low=low, high=high))
    if column.special:
        codes = joined(map(plain_number, column.special))
        sentences.append(T("Special codes, kept as they are: {codes}.", codes=codes))
    if not column.is_number:
        known = joined(_shown(column, spelling) for category in column.categories for spelling in category.spellings)
        sentences.append(
            T("Spelt exactly as one of: {spellings}. Any other value counts as a new category.", spellings=known)
        )
    if column.blanks:
        blanks = joined(_shown(column, spelling) for spelling in column.blanks)
        sentences.append(T("These count as a blank: {spellings}.", spellings=blanks))
    if is_required:
        sentences.append(T("Required: an application without it is referred."))
    return joined(sentences, T(" "))


def _shown(column: Column, spelling: str) -> str:
    return f"'{visible(spelling)}'" if column.storage == "text" else spelling
