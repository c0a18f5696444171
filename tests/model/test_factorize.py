import polars as pl
import pytest

from riskrules.model.schema import factorize


@pytest.mark.parametrize("repeats", [1, 6000])
@pytest.mark.parametrize("cells", [[0, 1], [1, 0], [1, None, 0], [0, 0], [2, 0, 1], [-1, 1], ["b", None, "", "a"]])
def test_short_and_long_columns_are_spelt_in_the_order_of_first_occurrence(cells, repeats):
    spellings, positions = factorize(pl.Series(cells * repeats))
    texts = [None if cell is None else str(cell) for cell in cells]
    assert spellings == list(dict.fromkeys(text for text in texts if text is not None))
    assert [[*spellings, None][position] for position in positions] == texts * repeats
