"""The "Try it" sheet: type in an applicant, and live formulas give the answer. They are one more export."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from openpyxl.styles import Alignment, Border, PatternFill, Side
from openpyxl.utils import quote_sheetname
from openpyxl.worksheet.datavalidation import DataValidation

from riskrules.core.text import T, Words
from riskrules.evaluate.decisions import REASON_WORDS
from riskrules.evaluate.tables import DECISION_WORDS
from riskrules.export.sql.selftest import expectation
from riskrules.export.syntax import Exportable, Syntax, stages
from riskrules.model.condition import Condition
from riskrules.model.schema import Column, spell
from riskrules.model.scorecard import Scorecard
from riskrules.model.tree import TreeModel
from riskrules.model.wording import rule_words
from riskrules.report.render.cells import Document, wrapped
from riskrules.report.render.sheet_style import BOLD, FONT, NOTE, SUBTITLE, TITLE, put_text, set_up_page

MAX_RULES = 300
_OUTPUT_WORDS = {
    "rule_id": T("Rule"),
    "pd": T("PD"),
    "prediction": T("Prediction"),
    "score": T("Score"),
    "decision": T("Decision"),
} | REASON_WORDS
_WIDTHS = {"A": 34, "B": 30, "C": 90}
_HINT = 400


class _Formulas(Syntax):
    """Each step gets a cell on a working sheet, which keeps every formula short and users' text out of it."""

    TRUE, FALSE, EQUALS = "TRUE()", "FALSE()", "="

    def __init__(self, model: Exportable, inputs: Mapping[str, str], steps: list[tuple[bool, str]]) -> None:
        super().__init__(model)
        self.inputs, self.steps, self.rows = inputs, steps, dict[str, int]()

    def cells(self, items: Sequence[str], are_texts: bool = False) -> str:
        first = len(self.steps) + 1
        self.steps += [(are_texts, item) for item in items]
        return f"$A${first}" + (f":$A${len(self.steps)}" if len(items) > 1 else "")

    def field(self, column: Column) -> str:
        return self.inputs[column.name]

    def earlier(self, name: str) -> str:
        # A stage may name a value before its formula is known, so its cell is reserved now.
        if name not in self.rows:
            self.cells(['""'])
            self.rows[name] = len(self.steps)
        return f"$A${self.rows[name]}"

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            return self.cells([value], are_texts=True)
        return '""' if value is None else f"{str(value).upper()}()" if isinstance(value, bool) else repr(value).upper()

    def exp(self, argument: str) -> str:
        return f"EXP({argument})"

    def all_of(self, parts: Sequence[str]) -> str:
        return f"AND({','.join(parts)})" if parts else self.TRUE

    def any_of(self, parts: Sequence[str]) -> str:
        return f"OR({','.join(parts)})" if parts else self.FALSE

    def is_blank(self, column: Column, wanted: bool) -> str:
        return f"LEN({self.field(column)}){'=' if wanted else '>'}0"

    def among(self, column: Column, values: Sequence[Any], wanted: bool) -> str:
        field = self.field(column)
        if column.storage != "text":
            tests = self.any_of([f"{field}={self.literal(value)}" for value in values])
            return tests if wanted else f"NOT({tests})"
        listed = self.cells([spell(value) for value in values], are_texts=True)
        return f'SUMPRODUCT(--EXACT({listed},{field}&"")){">" if wanted else "="}0'

    def condition(self, condition: Condition) -> str:
        return self.cells([super().condition(condition)])

    def choose(self, cases: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
        otherwise = otherwise or '""'
        if len(cases) < 2:
            return f"IF({cases[0][0]},{cases[0][1]},{otherwise})" if cases else otherwise
        tests, values = self.cells([f"IF({test},1,0)" for test, _ in cases]), self.cells([value for _, value in cases])
        return f"IFERROR(INDEX({values},MATCH(1,{tests},0)),{otherwise})"

    def outputs(self, model: Exportable) -> dict[str, str]:
        for name, formula in (item for stage in stages(model, self) for item in stage.items()):
            self.earlier(name)
            self.steps[self.rows[name] - 1] = (False, formula)
        return {name: self.earlier(name) for name in self.rows}


def _storable(text: str) -> str:
    """A spreadsheet's own escape for the characters that XML cannot hold."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)", lambda m: f"_x{ord(m[0]):04X}_", text)


def add_try_it(book: Any, document: Document, tree: TreeModel, card: Scorecard | None) -> None:
    if len(tree.rules) > MAX_RULES:
        return
    say = document.say
    sheet, workings = (
        book.create_sheet(say(T("Try it")), len(book.sheetnames) - 2),
        book.create_sheet(say(T("Workings"))),
    )
    put_text(sheet, 1, 1, f"{say(T('Try it'))} · {say(document.title)}").font = TITLE
    put_text(sheet, 2, 1, say(T("Type an applicant into the yellow cells. An empty cell is a blank."))).font = NOTE
    put_text(sheet, 4, 1, say(T("Applicant"))).font = SUBTITLE
    models: list[tuple[Words, Exportable]] = [(T("The rules"), tree), *([(T("Scorecard"), card)] if card else [])]
    columns = {column.name: column for _, model in models for column in model.inputs}
    inputs = {name: f"{quote_sheetname(sheet.title)}!$B${row}" for row, name in enumerate(columns, 5)}
    steps, there = [(True, say(T("Formulas behind the Try it sheet.")))], quote_sheetname(workings.title)
    for row, column in enumerate(columns.values(), 5):
        hint = say(expectation(column))
        _labelled(sheet, row, column.title, hint if len(hint) <= _HINT else hint[:_HINT] + " …")
        cell, edge = sheet.cell(row, 2), Side("thin", color="BBBBBB")
        cell.fill, cell.border = PatternFill("solid", fgColor="FFF8DC"), Border(edge, edge, edge, edge)
        if column.storage == "text" and column.categories:
            listed = _Formulas(tree, inputs, steps).cells([c.spellings[0] for c in column.categories], are_texts=True)
            sheet.add_data_validation(
                DataValidation(type="list", formula1=f"{there}!{listed}", allow_blank=True, sqref=cell.coordinate)
            )
            cell.number_format = "@"
    is_wrong = "+".join(f"ISTEXT(B{row})" for row, column in enumerate(columns.values(), 5) if column.is_number) or "0"
    row = 5 + len(columns)
    for title, model in models:
        formulas = _Formulas(model, inputs, steps)
        found = formulas.outputs(model)
        put_text(sheet, row + 1, 1, say(title)).font = SUBTITLE
        row += 2
        if "decision" in found:
            words = [
                (f"{found['decision']}={formulas.literal(key)}", formulas.literal(say(shown)))
                for key, shown in DECISION_WORDS.items()
            ]
            found["decision"] = formulas.cells([formulas.choose(words)])
        for name in (name for name in _OUTPUT_WORDS if name in found):
            _labelled(sheet, row, say(_OUTPUT_WORDS[name]), "")
            cell = sheet.cell(row, 2, f'=IF({is_wrong}>0,"{say(T("A number is needed"))}",{there}!{found[name]})')
            cell.font, cell.number_format = BOLD, "0.00%" if name == "pd" else "General"
            if name == "rule_id":
                conditions = [say(rule_words(rule.conditions, tree.column)) for rule in tree.rules]
                sheet.cell(row, 3, f'=IFERROR(INDEX({there}!{formulas.cells(conditions, are_texts=True)},B{row}),"")')
                sheet.row_dimensions[row].height = min(
                    13 * max(len(wrapped(text, 100)) for text in conditions) + 3, 400
                )
            elif name in REASON_WORDS:
                sheet.merge_cells(start_row=row, end_row=row, start_column=2, end_column=3)
            row += 1
    for row, (is_text, step) in enumerate(steps, 1):
        _ = put_text(workings, row, 1, _storable(step)) if is_text else workings.cell(row, 1, f"={step}")
    for letter, width in _WIDTHS.items():
        sheet.column_dimensions[letter].width = width
    sheet.freeze_panes, workings.sheet_state = "A3", "hidden"
    set_up_page(sheet)
    sheet.page_setup.fitToHeight = math.ceil(sheet.max_row / 60)


def _labelled(sheet: Any, row: int, label: str, hint: str) -> None:
    put_text(sheet, row, 1, label).font = FONT
    put_text(sheet, row, 3, hint).font = NOTE
    for column in (1, 2, 3):
        sheet.cell(row, column).alignment = Alignment("left", "center", wrap_text=True, indent=int(column == 3))
    sheet.row_dimensions[row].height = 13 * max(len(wrapped(hint, 100)), len(wrapped(label, 32))) + 3
