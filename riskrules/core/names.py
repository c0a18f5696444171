"""A column's name as words, and whether those say a person's age."""

import re

from riskrules.core.text import spelling_key

# These patterns read a name as `name_words` writes it.
_AGE = re.compile(
    r" (app|applicant|borrower|customer|client|person|cust)?age(in)?(years|yrs|group|grp|band|cat|range)? "
    r"| years ?old |年[龄齡纪紀]|岁数|周岁"
)
_ELDERLY_FLAG = re.compile(r" senior (citizen |flag )?$|elderly|pensioner| (over|above) ?6\d | 6\d (plus|or over) ")
_PERSON = re.compile(
    r"applicant|borrower|customer|client|person |holder|owner|buyer|driver|客户|申请人|借款人|车主|房主|企业主"
)
_BIRTH = re.compile(r" (birth ?(year|yr|day|date)?|yob|dob|born) |出生")
_OF_A_THING = re.compile(
    r" (account|acct|acc|car|vehicle|auto|credit|trades?|tradelines?|lines?|file|property|building|house|home|business"
    r"|company|firm|phone|email|device|domain|oldest|newest|youngest|card|bureau|history|address|job|asset|child|loan"
    r"|debt|invoice|country|place|city|state|relationship|employment|tenure|mortgage|sim|policy|equipment|collateral"
    r"|dwelling|store|shop|merchant|truck|bank|membership|retirement)(?= )|账户|车|房|子女|出生地|设备|企业|手机"
)
_AT_SOME_TIME = re.compile(r"(?<= age )(at|on|when) .*")


def name_words(name: str) -> str:
    """A name as lower-case words with a space on each side, as in ' name family status '."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)  # parts camelCase, and digits from letters
    words = re.findall(r"[0-9a-z一-鿿]+", spelling_key(spaced))
    return f" {' '.join(words)} "


def sounds_like_age(name: str) -> bool:
    """Whether the name may say the age or birth of a person, and not that of an account or a car."""
    words = _AT_SOME_TIME.sub("", name_words(name))
    is_age = _AGE.search(words) or _BIRTH.search(words) or _ELDERLY_FLAG.search(words)
    # In loan_applicant_age the person comes last, and in customer_account_age the thing.
    things = [match.end() for match in _OF_A_THING.finditer(words)]
    persons = [match.end() for match in _PERSON.finditer(words)]
    return bool(is_age) and (not things or max(persons, default=-1) > max(things))


def sounds_like_elderly_flag(name: str) -> bool:
    return bool(_ELDERLY_FLAG.search(name_words(name)))
