"""Recognising columns that say sex, race, ethnicity, religion, marital status or nationality."""

import re
from collections.abc import Iterable

from riskrules.core.text import T, Text, spelling_key


def name_words(name: str) -> str:
    """A name as lower-case words with a space on each side, as in ' name family status '."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)
    return f" {' '.join(re.split(r'[^0-9a-z一-鿿]+', spelling_key(spaced))).strip()} "


def _any_of(words: str) -> set[str]:
    return {word.replace("_", " ") for word in words.split()}


# The ground, a pattern for names, and values of which two give it away.
_GROUNDS: list[tuple[Text, str, set[str]]] = [
    (
        T("sex"),
        r" sex |gender| (is )?(fe)?male |性别",
        _any_of("male female man woman men women mr mrs ms miss 男 女 男性 女性"),
    ),
    (
        T("race or ethnicity"),
        r" race |racial|ethnic|hispanic| minority |种族|民族|族裔",
        _any_of(
            "asian hispanic latino caucasian african_american native_american "
            "pacific_islander 汉族 回族 满族 壮族 藏族 维吾尔族 少数民族"
        ),
    ),
    (
        T("religion"),
        r"religio| faith |宗教|信仰",
        _any_of(
            "christian catholic protestant muslim islam jewish hindu "
            "buddhist sikh atheist 佛教 基督教 伊斯兰教 道教 天主教"
        ),
    ),
    (
        T("marital status"),
        r"marital|marriage|married| (personal|family|civil) ?status|婚姻|婚否|已婚",
        _any_of("married unmarried divorced widowed widow 已婚 未婚 离异 离婚 丧偶"),
    ),
    (
        T("nationality"),
        r" nationalit|citizen| foreign ?(worker|national|born|er)|national ?origin|country ?of ?(birth|origin)"
        r"|(birth|native) ?country|国籍|外籍",
        _any_of(
            "american british chinese indian mexican german french turkish polish italian spanish nigerian 中国籍 外籍"
        ),
    ),
]
# These count only beside a value from the lists above.
_COMPANIONS = _any_of("white black single separated")


def protected_ground(name: str, values: Iterable[str]) -> Text | None:
    spelt = {spelling_key(value) for value in values}
    text = name_words(" ".join(spelt))
    for ground, pattern, telling in _GROUNDS:
        hits = sum(f" {word} " in text for word in telling)
        if re.search(pattern, name_words(name)) or hits > 1 or (hits and spelt & _COMPANIONS):
            return ground
    return _GROUNDS[0][0] if {"m", "f"} <= spelt <= {"m", "f", "x", "u", "o", "xna", "unknown", ""} else None


def is_age(name: str) -> bool:
    """The applicant's age in years, and not that of an account or a car."""
    who = r"(applicant|borrower|customer|client|person|cust)"
    return bool(re.fullmatch(rf" ({who} ?)?age( (in )?(years|yrs))? | (客户|申请人|借款人)?年龄 ", name_words(name)))
