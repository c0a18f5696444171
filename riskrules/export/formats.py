"""Every export, by the names that users give."""

from collections.abc import Callable

from riskrules.core.errors import InputError, suggest
from riskrules.export.naming import Naming
from riskrules.export.sql import selftest
from riskrules.export.sql import writer as sql
from riskrules.export.sql.dialects import Dialect, dialect_named
from riskrules.export.syntax import Exportable
from riskrules.export.targets import jdm, pmml, python
from riskrules.model.base import BaseModel

# Each form, and how its file's name ends in a run folder.
SQL_FORMS: dict[str, tuple[Callable[[Exportable, Dialect, Naming], str], str]] = {
    "select": (sql.select, ".sql"),
    "conditions": (sql.conditions, ".conditions.sql"),
    "case": (sql.case, ".case.sql"),
    "view": (sql.view, ".view.sql"),
    "selftest": (selftest.self_test, ".selftest.sql"),
    "contract": (selftest.contract, ".contract.txt"),
}
OTHER_FORMATS: dict[str, Callable[[Exportable, Naming], str]] = {
    "python": python.python_module,
    "pmml": pmml.pmml,
    "jdm": jdm.jdm,
}


def exportable(model: BaseModel) -> Exportable:
    if not isinstance(model, Exportable):
        raise InputError("A challenger can be scored, but it has no rules. Give model.json or scorecard.json.")
    return model


def export(model: BaseModel, to: str, naming: Naming, dialect: str = "duckdb", form: str = "select") -> str:
    to, form = to.strip().lower(), form.strip().lower()
    if to in OTHER_FORMATS:
        return OTHER_FORMATS[to](exportable(model), naming)
    if to != "sql":
        raise InputError(f"There is no export format '{to}'. {suggest(to, ['sql', *OTHER_FORMATS])}")
    if form not in SQL_FORMS:
        raise InputError(f"There is no SQL form '{form}'. {suggest(form, SQL_FORMS)}")
    return SQL_FORMS[form][0](exportable(model), dialect_named(dialect), naming)
