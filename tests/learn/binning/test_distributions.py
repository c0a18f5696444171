import numpy as np
import polars as pl
from support import loans

from riskrules.learn.binning.binned_rows import bin_values
from riskrules.learn.binning.bins import Bins, ColumnBins, bin_numbers
from riskrules.learn.binning.categories import with_categories
from riskrules.learn.binning.distributions import distributions
from riskrules.model.schema import Column


def distribution_of(binned, values):
    codes, _ = bin_values(lambda name: values, len(values), [binned], np.uint8)
    histograms = np.bincount(codes[:, 0], minlength=binned.width).reshape(1, -1, 1)
    (distribution,) = distributions(Bins(binned=(binned,), monotone={}), histograms, [binned.column])
    return distribution


def assert_counts_each_row_once(distribution, column, values):
    masks = np.array([condition.mask(column, values) for condition in distribution.bins])
    assert (masks.sum(axis=0) == 1).all()
    assert tuple(masks.sum(axis=1)) == distribution.rows


def test_a_number_has_blanks_special_codes_and_about_ten_ranges():
    column = Column(name="months", kind="number", storage="float", special=(0.0,))
    values = column.encode(loans()["months"])
    distribution = distribution_of(bin_numbers(column, values, np.ones(len(values), int), max_bins=255), values)
    assert_counts_each_row_once(distribution, column, values)
    blank, special, *ranges = distribution.rows
    assert blank == np.isnan(values).sum()
    assert special == (values == 0).sum()
    assert 9 <= len(ranges) <= 12
    assert min(ranges[0], ranges[-1]) >= 0.02 * sum(ranges)


def test_a_category_has_blanks_any_other_and_each_category():
    column = Column(name="job", kind="category", storage="text")
    column = with_categories(column, {"Office": 3, "Sales": 4, "Self": 1}, min_rows=2, limit=None)
    values = column.encode(pl.Series([None] * 2 + ["Self"] + ["Office"] * 3 + ["Sales"] * 4))
    distribution = distribution_of(ColumnBins(column=column), values)
    assert_counts_each_row_once(distribution, column, values)
    assert distribution.rows == (2, 1, 3, 4)
