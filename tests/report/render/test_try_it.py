"""The "Try it" sheet, calculated by LibreOffice."""

import openpyxl
import polars as pl
import pytest
from awkward import random_card, random_tree
from support import libreoffice

import riskrules
from riskrules.core.text import T
from riskrules.evaluate.tables import Section, facts
from riskrules.export.probes import probe_rows
from riskrules.report.render.cells import Document
from riskrules.report.render.try_it import add_try_it


def test_the_try_it_sheet_agrees_on_the_boundary_probes(tmp_path):
    """LibreOffice starts slowly, so each probe gets a copy of the two sheets in one workbook."""
    tree, card = random_tree(4, leaves=8, oblique=True), random_card(4)
    probes = pl.concat([probe_rows(model, extreme=False) for model in (tree, card)]).unique(maintain_order=True)
    # A spreadsheet holds 15 digits, and no empty text.
    probes = probes.filter(
        (pl.col("big `one`").abs() < 1e14).fill_null(True), (pl.col("class") != 0.30000000000000004).fill_null(True)
    )
    probes = probes.filter(~pl.col("class").is_in([0.3, 1 / 3]).fill_null(False)).sample(60, seed=0)
    book = openpyxl.Workbook()
    for number, row in enumerate(probes.rows()):
        add_try_it(book, Document("", "en", [Section("", T("Rules"), [facts("", [])])]), tree, card)
        sheet = book[f"Try it{number or ''}"]
        for at, value in enumerate(row, 5):
            sheet.cell(at, 2, value).data_type = (
                "s" if isinstance(value, str) else "b" if isinstance(value, bool) else "n"
            )
    book.save(tmp_path / "probes.xlsx")
    libreoffice(tmp_path / "done", "xlsx", tmp_path / "probes.xlsx")
    done, names = (
        openpyxl.load_workbook(tmp_path / "done/probes.xlsx", data_only=True),
        ["pd", "score", "decision", *(f"reason_{k}" for k in range(1, 5))],
    )
    with pytest.warns(UserWarning):
        expected = zip(
            riskrules.Model(tree).score(probes)[["rule_id", *names]].rows(),
            riskrules.Model(card).score(probes)[names].rows(),
            strict=True,
        )
    for number, (by_tree, by_card) in enumerate(expected):
        shown = [
            value or None
            for (value,) in done[f"Try it{number or ''}"].iter_rows(
                min_row=7 + probes.width, min_col=2, max_col=2, values_only=True
            )
        ]
        assert shown == [pytest.approx(x) if isinstance(x, float) else x for x in (*by_tree, None, None, *by_card)]
