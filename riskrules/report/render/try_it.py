"""The "Try it" sheet: type in an applicant, and live formulas give the answer."""

from collections.abc import Sequence
from dataclasses import replace

from riskrules.core.text import T, Words, visible
from riskrules.export.expression_parts import named_columns
from riskrules.export.formulas import names_in_steps
from riskrules.export.sql.contract import derived_expectation, expectation, inputs_of
from riskrules.export.syntax import Case
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.decisions import DECISION_WORDS
from riskrules.model.rule_table import RuleTable
from riskrules.model.schema import Column
from riskrules.model.wording import rule_words
from riskrules.report.headings import REASON_WORDS
from riskrules.report.render.cells import wrapped
from riskrules.report.render.pagination import FREE
from riskrules.report.render.sheet import CellValue, Formula, Sheet, Workbook
from riskrules.report.render.sheet_style import (
    ALL_SIDES,
    BOLD,
    DEFAULT_FONT,
    FONT,
    NOTE,
    SUBTITLE,
    TITLE,
    Border,
    CellStyle,
    Font,
)
from riskrules.report.render.sheet_writer import print_in_landscape
from riskrules.report.render.try_it_formulas import Formulas, Workings
from riskrules.report.tables import Document

MAX_RULES = 300  # in one table

_OUTPUT_WORDS: dict[str, Words] = {
    "rule_id": T("Rule"),
    "pd": T("PD"),
    "prediction": T("Prediction"),
    "score": T("Score"),
    "grade": T("Grade"),
    "decision": T("Decision"),
    "decided_by": T("Decided by"),
    **REASON_WORDS,
}
_FLAGS = "flags"  # the count of flags that hold

# The sheet's columns.
_LABEL = 1
_VALUE = 2
_WARNING = 3
_HINT = 4
_WIDTHS = (34, 30, 18, 88)

_HEADING_ROWS = 2
_FIRST_INPUT_ROW = 5
_TITLE_HEIGHT = 21  # points
_TITLE_LINE = 100  # characters
_LABEL_LINE = 32
_HINT_LINE = 100
_LONGEST_HINT = 400
_TALLEST_ROW = 400  # points
_MOST_HITS_SHOWN = 8  # lines, unless the reader makes the row taller
_LONGEST_TEXT = 32_000  # characters in a cell

# Unless it wraps, a long title widens the printed page and so shrinks its text.
_TITLE_STYLE = CellStyle(font=TITLE, vertical="top", wraps=True)
_INSTRUCTION_STYLE = CellStyle(font=NOTE)
_SUBTITLE_STYLE = CellStyle(font=SUBTITLE)
_ROW_STYLE = CellStyle(font=FONT, horizontal="left", vertical="center", wraps=True)
_OUTPUT_STYLE = replace(_ROW_STYLE, font=BOLD)
_PD_STYLE = replace(_OUTPUT_STYLE, number_format="0.00%")
_INPUT_STYLE = replace(_ROW_STYLE, font=DEFAULT_FONT, fill="FFF8DC", border=Border(colour="BBBBBB", sides=ALL_SIDES))
_DATE_INPUT_STYLE = replace(_INPUT_STYLE, number_format="yyyy-mm-dd")
_TEXT_INPUT_STYLE = replace(_INPUT_STYLE, number_format="@")
_HINT_STYLE = replace(_ROW_STYLE, font=NOTE, indent=1)
_WARNING_STYLE = replace(_HINT_STYLE, font=Font(is_bold=True, colour="C00000"))
_NO_WARNING_STYLE = replace(_HINT_STYLE, font=DEFAULT_FONT)


def add_try_it(book: Workbook, document: Document, models: Sequence[tuple[Words, BaseModel]]) -> None:
    """Adds the sheet, with the models under their titles, and its hidden workings; or neither, for too many rules."""
    if any(len(table.rules) > MAX_RULES for _, model in models for table in model.tables):
        return
    sheet = book.create_sheet(document.say(T("Try it")), index=len(book.sheets) - 2)
    workings = Workings(book.create_sheet(document.say(T("Workings")), is_hidden=True))
    workings.add_texts([document.say(T("Formulas behind the Try it sheet."))])

    writer = _SheetWriter(sheet, workings, document)
    writer.add_heading()
    contents = [model for _, model in models]
    for column in inputs_of(contents):
        writer.add_input(column, contents)
        writer.add_warning(column, [model for model in contents if column.name in model.column])
    formulas = [Formulas(model, input_cells=writer.input_cells, workings=workings) for model in contents]
    output_cells = [own.add_model() for own in formulas]
    writer.add_derived(formulas)
    for (title, _), own, cells in zip(models, formulas, output_cells, strict=True):
        writer.add_model(title, own, cells)

    sheet.widths = _WIDTHS
    sheet.frozen_rows = _HEADING_ROWS
    print_in_landscape(sheet, [FREE] * writer.row)


