"""CSV that a spreadsheet opens safely, read back with Python's own parser."""

import csv
import io
from datetime import timedelta

import polars as pl
import pytest

from riskrules.core.errors import InputError
from riskrules.report.render.csv_cells import csv_bytes


def read_back(frame):
    return list(csv.reader(io.StringIO(csv_bytes(frame).decode(), newline="")))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Binary])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "  =1", "\tx", "\rx"])
def test_a_formula_gets_a_quote_in_a_cell_and_in_a_name(text, dtype):
    frame = pl.DataFrame([pl.Series(text, [text, None, "safe"]).cast(dtype), pl.Series("n", [-1, 2, 3])])
    assert read_back(frame) == [[f"'{text}", "n"], [f"'{text}", "-1"], ["", "2"], ["safe", "3"]]


@pytest.mark.parametrize("text", ["-1", "+1,200.50", "-1e-3", "-5%", "a=b", "负债"])
def test_signed_numbers_and_other_text_stay_as_they_are(text):
    assert read_back(pl.DataFrame({"x": [text, "=1"]})) == [["x"], [text], ["'=1"]]


def test_a_later_block_with_tabs_and_no_header():
    assert csv_bytes(pl.DataFrame({"a": [1], "b": ["x"]}), has_header=False, separator="\t") == b"1\tx\n"


@pytest.mark.parametrize("value", [[1, 2], {"a": 1}, timedelta(days=1)])
def test_a_type_that_csv_cannot_hold_is_refused(value):
    with pytest.raises(InputError, match="Column 'x' holds .* Write .parquet instead"):
        csv_bytes(pl.DataFrame({"x": [value]}))
