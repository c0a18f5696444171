"""The "Try it" sheet, calculated by LibreOffice."""

from dataclasses import replace

import openpyxl
import polars as pl
import pytest
from awkward import MIXED_MODELS, assert_same, random_card, random_tree, worked_out
from support import libreoffice

from riskrules import Model
from riskrules.export.probes import probe_rows
from riskrules.model.decisions import REASONS
from riskrules.report.render.try_it import MAX_RULES, add_try_it
from riskrules.report.tables import Document

pytestmark = pytest.mark.filterwarnings("ignore:Rows that differ from a known category")

DOCUMENT = Document("", "en", [])
FIRST_INPUT_ROW = 5
CARD_OUTPUTS = ["pd", "score", "decision", *REASONS]


def typable_probes(models, count):
    """A spreadsheet holds 15 digits."""
    probes = pl.concat([probe_rows(model, extreme=False) for model in models]).unique(maintain_order=True)
    is_too_long = (pl.col("big `one`").abs() >= 1e14).fill_null(False)
    is_too_fine = pl.col("class").is_in([0.3, 0.30000000000000004, 1 / 3]).fill_null(False)
    return probes.filter(~is_too_long, ~is_too_fine).sample(count, seed=0)


def calculated(models, probes, folder):
    """For each probe, the cells below the inputs. LibreOffice starts slowly, so one workbook has a sheet for each."""
    book = openpyxl.Workbook()
    sheet_names = [f"Try it{number or ''}" for number in range(len(probes))]
    for name, probe in zip(sheet_names, probes.rows(), strict=True):
        add_try_it(book, DOCUMENT, [("A model", model) for model in models])
        for row, value in enumerate(probe, FIRST_INPUT_ROW):
            cell = book[name].cell(row, 2, value)
            if isinstance(value, str):
                cell.data_type = "s"  # even if it begins with =
    book.save(folder / "probes.xlsx")

    libreoffice(folder / "done", "xlsx", folder / "probes.xlsx")
    done = openpyxl.load_workbook(folder / "done/probes.xlsx", data_only=True)
    first_output_row = FIRST_INPUT_ROW + probes.width + 2
    return [[cell.value for cell in done[name]["B"][first_output_row - 1 :]] for name in sheet_names]


def test_a_tree_and_a_card_agree_on_the_boundary_probes(tmp_path):
    tree = random_tree(4, leaves=8, oblique=True)
    card = random_card(4)
    probes = typable_probes([tree, card], count=60)
    by_tree = Model(tree).score(probes)[["rule_id", *CARD_OUTPUTS]].rows()
    by_card = Model(card).score(probes)[CARD_OUTPUTS].rows()
    expected = [(*first, None, None, *second) for first, second in zip(by_tree, by_card, strict=True)]
    assert_same(calculated([tree, card], probes, tmp_path), expected)


def test_first_and_sum_tables_give_what_a_slow_scorer_gives(tmp_path):
    model = MIXED_MODELS["mixed"]
    probes = typable_probes([model], count=40)
    shown = [*CARD_OUTPUTS, "cost", "policy_id", "rate", "note", "is_manual", "loading"]
    outputs = [dict(zip(model.output_types, worked_out(model, row), strict=True)) for row in probes.to_dicts()]
    assert_same(calculated([model], probes, tmp_path), [tuple(own[name] for name in shown) for own in outputs])


def test_a_long_sum_stays_within_the_longest_formula(tmp_path):
    model = MIXED_MODELS["sum"]
    rules = [rule for rule in model.rules["flags"] if len(rule.conditions) > 1] * MAX_RULES
    model = replace(model, rules={"flags": tuple(rules[:MAX_RULES])})
    probes = typable_probes([model], count=2)
    assert_same(calculated([model], probes, tmp_path), [worked_out(model, row) for row in probes.to_dicts()])
    workings = openpyxl.load_workbook(tmp_path / "probes.xlsx")["Workings"]
    assert max(len(cell.value or "") for cell in workings["A"]) <= 8192


def test_too_many_rules_get_no_sheet():
    book = openpyxl.Workbook()
    add_try_it(book, DOCUMENT, [("A model", random_tree(0, leaves=MAX_RULES + 1))])
    assert book.sheetnames == ["Sheet"]