class _SheetWriter:
    """Fills the sheet from the top: the heading, all inputs, then the models."""

    def __init__(self, sheet: Sheet, workings: Workings, document: Document) -> None:
        self.sheet = sheet
        self.workings = workings
        self.document = document
        self.say = document.say
        self.row = 0  # the last one written
        self.last_input_row = _FIRST_INPUT_ROW - 1  # the subtitle's, for a model without inputs
        self.input_cells: dict[str, str] = {}
        self.text_for_number_tests: list[str] = []

    def add_heading(self) -> None:
        title = f"{self.say(T('Try it'))} · {self.say(self.document.title)}"
        self.row += 1
        self._put_to_the_end(title, _TITLE_STYLE, column=_LABEL)
        self.sheet.heights[self.row] = _TITLE_HEIGHT * len(wrapped(title, _TITLE_LINE))
        self.row += 1
        instruction = self.say(T("Type an applicant into the yellow cells. An empty cell is a blank."))
        self._put(instruction, _INSTRUCTION_STYLE, column=_LABEL)
        self._add_subtitle(T("Applicant"))

    def add_input(self, column: Column, models: Sequence[BaseModel]) -> None:
        hint = self.say(expectation(column, models))
        self._add_row(column.title, hint=_shortened(hint))

        self.last_input_row = self.row
        self.input_cells[column.name] = self.sheet.from_outside(f"$B${self.row}")
        style = _DATE_INPUT_STYLE if column.storage == "date" else _INPUT_STYLE
        if column.is_number or column.storage == "date":
            self.text_for_number_tests.append(self._is_wrong_text(column, f"B{self.row}"))
        if column.storage == "text" and column.categories:
            choices = self.workings.add_texts([category.spellings[0] for category in column.categories])
            self.sheet.drop_downs[self.row, _VALUE] = self.workings.from_outside(choices)
            style = _TEXT_INPUT_STYLE
        self._put(None, style, column=_VALUE)

    def _is_wrong_text(self, column: Column, cell: str) -> str:
        if not column.words:
            return f"ISTEXT({cell})"
        words = self.workings.add_texts([spelling for word in column.words for spelling in word.spellings])
        return f"AND(ISTEXT({cell}),SUMPRODUCT(--EXACT({self.workings.from_outside(words)},{cell}))=0)"

    def add_warning(self, column: Column, models: Sequence[BaseModel]) -> None:
        """Beside the input in the last row, which these models read. A mistyped category is scored like any new one."""
        if column.is_number or column.storage == "date":
            warning = self.say(T("A number is needed") if column.is_number else T("A date is needed"))
            test = self.text_for_number_tests[-1]
        elif not models:
            return  # only formulas read it, and to them no value is new
        else:
            warning = self.say(T("A new category"))
            is_unknown = Condition(column.name, rest=True)
            writers = [Formulas(model, input_cells=self.input_cells, workings=self.workings) for model in models]
            tests = [self.workings.from_outside(formulas.condition(is_unknown)) for formulas in writers]
            test = f"OR({','.join(tests)})"
        self._put(Formula(f'IF({test},"{warning}","")'), _WARNING_STYLE, column=_WARNING)

    def add_derived(self, by_model: Sequence[Formulas]) -> None:
        """Each derived column once, beside its formula."""
        owners = {own.name: formulas for formulas in by_model for own in named_columns(formulas.model)}
        if owners:
            self._add_subtitle(T("Derived columns"))
        for name, formulas in owners.items():
            model = formulas.model
            is_required = any(name in own.model.required for own in by_model)
            hint = self.say(derived_expectation(model.derivations.by_name[name], is_required=is_required))
            self._add_row(model.column[name].title if name in model.column else visible(name), hint=_shortened(hint))
            self._put(Formula(self.workings.from_outside(formulas.derived_cells[name])), _ROW_STYLE, column=_VALUE)

    def add_model(self, title: Words, formulas: Formulas, output_cells: dict[str, str]) -> None:
        model = formulas.model
        if model.has_decisions:
            output_cells["decision"] = self._translated_decision(output_cells["decision"], formulas)

        self._add_subtitle(title)
        tables_by_id = {table.id_output: table for table in model.tables}
        for name in _shown_outputs(model):
            self._add_output(name, output_cells[name])
            if name in tables_by_id:
                self._add_rule_wording(tables_by_id[name])
            if name == _FLAGS:
                self._add_hit_wordings(next(own for own in model.tables if name in own.output_types), formulas)

    def _translated_decision(self, decision_cell: str, formulas: Formulas) -> str:
        cases = [
            Case(f"{decision_cell}={formulas.literal(decision)}", formulas.literal(self.say(words)))
            for decision, words in DECISION_WORDS.items()
        ]
        return self.workings.add_formulas([formulas.choose(cases)])

    def _add_output(self, name: str, address: str) -> None:
        self._add_row(self.say(T("Flags") if name == _FLAGS else _OUTPUT_WORDS.get(name, name)))
        texts_for_numbers = "+".join(self.text_for_number_tests) or "0"
        warning = self.say(T("A number is needed"))
        answer = f'IF({texts_for_numbers}>0,"{warning}",{self.workings.from_outside(address)})'
        # A failed lookup in an input fails every test, and so would fall through to the last answer: approve.
        formula = Formula(f"IF(SUMPRODUCT(--ISERROR(B{_FIRST_INPUT_ROW - 1}:B{self.last_input_row}))>0,NA(),{answer})")
        put = self._put_to_the_end if name in REASON_WORDS else self._put
        put(formula, _PD_STYLE if name == "pd" else _OUTPUT_STYLE, column=_VALUE)

    def _add_rule_wording(self, table: RuleTable) -> None:
        """Beside the id in the last row, that rule's conditions."""
        wordings = [self.say(rule_words(rule.conditions, table.columns)) for rule in table.rules]
        listed = self.workings.from_outside(self.workings.add_texts(wordings))
        lines = max(len(wrapped(wording, _HINT_LINE)) for wording in wordings)
        self._add_remark(f'IFERROR(INDEX({listed},B{self.row}),"")', lines=lines)

    def _add_hit_wordings(self, table: RuleTable, formulas: Formulas) -> None:
        """Beside the count in the last row, the conditions of the rules that hold, one a line."""
        listed = '""'
        for rule in table.rules:
            wording = formulas.literal(self.say(rule_words(rule.conditions, table.columns)))
            line = f'IF({formulas.rule(rule.conditions)},CHAR(10)&{wording},"")'
            listed = self.workings.add_formulas([f"{listed}&{line}"])
        if table.rules:
            text = f"MID({self.workings.from_outside(listed)},2,{_LONGEST_TEXT})"
            self._add_remark(f'IF(ISNUMBER(B{self.row}),{text},"")', lines=min(len(table.rules), _MOST_HITS_SHOWN))

    def _add_remark(self, formula: str, *, lines: int) -> None:
        self._put_to_the_end(Formula(formula), _HINT_STYLE, column=_WARNING)
        self.sheet.heights[self.row] = min(_row_height(lines), _TALLEST_ROW)

    def _add_subtitle(self, subtitle: Words) -> None:
        self.row += 2
        self._put(self.say(subtitle), _SUBTITLE_STYLE, column=_LABEL)

    def _add_row(self, label: str, *, hint: str = "") -> None:
        self.row += 1
        self._put(label, _ROW_STYLE, column=_LABEL)
        self._put(None, _NO_WARNING_STYLE, column=_WARNING)
        self._put(hint, _HINT_STYLE, column=_HINT)
        lines = max(len(wrapped(hint, _HINT_LINE)), len(wrapped(label, _LABEL_LINE)))
        self.sheet.heights[self.row] = _row_height(lines)

    def _put(self, value: CellValue, style: CellStyle, *, column: int) -> None:
        """In the last row."""
        self.sheet.put(value, style, row=self.row, column=column)

    def _put_to_the_end(self, value: CellValue, style: CellStyle, *, column: int) -> None:
        """In the last row, merged with the cells on its right."""
        self.sheet.put_across(value, style, rows=range(self.row, self.row + 1), columns=range(column, _HINT + 1))


def _shown_outputs(model: BaseModel) -> list[str]:
    """The outputs that have a label, then the others, except those that only feed a step, such as a column's points."""
    labelled = [name for name in _OUTPUT_WORDS if name in model.output_types]
    left_out = {*labelled, *names_in_steps(model)}
    return labelled + [name for name in model.output_types if name not in left_out]


def _shortened(hint: str) -> str:
    return hint[:_LONGEST_HINT] + " …" if len(hint) > _LONGEST_HINT else hint


def _row_height(lines: int) -> int:
    return 13 * lines + 3
