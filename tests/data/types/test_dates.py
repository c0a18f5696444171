"""Dates as people and programs write them."""

import datetime

import polars as pl
import pytest
from clean_table import read

from riskrules import InputError


@pytest.mark.parametrize(
    ("cells", "declared"),
    [
        (["Dec-2011", "May-2018"], None),
        (["Dec-11", "May-18"], None),
        (["2011/12/1", "2018-05-01 10:30:00"], None),
        (["2011年12月1日", "2018年5月1日"], None),
        (["01DEC2011", "May 1, 2018"], None),
        (["20111201", "20180501"], "date"),
        (["111201", "180501"], "date"),
        (["40878", "43221"], "date"),
    ],
)
def test_dates(column, cells, declared):
    assert column(cells, declared=declared) == [datetime.date(2011, 12, 1), datetime.date(2018, 5, 1)]


def test_a_two_digit_year_lies_in_the_past_or_stops(column):
    this_year = datetime.date.today().year
    for year in (this_year, this_year - 60, this_year - 85):
        assert column([f"28-Feb-{year % 100:02}"]) == [datetime.date(year, 2, 28)]
        assert column([f"28/02/{year % 100:02}"], date_format="%d/%m/%y") == [datetime.date(year, 2, 28)]
    with pytest.raises(InputError, match="this century or the last.*four digits"):
        column([f"28-Feb-{(this_year + 5) % 100:02}"])


def test_a_placeholder_date_in_data_missing_is_a_blank(tmp_path):
    frame = pl.DataFrame({"day": [datetime.date(1900, 1, 1), datetime.date(2020, 5, 1)], "y": [0, 1]})
    for write in (frame.write_csv, frame.write_parquet):
        write(tmp_path / "a")
        assert read(tmp_path / "a", missing=["1900-01-01"])["day"].to_list() == [None, datetime.date(2020, 5, 1)]
