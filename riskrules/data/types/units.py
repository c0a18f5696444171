"""The units that people write beside a number, or in a row of their own under the header."""

import re
from collections.abc import Iterable

# Each currency's usual sign, and its other spellings.
_CURRENCIES = {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL US$ CA$ AU$ NZ$ HK$ NT$ MX$ A$ C$ S$ R$",
    "€": "EUR Euro euro eur",
    "£": "GBP EGP",
    "¥": "CNY RMB JPY 元 円",
    "₹": "INR PKR LKR Rs Rs.",
    "₩": "KRW 원",
    "₽": "RUB руб руб. р.",
    "₴": "UAH грн грн.",
    "₺": "TRY TL",
    "₪": "ILS NIS",
    "₫": "VND đ",
    "₱": "PHP",
    "₦": "NGN",
    "₸": "KZT тг",
    "฿": "THB",
    "zł": "PLN zl ZŁ",
    "Kč": "CZK KČ",
    "Ft": "HUF",
    "kr": "SEK NOK DKK ISK kr. Kr",
    "lei": "RON",
    "лв": "BGN лв.",
    "Rp": "IDR Rp.",
    "RM": "MYR",
    "KSh": "KES Ksh",
    "CHF": "Fr.",
    "ZAR": "",
    "AED": "",
    "SAR": "",
}
_SIGN_OF = {spelling: sign for sign, others in _CURRENCIES.items() for spelling in (sign, *others.split())}


def _any_of(spellings: Iterable[str]) -> str:
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
    return f"(?:{'|'.join(map(re.escape, longest_first))})"


def _may_touch_digits(spelling: str) -> bool:
    """Before a number most letters need a space, since TL1 or RM2 is more likely a product code."""
    return not spelling.isalpha() or spelling in ("USD", "EUR", "GBP", "CNY", "RMB", "CHF", "Rs", "Rp", "元")


# Patterns that Python and polars both read.
UNIT = _any_of(["%", *_SIGN_OF])
UNIT_BEFORE = f"(?:{UNIT} |{_any_of(['%', *filter(_may_touch_digits, _SIGN_OF)])})"
_MEASURES = (
    r"(?i:years?|yrs|months?|days?|count|number|ratio|percent|points|amount|numeric|int|float)"
    r"|年|个?月|天|次|岁|[千万]元"
)
UNIT_HEADING = rf"^[(\[ ]*(?:in )?(?:[kKT]?{UNIT}|{_MEASURES})(?: ?'?000s?| ?[km])?[)\] ]*$"


def is_unit(text: str) -> bool:
    """Whether a cell names the unit of its column."""
    return bool(re.match(UNIT_HEADING, text))


def same_unit(first: str, second: str) -> bool:
    return _SIGN_OF.get(first, first) == _SIGN_OF.get(second, second)


def different_units(units: Iterable[str]) -> list[str]:
    """One spelling of each unit."""
    by_sign = {_SIGN_OF.get(unit, unit): unit for unit in sorted(units, reverse=True)}
    return sorted(by_sign.values())
