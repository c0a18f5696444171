"""The input contract: what a database must hold for the SQL to mean what the model means."""

from collections.abc import Sequence
from dataclasses import dataclass

from riskrules.core.text import T, Words, joined, plain_number, visible
from riskrules.export.naming import Naming
from riskrules.export.sql.dialect import Dialect
from riskrules.export.sql.inline import incomplete_condition
from riskrules.export.sql.writer import Sql
from riskrules.export.syntax import STORAGE_TYPES
from riskrules.export.targets.decimal_engines import given_formulas
from riskrules.model.base import BaseModel
from riskrules.model.derived import Derived
from riskrules.model.schema import Column
from riskrules.model.wording import code_words, order_words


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
            expectation=str(expectation(column, [model])),
        )
        for column in model.inputs
    ]
    return sql.file(
        "contract.txt.j2",
        table=visible(sql.table_name()),
        passed=[visible(sql.input_name(name)) for name in naming.passed],
        inputs=inputs,
        derived=_derived_entries(model, naming),
        has_words=any(column.words for column in model.inputs),
        is_strategy="decided_by" in model.output_types,
        incomplete=visible(incomplete_condition(model, dialect, naming) or ""),
        outputs=[visible(sql.output_name(name)) for name in naming.returned(model)],
    )


def _derived_entries(model: BaseModel, naming: Naming) -> dict[str, str]:
    """What each derived column is, by its name. A policy test is listed only if some export takes it as an input."""
    given = given_formulas(model)
    return {
        visible(naming.input(own.name)): str(derived_expectation(own, is_required=own.name in model.required))
        for own in model.derivations.derived
        if not own.is_policy_test or own in given
    }


def inputs_of(models: Sequence[BaseModel]) -> list[Column]:
    """Each once. Rules know more of a column than formulas do, so where any read it, it is as they know it."""
    inputs = {column.name: column for model in models for column in model.inputs}
    features = {column.name: column for model in models for column in model.features}
    return [features.get(name, column) for name, column in inputs.items()]


def derived_expectation(derived: Derived, *, is_required: bool) -> Words:
    formula = visible(" ".join(derived.text.split()) if "--" not in derived.text else derived.text)
    sentences: list[Words] = [
        T("Policy test: {formula}", formula=formula)
        if derived.is_policy_test
        else T("Formula: {formula}", formula=formula)
    ]
    if is_required:
        sentences.insert(0, T("Required: an application without it is referred."))
    return joined(sentences, T(" "))


def sql_type(column: Column, dialect: Dialect) -> str:
    if column.storage == "date":
        return dialect.dates.type
    return dialect.types.of(str if column.words else STORAGE_TYPES[column.storage])


def expectation(column: Column, models: Sequence[BaseModel]) -> Words:
    """What a database must hold in this input of these models."""
    is_operand = not any(column.name in model.column for model in models)
    sentences: list[Words] = []
    if column.unit == "%":
        sentences.append(T("A fraction, not a percentage: 83.70% is expected as 0.837."))
    elif column.unit:
        sentences.append(T("An amount in {unit}, as a plain number without the sign.", unit=column.unit))
    elif column.is_number:
        sentences.append(T("A plain number."))
    elif column.storage == "date":
        sentences.append(T("A date, such as 2011-12-31. Of a timestamp, only the day counts."))

    if column.low is not None and column.high is not None:
        low = plain_number(column.low)
        high = plain_number(column.high)
        sentences.append(T("Training values lay within {low} to {high}.", low=low, high=high))
    if column.is_count:
        sentences.append(T("Whole numbers from 0, as in training. Any other number is still compared with the cuts."))
    if column.special:
        sentences.append(T("Special codes, kept as they are: {codes}.", codes=code_words(column, column.special)))
    if column.words:
        sentences += _word_expectations(column)
    if column.kind == "category" and is_operand:
        sentences.append(
            T("Text, which formulas compare exactly.") if column.storage == "text" else T("True or false.")
        )
    elif column.kind == "category":
        known = joined(_shown(column, spelling) for category in column.categories for spelling in category.spellings)
        sentences.append(
            T("Spelt exactly as one of: {spellings}. Any other value counts as a new category.", spellings=known)
        )
    if column.is_ordered:
        sentences.append(T("In order: {levels}.", levels=order_words(column)))
    blank_words = [spelling for word in column.words if not word.stand_in for spelling in word.spellings]
    if blanks := [*map(_quoted, blank_words), *(_shown(column, spelling) for spelling in column.blanks)]:
        sentences.append(T("These count as a blank: {spellings}.", spellings=joined(blanks)))
    # A word for a blank that the training table held is a text like any to a policy rule.
    operands = [own for model in models for own in model.derivations.operands if own.name == column.name]
    if texts := [word for word in column.blanks if any(word not in own.blanks for own in operands)]:
        spellings = joined(_shown(column, spelling) for spelling in texts)
        sentences.append(T("To a policy rule, {spellings} is not NULL, so keep the two apart.", spellings=spellings))
    if any(column.name in model.required for model in models):
        sentences.append(T("Required: an application without it is referred."))
    return joined(sentences, T(" "))


def _word_expectations(column: Column) -> list[Words]:
    read_as = [
        T("{word} as {number}", word=joined(map(_quoted, word.spellings)), number=plain_number(word.stand_in))
        for word in column.words
        if word.stand_in
    ]
    return [
        T("As text, a number is written as 1234.5 is, and a word exactly as listed. No other text may occur."),
        T("The exports read {words}, which only stands in for it.", words=joined(read_as, T("; "))),
    ]


def _shown(column: Column, spelling: str) -> str:
    if column.words and float(spelling) in column.word_of:
        return _quoted(column.word_of[float(spelling)])
    return _quoted(spelling) if column.storage == "text" else spelling


def _quoted(text: str) -> str:
    return f"'{visible(text)}'"
