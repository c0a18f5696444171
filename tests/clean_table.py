"""One clean table, the ways to write it as text, and the reader under test."""

import csv
import datetime
import io
from pathlib import Path

import polars as pl

from riskrules.config.schema import DataSettings
from riskrules.core.blocks import add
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


def read(path, declared=None, **settings):
    """The whole typed table. `declared` gives columns' types, and `settings` are the config's data section."""
    data = DataSettings(path=str(path) if path else None, **settings)
    table = read_table(open_source(data, Path(), Landmarks(names=["y"])), data, declared or {})
    for name in table.fields:
        table.require(name)
    return pl.concat(table.frames(list(table.fields)).reduce(lambda frame: [frame], add))


def as_text(separator=",", decimal_comma=False, above=(), below=(), second=None, pad=False, ending="\n", among=None):
    """CLEAN as delimited text.

    `above` and `below` are rows around the table, `second` is a row under the header, and `among` one among the loans.
    With `pad`, every row is filled up with empty cells, as a spreadsheet program does.
    """
    loans = [["" if cell is None else str(cell) for cell in row] for row in CLEAN.rows()]
    if decimal_comma:
        income = CLEAN.columns.index("income")
        for row in loans:
            row[income] = row[income].replace(".", ",")
    if among is not None:
        loans.insert(10, among)
    header = [CLEAN.columns, second] if second else [CLEAN.columns]
    rows = [*above, *header, *loans, *below]
    if pad:
        rows = [row + [""] * (7 - len(row)) for row in rows]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=ending).writerows(rows)
    return buffer.getvalue()
