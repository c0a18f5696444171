"""Every export, by the names that users give."""

from collections.abc import Callable
from dataclasses import dataclass

from riskrules.core.errors import InputError, suggest
from riskrules.export.naming import Naming
from riskrules.export.sql import forms
from riskrules.export.sql.contract import contract
from riskrules.export.sql.dialects import Dialect, dialect_named
from riskrules.export.sql.selftest import self_test
from riskrules.export.targets.jdm import jdm
from riskrules.export.targets.pmml import pmml
from riskrules.export.targets.python import python_module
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
    "contract": SqlForm(write=contract, file_ending=".contract.txt"),
}
OTHER_FORMATS: dict[str, Callable[[BaseModel, Naming], str]] = {"python": python_module, "pmml": pmml, "jdm": jdm}


def export(model: BaseModel, to: str, naming: Naming, dialect: str = "duckdb", form: str = "select") -> str:
    """The text of one export. `dialect` and `form` apply to SQL alone."""
    to = to.strip().lower()
    form = form.strip().lower()
    if to != "sql" and to not in OTHER_FORMATS:
        raise InputError(f"There is no export format '{to}'. {suggest(to, ['sql', *OTHER_FORMATS])}")
    if to == "sql" and form not in SQL_FORMS:
        raise InputError(f"There is no SQL form '{form}'. {suggest(form, SQL_FORMS)}")
    model.require_rules()
    if to == "sql":
        return SQL_FORMS[form].write(model, dialect_named(dialect), naming)
    return OTHER_FORMATS[to](model, naming)
