"""The units that people write beside a number, or in a row of their own under the header."""

import re
from collections.abc import Iterable

# Each currency's code, and its other spellings. Several currencies share a sign.
_CURRENCIES = {
    "USD": "$ US$",
    "CAD": "$ C$ CA$",
    "AUD": "$ A$ AU$",
    "NZD": "$ NZ$",
    "SGD": "$ S$",
    "HKD": "$ HK$",
    "TWD": "$ NT$ 元",
    "MXN": "$ MX$",
    "ARS": "$",
    "CLP": "$",
    "COP": "$",
    "BRL": "R$",
    "EUR": "€ Euro euro eur",
    "GBP": "£",
    "EGP": "E£",
    "CHF": "Fr.",
    "CNY": "¥ RMB 元",
    "JPY": "¥ 円",
    "KRW": "₩ 원",
    "INR": "₹ Rs Rs.",
    "PKR": "Rs Rs.",
    "LKR": "Rs Rs.",
    "IDR": "Rp Rp.",
    "MYR": "RM",
    "PHP": "₱",
    "THB": "฿",
    "VND": "₫ đ",
    "RUB": "₽ руб руб. р.",
    "UAH": "₴ грн грн.",
    "KZT": "₸ тг",
    "TRY": "₺ TL",
    "ILS": "₪ NIS",
    "PLN": "zł zl ZŁ",
    "CZK": "Kč KČ",
    "HUF": "Ft",
    "RON": "lei",
    "BGN": "лв лв.",
    "SEK": "kr kr. Kr",
    "NOK": "kr kr. Kr",
    "DKK": "kr kr. Kr",
    "ISK": "kr kr. Kr",
    "NGN": "₦",
    "KES": "KSh Ksh",
    "ZAR": "",
    "AED": "",
    "SAR": "",
}
_SPELLINGS = [{code, *others.split()} for code, others in _CURRENCIES.items()]
_UNITS = {"%"}.union(*_SPELLINGS)


def _any_of(spellings: Iterable[str]) -> str:
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
    return f"(?:{'|'.join(map(re.escape, longest_first))})"


def _may_touch_digits(spelling: str) -> bool:
    """Before a number most letters need a space, since TL1 or RM2 is more likely a product code."""
    return not spelling.isalpha() or spelling in ("USD", "EUR", "GBP", "CNY", "RMB", "CHF", "Rs", "Rp", "元")


# Patterns that Python and polars both read.
UNIT = _any_of(_UNITS)
UNIT_BEFORE = f"(?:{UNIT} |{_any_of(filter(_may_touch_digits, _UNITS))})"
_MEASURES = (
    r"(?i:years?|yrs|months?|days?|count|number|ratio|percent|points|amount|numeric|int|float)"
    r"|年|个?月|天|次|岁|[千万]元"
)
UNIT_HEADING = rf"^[(\[ ]*(?:in )?(?:[kKT]?{UNIT}|{_MEASURES})(?: ?'?000s?| ?[km])?[)\] ]*$"


def is_unit(text: str) -> bool:
    """Whether a cell names the unit of its column."""
    return bool(re.match(UNIT_HEADING, text))


def are_one_unit(units: Iterable[str]) -> bool:
    """Whether these could all be spellings of one unit, as $ and USD could."""
    distinct = set(units)
    return len(distinct) <= 1 or any(distinct <= spellings for spellings in _SPELLINGS)
