import random

import pytest

from riskrules.core.ordering import has_natural_order, natural_order

IN_ORDER = [
    "A|B|C|E|G",
    "A1|A2|B2|B10|C1",
    "a|A1|b2|B10",
    "1A|1B|2A|10A",
    "Grade A|Grade B|Grade C",
    "A级|B级|C级",
    "R-1|R-2|R-10",
    "M0|M1|M2|M3+",
    "2|9|10|100",
    "-10|-2.5|-0.5|0|.25|1.5|10",
    "0,5|1,25|1,5|10",
    "< 1 year|1 year|2 years|9 years|10+ years",
    " 6 months|36 months| 60 months|120 months",
    "15 days|6 months|1 year|18 months|2-3 years|over 3 years",
    "0|1-30|31-60|61 - 90|91-120|>120",
    "0|1-30 days|31-60 days|61+ days",
    "<=30|30-60|60|>60",
    "< -10|-10 to -5|-5--1|0|1 to 5|5 or more",
    "(-inf, -1.5]|(-1.5, 2.0]|(2.0, 10.0]|(10.0, inf]",
    "(0,500]|(500,1e+03]|(1e+03,1e+04]|(1e+04,5e+04]",
    "[0,5)|[5,100)|[100,200)",
    "under $5,000|$5,000-$9,999|$10,000-$99,999|$100,000+",
    "< 500|500-1.500|1.500-10.000|10.000-1.000.000|> 1.000.000",
    "0-500|500-5 000|5 000-10 000|10 000+",
    "<500|500-1k|1-5k|5k-10k|10k+",
    "0-5%|5-10%|10%-20%|20%+",
    "1年以下|1-3年|3-5年|5至10年|10年以上",
    "6个月以内|6个月-1年|1年|2年及以上",
    "5000以下|5000-1万|1-5万|5万以上",
    "1. poor|2. fair|10. excellent",
    "a) none|b) 5 to 9|c) 10 or more",
]
NOT_TOLD = [
    "low|medium|high",
    "L|M|H",
    "AAA|AA|A|BBB",
    "A+|A|A-",
    "AA|A|B|C|HR",
    "A|B|C|X",
    "1|2|3|D",
    "1+|1|1-|2+|2|2-",
    "R1+|R1|R2+|R2",
    "1.1|1.2|1.10",
    "1万-1万5|1万5-2万",
    "750-1.500|1.500-2.500",
    "0-10|5-20",
    "current|1-30|31-60",
    "1 year|2 years|n/a",
    "500 g|1 kg",
    "6|1 year",
    "一级|二级|三级",
]


@pytest.mark.parametrize("levels", IN_ORDER)
def test_grades_and_bands_are_sorted_as_a_lender_reads_them(levels):
    expected = levels.split("|")
    shuffled = random.Random(0).sample(expected, len(expected))
    assert natural_order(shuffled) == expected
    assert has_natural_order(shuffled)


@pytest.mark.parametrize("levels", NOT_TOLD)
def test_words_that_do_not_show_their_order_are_told_apart(levels):
    words = levels.split("|")
    assert not has_natural_order(words)
    assert natural_order(words) == natural_order(reversed(words))


def test_any_text_can_be_sorted():
    rng = random.Random(1)
    for _ in range(500):
        words = {"".join(rng.choices("019.,-+<([] ak万年²inf", k=rng.randint(0, 9))) for _ in range(3)}
        assert set(natural_order(words)) == words
        assert has_natural_order(words) in (True, False)
