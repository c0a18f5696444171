import numpy as np
import polars as pl
import pytest

from riskrules.learn.binning.binned_rows import bin_values
from riskrules.learn.binning.bins import ColumnBins
from riskrules.learn.binning.kernels import earlier_occurrences, transposed
from riskrules.model.schema import Category, Column


@pytest.mark.parametrize(("edge_count", "dtype"), [(0, np.uint8), (1, np.uint8), (128, np.uint8), (1023, np.uint32)])
def test_number_codes_equal_a_plain_search(edge_count, dtype):
    rng = np.random.default_rng(edge_count)
    edges = np.sort(rng.choice(np.arange(-2000.0, 2000), edge_count, replace=False))
    ordinary = np.concatenate([rng.integers(-3000, 3000, 1500) + 0.5, edges[::2]])
    values = rng.permutation(np.concatenate([ordinary, [np.nan, -9999, 9999, np.inf, -np.inf]]))
    column = Column(name="x", kind="number", storage="float", special=(9999.0, -9999.0))
    binned = ColumnBins(column=column, edges=edges, roundness=np.zeros(edge_count, np.int16))

    codes, seen = bin_values(lambda name: values, len(values), [binned], dtype)

    unordered = [np.isnan(values), values == 9999, values == -9999]
    expected = np.select(unordered, [0, 1, 2], default=3 + np.searchsorted(edges, values))
    assert codes[:, 0].tolist() == expected.tolist()
    assert (seen.lowest[0], seen.highest[0]) == (ordinary.min(), ordinary.max())
    assert seen.on_edge[0, :edge_count].tolist() == np.isin(edges, ordinary).tolist()


def test_category_codes_start_after_the_blank_and_any_other():
    categories = (Category(label="a", spellings=("A", "a")), Category(label="b", spellings=("b",)))
    column = Column(name="x", kind="category", storage="text", categories=categories, blanks=("?",))
    values = column.encode(pl.Series([None, "?", "new", "a", "A", "b"]))
    codes, _ = bin_values(lambda name: values, len(values), [ColumnBins(column=column)], np.uint8)
    assert codes[:, 0].tolist() == [0, 0, 1, 2, 2, 3]


def test_equal_keys_are_numbered_in_order():
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(0, 2**64, 200, dtype=np.uint64), 600)
    expected = [np.count_nonzero(keys[:row] == key) for row, key in enumerate(keys)]
    assert earlier_occurrences(keys).tolist() == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32])
@pytest.mark.parametrize("shape", [(1, 5), (8, 0), (8, 1), (16, 513), (19, 30_000)])
def test_transposing_equals_numpys(dtype, shape):
    by_column = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)
    assert np.array_equal(transposed(by_column), by_column.T)
