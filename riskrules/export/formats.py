"""Every export, by the names that users give."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from riskrules.core.errors import InputError, suggest
from riskrules.export.naming import Naming
from riskrules.export.sql import forms
from riskrules.export.sql.contract import contract
from riskrules.export.sql.dialect import Dialect
from riskrules.export.sql.dialects import dialect_named
from riskrules.export.sql.selftest import script_writer, self_test, verdict
from riskrules.model.base import BaseModel


@dataclass(frozen=True, kw_only=True)
class SqlForm:
    write: Callable[[BaseModel, Dialect, Naming], str]
    file_ending: str  # in a run's folder


SQL_FORMS = {
    "select": SqlForm(write=forms.select, file_ending=".sql"),
    "conditions": SqlForm(write=forms.conditions, file_ending=".conditions.sql"),
    "case": SqlForm(write=forms.case, file_ending=".case.sql"),
    "view": SqlForm(write=forms.view, file_ending=".view.sql"),
    "selftest": SqlForm(write=self_test, file_ending=".selftest.sql"),
    "verdict": SqlForm(write=verdict, file_ending=".verdict.sql"),
    "contract": SqlForm(write=contract, file_ending=".contract.txt"),
}
# The function that writes each, in the module of that name in `targets`. It loads on use, since a run needs none.
OTHER_FORMATS = {"python": "python_module", "pmml": "pmml", "jdm": "jdm", "dmn": "dmn"}


def every_sql_form(model: BaseModel, dialect: Dialect, naming: Naming) -> dict[str, str]:
    """By the ending of its file."""
    # The self-test and the verdict differ in a few lines, and their probes take long to write out.
    write_script = script_writer(model, dialect, naming)
    scripts = {"selftest": write_script(is_verdict=False), "verdict": write_script(is_verdict=True)}
    return {
        form.file_ending: scripts.get(name) or form.write(model, dialect, naming) for name, form in SQL_FORMS.items()
    }


def export(model: BaseModel, to: str, naming: Naming, dialect: str = "duckdb", form: str = "select") -> str:
    """The text of one export. `dialect` and `form` apply to SQL alone."""
    to = to.strip().lower()
    form = form.strip().lower()
    if to != "sql" and to not in OTHER_FORMATS:
        raise InputError(f"There is no export format '{to}'. {suggest(to, ['sql', *OTHER_FORMATS])}")
    if to == "sql" and form not in SQL_FORMS:
        raise InputError(f"There is no SQL form '{form}'. {suggest(form, SQL_FORMS)}")
    if (naming.view or naming.replaces_view) and (to, form) != ("sql", "view"):
        raise InputError("Only a view can be named or replaced. Add --to sql --form view.")
    if naming.hash_column and (to != "sql" or form in ("case", "conditions")):
        raise InputError("Only a SELECT can return the hash as a column. Other exports hold it in their header.")
    model.require_rules()
    if to == "sql":
        return SQL_FORMS[form].write(model, dialect_named(dialect), naming)
    write = getattr(import_module(f"riskrules.export.targets.{to}"), OTHER_FORMATS[to])
    return write(model, naming)
