"""The value types of the config. YAML arrives as text, and these decide what it means.

Each function here runs before pydantic's own check. What it does not recognise it passes on, for pydantic to refuse.
"""

import datetime
import re
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from riskrules.core.dates import read_day
from riskrules.core.text import plain_number

# Such as 0,3 or 12,5%. A comma before three digits, as in 1,000, could be a thousands mark and is left out.
_DECIMAL_COMMA = r"-?(\d+,(\d{1,2}|\d{4,})|0,\d+) ?%?"


def key_form(key: object) -> str:
    """The one spelling of a key or a choice: Max-Depth and `max depth` are max_depth."""
    return re.sub(r"[-\s]+", "_", str(key).strip().lower())


def _choice(value: object) -> object:
    return key_form(value) if isinstance(value, str) else value


def _word(value: object) -> object:
    if hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return plain_number(value)
    if value is None or isinstance(value, list | tuple | dict):
        return value
    return str(value)


def _many(value: object) -> object:
    if value is None:
        return ()
    if isinstance(value, list | tuple | set):
        return value
    return (value,)


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    if not isinstance(value, str):
        return value
    text = value.strip()
    if re.fullmatch(_DECIMAL_COMMA, text):
        text = text.replace(",", ".")
    if text.endswith("%"):
        # An exponent gives the very float that the share would; dividing by 100 can miss it.
        text = text.removesuffix("%").strip() + "e-2"
    try:
        return float(text)
    except ValueError:
        raise ValueError("expected a number such as 0.3, 30% or 1000") from None


def _day(value: object) -> datetime.date:
    return read_day(str(value))


def _none_for(*words: str) -> BeforeValidator:
    def convert(value: object) -> object:
        return None if isinstance(value, str) and value.strip().lower() in words else value

    return BeforeValidator(convert)


# Ways of reading, to put in `Annotated` beside a type.
Choice = BeforeValidator(_choice)  # in any case
Many = BeforeValidator(_many)  # one value stands for a list of one
OrNone = _none_for("none")
OrAuto = _none_for("auto", "none")
_NUMBER = BeforeValidator(_number)

# What editors accept, where that is more than the Python type says.
_SCALAR = {"type": ["string", "number", "boolean"]}
_MANY_SCALARS = WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]})

Word = Annotated[str, BeforeValidator(_word), WithJsonSchema(_SCALAR)]
WordList = Annotated[tuple[Word, ...], Many, _MANY_SCALARS]
Day = Annotated[datetime.date, BeforeValidator(_day), WithJsonSchema({"type": ["string", "integer"]})]
Number = Annotated[float, Field(allow_inf_nan=False), _NUMBER]
NumberList = Annotated[tuple[Number, ...], Many, _MANY_SCALARS]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), _NUMBER]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _NUMBER]
Share = Annotated[float, Field(ge=0, le=1), _NUMBER]
Count = Annotated[int, Field(ge=1, le=10**12), _NUMBER]
Whole = Annotated[int, Field(ge=0, le=10**12), _NUMBER]


def setting(default: object, description: str, *, max_length: int | None = None) -> Any:
    """A key with its default, or `...` if it is required, and the words that config/reference.yaml shows."""
    return Field(default, description=description, max_length=max_length)


# A group of keys. Sections have no docstrings, since pydantic would copy them into config/schema.json.
class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, given: object) -> object:
        if given is None:  # a heading with nothing below it
            return {}
        if not isinstance(given, dict):
            return given
        tidy = {key_form(key): value for key, value in given.items()}
        if len(tidy) < len(given):
            raise ValueError("one key is given twice, in two spellings")
        return tidy


def section_in(annotation: object) -> type[Section] | None:
    """The section that a field of this type holds, be it optional, in a list or in a dict."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    for argument in get_args(annotation):
        section = section_in(argument)
        if section:
            return section
    return None
