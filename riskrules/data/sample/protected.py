"""Recognising columns that say sex, race, ethnicity, religion, marital status or nationality."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from riskrules.core.text import T, Text, spelling_key


@dataclass(frozen=True, kw_only=True)
class _Ground:
    label: Text
    name_pattern: str  # for a column's name, as `name_words` writes it
    telling_values: str  # two of these give a column away; spaces part them, and _ stands for a space within one

    def count_values_in(self, words: str) -> int:
        return sum(f" {value.replace('_', ' ')} " in words for value in self.telling_values.split())


_SEX = T("sex")
_GROUNDS = (
    _Ground(
        label=_SEX,
        name_pattern=r" sex |gender| (is )?(fe)?male |性别",
        telling_values="male female man woman men women mr mrs ms miss 男 女 男性 女性",
    ),
    _Ground(
        label=T("race or ethnicity"),
        name_pattern=r" race |racial|ethnic|hispanic| minority |种族|民族|族裔",
        telling_values="asian hispanic latino caucasian african_american native_american "
        "pacific_islander 汉族 回族 满族 壮族 藏族 维吾尔族 少数民族",
    ),
    _Ground(
        label=T("religion"),
        name_pattern=r"religio| faith |宗教|信仰",
        telling_values="christian catholic protestant muslim islam jewish hindu "
        "buddhist sikh atheist 佛教 基督教 伊斯兰教 道教 天主教",
    ),
    _Ground(
        label=T("marital status"),
        name_pattern=r"marital|marriage|married| (personal|family|civil) ?status|婚姻|婚否|已婚",
        telling_values="married unmarried divorced widowed widow 已婚 未婚 离异 离婚 丧偶",
    ),
    _Ground(
        label=T("nationality"),
        name_pattern=r" nationalit|citizen| foreign ?(worker|national|born|er)|national ?origin"
        r"|country ?of ?(birth|origin)|(birth|native) ?country|国籍|外籍",
        telling_values="american british chinese indian mexican german french turkish polish italian spanish "
        "nigerian 中国籍 外籍",
    ),
)
# These have other meanings too, so they count only beside a telling value.
_AMBIGUOUS_VALUES = {"white", "black", "single", "separated"}
_SEX_CODES = {"m", "f", "x", "u", "o", "xna", "unknown", ""}


def name_words(name: str) -> str:
    """A name as lower-case words with a space on each side, as in ' name family status '."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)  # parts camelCase, and digits from letters
    words = re.findall(r"[0-9a-z一-鿿]+", spelling_key(spaced))
    return f" {' '.join(words)} "


def protected_ground(name: str, values: Iterable[str]) -> Text | None:
    """The ground on which a column is protected, by its name or its distinct values; None if it is not."""
    keys = {spelling_key(value) for value in values}
    words_of_name = name_words(name)
    words_of_values = name_words(" ".join(keys))
    values_needed = 1 if keys & _AMBIGUOUS_VALUES else 2
    for ground in _GROUNDS:
        if re.search(ground.name_pattern, words_of_name) or ground.count_values_in(words_of_values) >= values_needed:
            return ground.label
    return _SEX if {"m", "f"} <= keys <= _SEX_CODES else None


def is_age(name: str) -> bool:
    """Whether the name says the applicant's age in years, and not that of an account or a car."""
    who = r"(applicant|borrower|customer|client|person|cust)"
    return bool(re.fullmatch(rf" ({who} ?)?age( (in )?(years|yrs))? | (客户|申请人|借款人)?年龄 ", name_words(name)))
