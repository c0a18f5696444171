"""The "Try it" sheet, calculated by LibreOffice."""

import datetime
from dataclasses import replace

import openpyxl
import polars as pl
import pytest
from awkward import MIXED_MODELS, assert_same, random_card, random_tree, worked_out
from awkward_strategies import (
    HOUSING,
    as_frame,
    derived_model,
    exact_outputs,
    rows_with_operands,
)
from code_words import word_strategy
from openpyxl.utils.datetime import to_excel
from support import libreoffice

from riskrules import Model
from riskrules.export.probes import probe_rows
from riskrules.model.decisions import REASONS
from riskrules.report.render.sheet import Formula, Workbook
from riskrules.report.render.try_it import MAX_RULES, add_try_it
from riskrules.report.render.xlsx import workbook_bytes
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


def type_in(book, sheet_name, value, *, row):
    (sheet,) = (sheet for sheet in book.sheets if sheet.name == sheet_name)
    _, style = sheet.cells[row, 2]
    sheet.put(to_excel(value) if isinstance(value, datetime.date) else value, style, row=row, column=2)


def calculated_sheets(models, applicants, folder):
    """A sheet for each applicant. LibreOffice starts slowly, so they are in one workbook."""
    book = Workbook()
    sheet_names = [f"Try it{number or ''}" for number in range(len(applicants))]
    for name, applicant in zip(sheet_names, applicants, strict=True):
        add_try_it(book, DOCUMENT, [("A model", model) for model in models])
        for row, value in enumerate(applicant, FIRST_INPUT_ROW):
            type_in(book, name, value, row=row)
    (folder / "probes.xlsx").write_bytes(workbook_bytes(book))

    libreoffice(folder / "done", "xlsx", folder / "probes.xlsx")
    done = openpyxl.load_workbook(folder / "done/probes.xlsx", data_only=True)
    return [done[name] for name in sheet_names]


def calculated(models, probes, folder):
    """For each probe, the cells below the inputs."""
    first_output_row = FIRST_INPUT_ROW + probes.width + 2
    sheets = calculated_sheets(models, probes.rows(), folder)
    return [[cell.value for cell in sheet["B"][first_output_row - 1 :]] for sheet in sheets]


def test_a_tree_and_a_card_agree_on_the_boundary_probes(tmp_path):
    tree = random_tree(4, leaves=8, oblique=True)
    card = random_card(4)
    probes = typable_probes([tree, card], count=60)
    shown = ["pd", "score", "grade", "decision", *REASONS]
    by_tree = Model(tree).score(probes)[["rule_id", *shown]].rows()
    by_card = Model(card).score(probes)[shown].rows()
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


def test_a_warning_stands_beside_a_new_category_and_beside_text_for_a_number(tmp_path):
    card = random_card(4)
    names = [column.name for column in card.inputs]
    housing = '住房 "type"'
    fine = [
        {},
        {housing: "Rent", "select": 1, "flag": True, "class": 5},
        {housing: "rent ", "select": -1, "flag": False},  # a second spelling
        {housing: "=1+1"},
        {housing: "?", "select": 11},  # blank codes
    ]
    new = [{housing: "Rnet"}, {housing: "rent"}, {housing: "R*"}, {"select": 3}, {"select": 0}, {"select": "one"}]
    new += [{"flag": "maybe"}, {housing: " ", "select": 1.5}]
    applicants = [[typed.get(name) for name in names] for typed in [*fine, *new, {"order": "high"}]]

    warnings = []
    for sheet in calculated_sheets([random_tree(4, leaves=2), card], applicants, tmp_path):
        beside = {name: sheet.cell(row, 3).value for row, name in enumerate(names, FIRST_INPUT_ROW)}
        warnings.append({name: text for name, text in beside.items() if text})
    expected = [{}] * len(fine) + [dict.fromkeys(typed, "A new category") for typed in new]
    assert warnings == [*expected, {"order": "A number is needed"}]


def test_too_many_rules_get_no_sheet():
    book = Workbook()
    add_try_it(book, DOCUMENT, [("A model", random_tree(0, leaves=MAX_RULES + 1))])
    assert book.sheets == []


def test_an_error_in_an_input_gives_no_decision(tmp_path):
    book = Workbook()
    card = random_card(4)
    add_try_it(book, DOCUMENT, [("A model", card)])
    type_in(book, "Try it", Formula("1/0"), row=FIRST_INPUT_ROW + len(card.inputs) - 1)
    (tmp_path / "error.xlsx").write_bytes(workbook_bytes(book))
    libreoffice(tmp_path / "done", "xlsx", tmp_path / "error.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "done/error.xlsx", data_only=True)["Try it"]
    assert {cell.value for cell in sheet["B"][-len(CARD_OUTPUTS) :]} == {"#N/A"}


@pytest.mark.parametrize("name", ["strategy with flags", "formulas"])
def test_derived_columns_and_strategies_agree_on_awkward_rows(name, tmp_path):
    model = derived_model(name)
    rows = [typable(row) for row in rows_with_operands(15, nan=False, infinite=False)]
    sheets = calculated_sheets([model], [[row[column.name] for column in model.inputs] for row in rows], tmp_path)
    shown = [{label.value: cell.value for label, cell in zip(own["A"], own["B"], strict=True)} for own in sheets]

    labels = {"pd": "PD", "score": "Score", "decision": "Decision", "decided_by": "Decided by"}
    labels |= {name: f"Reason {rank}" for rank, name in enumerate(REASONS, 1)}
    outputs = pl.DataFrame(exact_outputs(model, rows), schema=list(model.output_types), orient="row")
    for output in filter(labels.get, model.output_types):
        assert_same([[own[labels[output]]] for own in shown], outputs.select(output).rows())
    derived = model.derivations.added_to(as_frame(rows))
    for column in derived.select("*/ 比率", "derived_4", "derived_5", "derived_6"):
        assert_same([[own[column.name]] for own in shown], column.to_frame().rows())


def typable(row):
    """A spreadsheet reads 15 digits of a number, and LibreOffice changes a tab in a text of two lines."""
    rounded = {
        "class": row["class"] and float(f"{row['class']:.15g}"),
        "debt/income": row["debt/income"] and round(row["debt/income"] * 8) / 8,
    }
    return row | rounded | {HOUSING: row[HOUSING] and row[HOUSING].replace("\t", "")}


def test_a_code_word_may_be_typed_among_numbers(tmp_path):
    model = word_strategy().content
    typed = {"NoHit": "NoHit", "无记录": "无记录", "NA": "NA", "-9": -9, "700": 700}
    rows = [{"bureau": cell, "lines": 2} for cell in (*typed.values(), "Frozen")]
    sheets = calculated_sheets([model], [[row[own.name] for own in model.inputs] for row in rows], tmp_path)
    pds = [next(row[1].value for row in sheet.rows if row[0].value == "PD") for sheet in sheets]
    expected = word_strategy().score(pl.DataFrame({"bureau": list(typed), "lines": 2}))["pd"]
    assert pds == [*expected, "A number is needed"]
