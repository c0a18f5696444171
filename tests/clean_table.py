"""One clean table, the ways to write it as text, and the reader under test."""

import csv
import datetime
import io
from pathlib import Path

import polars as pl

from riskrules.config.schema import DataSettings
from riskrules.data.sample.table import read_table
from riskrules.data.sources.landmarks import Landmarks
from riskrules.data.sources.opening import open_source

CLEAN = pl.DataFrame(
    {
        "ref": [f"{n:04}" for n in range(1, 31)],
        "opened": [datetime.date(2018, 5, 1) + datetime.timedelta(days=9 * n) for n in range(30)],
        "job": ["Employé", "Self, part-time", None] * 10,
        "income": [1234.5, None, -7.25, 1000000.0, 0.125] * 6,
        "y": [0, 1] * 15,
    }
)


def read(path, wishes=None, **settings):
    data = DataSettings(path=str(path) if path else None, **settings)
    typed = read_table(open_source(data, Path(), Landmarks(names=["y"])), data, wishes or {})
    for name in typed.fields:
        typed.require(name)
    return pl.concat(typed.frames(list(typed.fields)).reduce(lambda frame: [frame], list.__add__))


def as_text(separator=",", decimal_comma=False, above=(), below=(), second=None, pad=False, ending="\n", every=None):
    rows = [["" if cell is None else str(cell) for cell in row] for row in CLEAN.rows()]
    for row in rows if decimal_comma else ():
        row[3] = row[3].replace(".", ",")
    rows[10:10] = [every] if every is not None else []
    rows = [*above, CLEAN.columns, *([second] if second else []), *rows, *below]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=ending).writerows(
        [*row, *[""] * (7 - len(row))] if pad else row for row in rows
    )
    return buffer.getvalue()
