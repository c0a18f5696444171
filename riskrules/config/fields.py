"""The value types of the config. YAML arrives as text, and these decide what it means."""

import datetime
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from riskrules.core.dates import read_day
from riskrules.core.text import plain_number


def key_form(key: object) -> str:
    return re.sub(r"[-\s]+", "_", str(key).strip().lower())


def _word(value: Any) -> Any:
    if hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return plain_number(value)
    return value if isinstance(value, list | tuple | dict | None) else str(value)


def _many(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple | set) else (value,)


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    if not isinstance(value, str):
        return value
    text = value.strip()
    if re.fullmatch(r"-?(\d+,(\d{1,2}|\d{4,})|0,\d+) ?%?", text):
        text = text.replace(",", ".")
    try:
        return float(text.removesuffix("%").strip() + "e-2") if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError("expected a number such as 0.3, 30% or 1000") from None


def _day(value: Any) -> Any:
    return read_day(str(value))


def _no_limit(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() == "none" else value


def _auto(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() in ("auto", "none") else value


_SCALAR = {"type": ["string", "number", "boolean"]}
_MANY_SCALARS = WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]})

Choice = BeforeValidator(lambda value: key_form(value) if isinstance(value, str) else value)
Many = BeforeValidator(_many)
OrNone = BeforeValidator(_no_limit)
OrAuto = BeforeValidator(_auto)
Word = Annotated[str, BeforeValidator(_word), WithJsonSchema(_SCALAR)]
WordList = Annotated[tuple[Word, ...], Many, _MANY_SCALARS]
Day = Annotated[datetime.date, BeforeValidator(_day), WithJsonSchema({"type": ["string", "integer"]})]
_NUMBER = BeforeValidator(_number)
Number = Annotated[float, Field(allow_inf_nan=False), _NUMBER]
NumberList = Annotated[tuple[Number, ...], Many, _MANY_SCALARS]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), _NUMBER]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _NUMBER]
Share = Annotated[float, Field(ge=0, le=1), _NUMBER]
Count = Annotated[int, Field(ge=1, le=10**12), _NUMBER]
Whole = Annotated[int, Field(ge=0, le=10**12), _NUMBER]


def setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        tidy = {key_form(key): value for key, value in given.items()}
        if len(tidy) < len(given):
            raise ValueError("one key is given twice, in two spellings")
        return tidy
