"""Small tables and helpers that many tests share."""

import io
import os
import shutil
import subprocess

import duckdb
import numpy as np
import openpyxl
import polars as pl
import pytest

import riskrules
from riskrules.config import load_config
from riskrules.evaluate.frames import keyed_frame
from riskrules.pipeline.opening import opened
from riskrules.report.render.xlsx import workbook_bytes
from riskrules.report.tables import Heading, Table

EXACT = {"max_bins": None, "max_leaves": None, "max_depth": None, "min_samples_leaf": 1, "category_penalty": 0}


def need(present, what):
    """CI must have everything; a developer's machine need not."""
    if not present:
        (pytest.fail if os.environ.get("RISKRULES_CI") else pytest.skip)(what)


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    need(found, f"{names[0]} is not installed")
    return found


def tiny_config(frame, tree=None, columns=None, target=None, **sections):
    return {
        "target": {"column": "y"} | (target or {}),
        "features": {"include": [name for name in frame.columns if name not in ("y", "w")], "columns": columns or {}},
        "split": {"test": 0},
        "tree": {"min_samples_leaf": 1} | (tree or {}),
        "prune": {"method": "none"},
    } | sections


def tiny(columns_, **settings):
    """A tree grown to the end on a few rows."""
    frame = pl.DataFrame(columns_, strict=False)
    return riskrules.fit(frame, tiny_config(frame, **settings))


def book(rows=4000, seed=0, shift=0.0, odds=1.0):
    """Loans with a known truth, which the column `truth` of the second frame holds."""
    rng = np.random.default_rng(seed)
    debt = np.round(rng.normal(40 + shift, 12, rows), 1)
    late = rng.poisson(0.6, rows)
    job = rng.choice(["Office", "Sales", "Self", "Other"], rows, p=[0.4, 0.25, 0.15, 0.2])
    months = np.where(rng.random(rows) < 0.15, np.nan, rng.integers(0, 240, rows))
    log_odds = -3 + 1.4 * (debt > 50) + 0.6 * np.minimum(late, 3) + 0.8 * (job == "Self") + 0.9 * np.isnan(months)
    truth = 1 / (1 + np.exp(-log_odds) / odds)
    columns = {"debt": debt, "late": late, "job": job, "months": months, "noise": rng.normal(size=rows).round(3)}
    return pl.DataFrame(columns | {"y": (rng.random(rows) < truth).astype(int)}).fill_nan(None), truth


def loans(rows=4000, seed=0, **changes):
    return book(rows, seed, **changes)[0]


def opened_loans(frame, **sections):
    """A context that holds the frame's loans as a run reads them."""
    return opened(load_config({"target": {"column": "y"}} | sections), frame)


def table_of(*columns, title="Title", **options):
    """A report table. Each column is its label, its values and its format."""
    frame = keyed_frame({str(position): values for position, (_, values, _) in enumerate(columns)})
    headings = [Heading(str(position), label, form) for position, (label, _, form) in enumerate(columns)]
    return Table(key="table", title=title, frame=frame, headings=headings, **options)


def read_back(book):
    """One of our workbooks, written and then read by openpyxl."""
    return openpyxl.load_workbook(io.BytesIO(workbook_bytes(book)))


def in_duckdb(sql, frame):
    with duckdb.connect() as connection:
        connection.from_arrow(frame.to_arrow()).create("applications")
        return connection.sql(sql).pl()


def same_partition(first, second):
    pairs = set(zip(np.asarray(first).tolist(), np.asarray(second).tolist(), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def finding(result, check, model=None):
    """The worst of that check, or that of one model."""
    return next(item for item in result.findings if item["check"] == check and model in (None, item["model"]))


def alerts(result):
    return [item for item in result.findings if item["status"] in ("act", "review")]


def smooth_book(rows, seed=0):
    """Two inputs, and their true log odds in `risk`."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({"dti": rng.uniform(0, 60, rows).round(1), "bureau": rng.integers(500, 850, rows)})
    return frame.with_columns(risk=-3.4 + 0.04 * pl.col("dti") - 0.008 * (pl.col("bureau") - 680))


def with_defaults(frame, extra=0.0, seed=0):
    """Draws `y` from the log odds `risk` + `extra`, and drops `risk`."""
    luck = np.random.default_rng([seed, 77]).random(len(frame))
    true_pd = 1 / (1 + (-(pl.col("risk") + extra)).exp())
    return frame.with_columns(y=(true_pd > luck).cast(pl.Int64)).drop("risk")


def in_months(frame, first_year, count=24):
    month = pl.int_range(pl.len()) % count
    return frame.with_columns(day=pl.date(first_year + month // 12, month % 12 + 1, 15))


def libreoffice(folder, kind, *paths):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [
        program("libreoffice", "soffice"),
        profile,
        "--headless",
        "--convert-to",
        kind,
        "--outdir",
        folder,
        *paths,
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=300)


def dated(frame, first_month=1):
    """Spread over six months of 2024."""
    months = pl.int_range(len(frame)) % 6 + first_month
    return frame.with_columns(day=pl.date(2024, months, 1))
