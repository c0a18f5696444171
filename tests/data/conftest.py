"""Fixtures that the tests of sources and types share."""

import csv

import pytest
from clean_table import read


@pytest.fixture
def column(tmp_path):
    """Reads cells as the column x of a file."""

    def go(cells, separator=",", declared=None, **settings):
        with (tmp_path / "x.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream, delimiter=separator).writerows([("x", "y"), *((cell, 1) for cell in cells)])
        return read(tmp_path / "x.csv", {"x": declared} if declared else None, **settings)["x"].to_list()

    return go
