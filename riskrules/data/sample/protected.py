"""Recognising columns that say what the law forbids a lender to decide by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from riskrules.core.names import name_words
from riskrules.core.text import T, Text, spelling_key


@dataclass(frozen=True, kw_only=True)
class _Ground:
    """Names are matched as `name_words` writes them. Spaces part values, and _ stands for a space within one."""

    label: Text
    name_pattern: str
    telling_values: str = ""  # two of these give a column away
    sure_values: str = ""  # one of these does


def _count_in(words: str, values: str) -> int:
    return sum(f" {value.replace('_', ' ')} " in words for value in values.split())


_SEX = T("sex")
_RACE = T("race or ethnicity")
_DISABILITY = T("disability")
PERSONAL_NAME = T("a person's name, which can say their sex or origin")
_GROUNDS = (
    _Ground(
        label=T("sexual orientation"),
        name_pattern=r"sexual|lgbt| gay | same sex |性取向|性傾向|性倾向",
        sure_values="heterosexual homosexual bisexual gay lesbian 同性恋 异性恋 同性戀 異性戀",
    ),
    _Ground(
        label=_SEX,
        name_pattern=r" (app|cust)?sex(code|cd)? |(?<!en)gender| (is )?((fe)?male|woman) |(?<![属定])性[别別]",
        telling_values="male female man woman men women mr mrs ms miss 男 女 男性 女性",
    ),
    _Ground(
        label=T("pregnancy or parental leave"),
        name_pattern=r"pregnan|[mp]aternity|parental ?leave|childbearing|[怀懷]孕|孕[妇婦期]|[产產]假|生育",
        sure_values="pregnant maternity_leave paternity_leave parental_leave 怀孕 懷孕 产假 產假",
    ),
    _Ground(
        label=_RACE,
        name_pattern=r" race(code|cd)? |racial|indigenous|aboriginal|ethnic|hispanic"
        r"| minority (?!interest|stake|share)| caste |[种種]族|民族|族裔",
        telling_values="asian hispanic latino caucasian african_american native_american "
        "pacific_islander 汉族 回族 满族 壮族 藏族 维吾尔族 少数民族",
    ),
    _Ground(
        label=T("religion"),
        name_pattern=r"religio|(?<!good)(?<!bad) faith |宗教|信仰",
        telling_values="christian catholic protestant muslim islam jewish hindu "
        "buddhist sikh atheist 佛教 基督教 伊斯兰教 道教 天主教",
    ),
    _Ground(
        label=T("marital status"),
        name_pattern=r"marital|marriage|married|divorced|widowed| (personal|family|civil|mar) ?stat(us)? "
        r"|^ (is single|has (a )?spouse) $|婚姻|婚否|[已结結]婚|单身|离异|有无?配偶",
        telling_values="married unmarried divorced widowed widow 已婚 未婚 离异 离婚 丧偶 離婚 喪偶",
    ),
    _Ground(
        label=T("nationality or origin"),
        name_pattern=r" nationalit|(?<!senior )citizen|national ?(origin|of )|immigra|^ (is )?foreign $"
        r"| foreign ?(worker|national|born|er)| born abroad |mother tongue|^ (country origin|origin country) $"
        r"|(country|place) ?of ?(birth|origin)|(birth|native) ?(country|place|language)"
        r"|[国國]籍|外籍|(?<![账帐客])[户戶][籍口]|籍[贯貫]|祖籍|出生地| hukou ",
        telling_values="american british chinese indian mexican german french turkish polish italian spanish "
        "nigerian 中国籍 外籍",
    ),
    _Ground(
        label=_DISABILITY,
        name_pattern=r"disabilit|handicap|[残殘][疾障]|身心障"
        r"|^ ((is|applicant|borrower|customer|client) )?disabled ((flag|status|ind|yn|person|veteran) )?$",
        sure_values="disability handicapped 残疾 殘疾",
    ),
    _Ground(
        label=T("public assistance"),
        name_pattern=r"(public|social|government|state) ?(assistance|benefit)|welfare|food ?stamp|低保|救[济濟]",
        sure_values="public_assistance welfare food_stamps 低保",
    ),
    _Ground(
        label=PERSONAL_NAME,
        name_pattern=r"surname|forename| (last|family|first|given|maiden) ?name |姓氏|姓名|^ 姓 $",
    ),
)

# These have other meanings too, so they count only beside a telling value.
_AMBIGUOUS_VALUES = {"white", "black", "single", "separated"}
_SEX_CODES = {"m", "f", "x", "u", "o", "na", "n/a", "xna", "other", "unknown", "not stated", "undisclosed", ""}
# Under such a name, M and F are monthly and fortnightly, and German is a make.
_NOT_OF_A_PERSON = re.compile(
    r"freq|period|cycle|interval|schedule|频率|周期|頻率"
    r"| (car|vehicle|make|brand|rate|colou?r|industry|sector|bank|issuer|employer|merchant|branch|cuisine) "
)
# Such a column says whether two records of a person's name agree, and not what the name is.
_COMPARISON = re.compile(r" (match|matches|mismatch|verified) |一致|匹配|核验")
_POSTCODE = re.compile(
    r" zip(code|cd)? | pincode |post(al)? ?code| postal |census ?(tract|block)| plz |[邮郵](编|編|政|递区号|遞區號)"
)


def protected_ground(name: str, values: Iterable[str]) -> Text | None:
    """The ground on which a column is protected, by its name or its distinct values; None if it is not."""
    words_of_name = name_words(name)
    for ground in _GROUNDS:
        if re.search(ground.name_pattern, words_of_name):
            is_name_check = ground.label == PERSONAL_NAME and _COMPARISON.search(words_of_name)
            return None if is_name_check else ground.label
    if _NOT_OF_A_PERSON.search(words_of_name):
        return None

    keys = {spelling_key(value) for value in values}
    words = name_words(" ".join(keys))
    values_needed = 1 if keys & _AMBIGUOUS_VALUES else 2
    for ground in _GROUNDS:
        if _count_in(words, ground.sure_values) or _count_in(words, ground.telling_values) >= values_needed:
            return ground.label
    # Alone, these are what a feature of an account can be, and colours.
    if "disabled" in keys and keys & {"employed", "retired", "unemployed", "working"}:
        return _DISABILITY
    if {"white", "black"} <= keys <= {"white", "black", "other", "mixed", "unknown", ""}:
        return _RACE
    return _SEX if {"m", "f"} <= keys <= _SEX_CODES else None


def is_postcode(name: str) -> bool:
    return bool(_POSTCODE.search(name_words(name)))
