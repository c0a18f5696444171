"""Recognising, by its name, a column that is filled in only after the loan was made."""

import re

from riskrules.core.names import name_words
from riskrules.core.text import T

SOUNDS_LATE = T("its name suggests that it is known only after the outcome")

# These patterns read a name as `name_words` writes it.
_LATE = re.compile(
    r"recover(?!y (phone|e ?mail))|(charge ?d?|chg) ?off(?! within)|writ(e|ten) ?off|collection (fee|recovery)"
    r"|settlement(?! (type|size|account))|principal loss|hardship|foreclos|repossess"
    r"| total (pymnt|payments?|rec|received|repaid|paid) (?!to )"
    r"| (last|next) (pymnt|payment|credit pull|fico) | out prncp "
    r"| (default|closure|closed?|payoff|resolution) (date|dt|amount|reason) "
    r"| (lgd|ead) | loss (amount|given) | pymnt plan "
    r"|催收|回收|核销|(?<!未)结清|已还|实还"
)
# The same words can describe the applicant's earlier loans.
_EARLIER = re.compile(
    r" (prior|previous|prev|history|historical|bureau|ever) | past (?!due)|历史|征信"
    r"|^ (num|number|n|count|nb) | since (?!last (pymnt|payment))| last \d+ ?y|笔数"
)


def sounds_late(name: str) -> bool:
    words = name_words(name)
    return bool(_LATE.search(words)) and not _EARLIER.search(words)
