"""How ZEN reads an application: a value with one meaning gets its input's type, and any other is an error.

A table skips a row whose test fails on a wrong type, so without this such an application would get no answer.
"""

import re
from collections import Counter

from riskrules.core.text import plain_number
from riskrules.export.expression_parts import ISO_DATE
from riskrules.export.naming import Naming
from riskrules.export.targets.decimal_engines import given_columns, value_type
from riskrules.export.targets.zen_syntax import is_plain, string_literal
from riskrules.model.base import BaseModel
from riskrules.model.schema import Column
from riskrules.model.spellings import code_key

_WHOLE = "-?(0|[1-9][0-9]*)"
_WHOLE_OR_FRACTION = f"{_WHOLE}([.][0-9]+)?"
_MAYBE_THOUSANDS = "-?[1-9][0-9]{0,2}[.][0-9]{3}"
# Characters. With more digits, a decimal and the float that the model reads can lie on two sides of a cut.
_LONGEST_NUMBER = 15

_EXPECTED = {"number": "a number", "string": "text", "boolean": "true or false"}


def input_keys(model: BaseModel, naming: Naming) -> dict[str, str]:
    """The key under which each input is handed on: its name, if an expression can use that."""
    keys = {}
    for number, column in enumerate(given_columns(model), 1):
        name = naming.input(column.name)
        looks_numbered = re.match(r"input_\d", name)
        keys[column.name] = name if is_plain(name) and not looks_numbered else f"input_{number}"
    return keys


def input_expressions(model: BaseModel, naming: Naming) -> dict[str, str]:
    """By key. ZEN's error quotes the expression that failed, so each has one input and one message."""
    keys = input_keys(model, naming)
    expressions = {}
    for column in given_columns(model):
        name = naming.input(column.name)
        expression = _typed(column, name)
        if column.name in {test.name for test in model.derivations.policy_tests}:
            # Taken for a blank, it would switch its policy rule off without a word.
            absent = _error(f"Input '{name}' is absent. Work it out by its formula, and give true, false or null.")
            expression = f"({string_literal(name)} in keys($root)) ? ({expression}) : ({absent})"
        expressions[keys[column.name]] = expression
    return expressions


def _error(message: str) -> str:
    """ZEN's expressions cannot raise an error, but this one fails."""
    return f"number({string_literal(message)})"


def _typed(column: Column, name: str) -> str:
    value = name if is_plain(name) else f"$root[{string_literal(name)}]"
    if column.storage == "date":
        return _date_as_number(value, name)
    kind = value_type(column)
    type_name = "bool" if kind == "boolean" else kind
    cases = {f'{value} == null or type({value}) == "{type_name}"': value}
    if kind == "string":
        cases |= _text_from_number(column, value)
    else:
        for word in column.words:
            is_word = " or ".join(f"{value} == {string_literal(spelling)}" for spelling in word.spellings)
            cases[is_word] = plain_number(word.stand_in) if word.stand_in else "null"
        cases[f'{value} == ""'] = "null"
        cases |= _number_from_text(column, value) if kind == "number" else _truth_from_text(value)

    expected = "a number or a word that the contract lists" if column.words else _EXPECTED[kind]
    chosen = _error(f"Input '{name}' must be {expected}, or null for a blank.")
    for test, result in reversed(cases.items()):
        chosen = f"({test}) ? {result} : ({chosen})"
    return chosen


def _date_as_number(value: str, name: str) -> str:
    """Such as 20111231."""
    is_date = f'type({value}) == "string" and matches({value}, "{ISO_DATE}")'
    digits = f"number({value}[0:3] + {value}[5:6] + {value}[8:9])"
    error = _error(f"Input '{name}' must be a date such as 2011-12-31, or null for a blank.")
    return f'({value} == null or {value} == "") ? null : (({is_date}) ? {digits} : ({error}))'


def _truth_from_text(value: str) -> dict[str, str]:
    return {f'{value} == "true"': "true", f'{value} == "false"': "false"}


def _number_from_text(column: Column, value: str) -> dict[str, str]:
    if column.unit == "%":
        return {}  # "50" may be 50%
    takes_fractions = column.is_number and column.decimal != ","
    tests = [
        f'type({value}) == "string"',
        f"len({value}) <= {_LONGEST_NUMBER}",
        f'matches({value}, "^{_WHOLE_OR_FRACTION if takes_fractions else _WHOLE}$")',
    ]
    reaches_thousands = max(abs(column.low or 0), abs(column.high or 0)) >= 1000
    if takes_fractions and (reaches_thousands or column.storage == "integer"):
        tests.append(f'not matches({value}, "^{_MAYBE_THOUSANDS}$")')
    return {" and ".join(tests): f"number({value})"}


def _text_from_number(column: Column, value: str) -> dict[str, str]:
    """Only for the known codes that no other shares: a number cannot tell 1 from 01."""
    alike = Counter(map(code_key, column.index_of))
    codes = [
        spelling
        for spelling in column.index_of
        if re.fullmatch(_WHOLE, spelling) and len(spelling) <= _LONGEST_NUMBER and alike[spelling] == 1
    ]
    if not codes:
        return {}
    return {f'type({value}) == "number" and {value} in [{", ".join(codes)}]': f"string(floor({value}))"}
