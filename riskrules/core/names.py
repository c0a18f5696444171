"""A column's name as words, and whether those say a person's age."""

import re

from riskrules.core.text import spelling_key

# These patterns read a name as `name_words` writes it.
_AGE = re.compile(r" (applicant|borrower|customer|client|person|cust)?age(years|yrs)? |年[龄齡]")
_BIRTH = re.compile(r" (birth ?(year|yr|day|date)?|yob|dob|born) |出生")
_OF_A_THING = re.compile(
    r" (account|acct|acc|car|vehicle|auto|credit|trades?|tradelines?|lines?|file|property|building|house|home|business"
    r"|company|firm|phone|email|device|domain|oldest|newest|youngest|card|bureau|history|address|job|asset|child|loan"
    r"|debt|invoice|country|place|city|state) |账户|车|房|子女|出生地"
)
_AT_SOME_TIME = re.compile(r"(?<= age )(at|on|when) .*")
_PLAIN_AGE = re.compile(r" ((applicant|borrower|customer|client|person) )?age( band| group)? | 年[龄齡] ")


def name_words(name: str) -> str:
    """A name as lower-case words with a space on each side, as in ' name family status '."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)  # parts camelCase, and digits from letters
    words = re.findall(r"[0-9a-z一-鿿]+", spelling_key(spaced))
    return f" {' '.join(words)} "


def sounds_like_age(name: str) -> bool:
    """Whether the name may say the age or birth of a person, and not that of an account or a car."""
    words = _AT_SOME_TIME.sub("", name_words(name))
    return bool(_AGE.search(words) or _BIRTH.search(words)) and not _OF_A_THING.search(words)


def is_plainly_age(name: str) -> bool:
    """Whether the name leaves no doubt, whatever the values are."""
    return bool(_PLAIN_AGE.fullmatch(name_words(name)))
