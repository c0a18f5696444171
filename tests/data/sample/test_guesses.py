"""What is guessed from names and values."""

import numpy as np
import polars as pl
import pytest

from riskrules.data.sample.guesses import likely_meaning
from riskrules.data.sample.special_codes import special_codes


def test_the_suggested_meanings_heed_a_denial():
    assert {likely_meaning(word) for word in ("Never defaulted", "Non default", "未逾期", "Paid")} == {"good"}
    assert {likely_meaning(word) for word in ("90+ DPD", "Non-performing", "Defaulted", "逾期")} == {"bad"}


@pytest.mark.parametrize(
    ("codes", "values", "expected"),
    [
        ({-7: 900, -8: 40, -9: 300}, range(84), [-9, -8, -7]),
        ({-7: 1, -8: 40, -9: 300}, range(2, 800), [-9, -8, -7]),
        ({-8: 400}, range(20), [-8]),
        ({96: 5, 98: 200}, range(14), [96, 98]),
        ({-999: 50, 997: 9, 998: 9, 999: 9}, range(60), [-999, 997, 998, 999]),
        ({-2: 300, -1: 500}, range(9), []),
        ({-250: 2, -13: 3, -170: 2}, range(0, 9000, 10), []),
    ],
)
def test_special_codes(codes, values, expected):
    cells = [*np.repeat(list(codes), list(codes.values())).tolist(), *values, *values]
    assert special_codes(pl.Series(cells)) == expected
