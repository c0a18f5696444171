"""Page one, the SQL, and the record that a validator signs."""

from collections.abc import Mapping, Sequence

from riskrules.core.text import T, visible
from riskrules.evaluate.performance import Metrics, metrics_table
from riskrules.evaluate.study import Study
from riskrules.evaluate.tables import Check, Col, Section, Table, facts, from_rows, sentences, summary_section
from riskrules.export.sql.dialects import Dialect
from riskrules.export.sql.selftest import expectation, sql_type

SQL = Check("sql", T("SQL against the model"))

_LINE = 400  # characters of SQL to a row, so that a row stays printable


def run_summary(study: Study, metrics: Metrics, sections: Sequence[Section]) -> Section:
    report, model = study.config.report, study.model
    described = T(
        "Rules: {rules}. Inputs: {columns}. Algorithm: {algorithm}. Training rows in the smallest rule: {rows:,}.",
        rules=len(model.rules),
        columns=len(model.inputs),
        algorithm=model.algorithm,
        rows=min(rule.node.rows for rule in model.rules),
    )
    pairs = [
        (T("Model"), described),
        (T("Outcome"), study.config.target.definition or visible(model.target.column)),
        (T("Owner"), report.owner),
        (T("Purpose"), report.purpose),
        (T("Limitations"), sentences(*report.limitations, T("All rates are among booked loans."))),
    ]
    return summary_section(pairs, sections, metrics_table(study, T("Performance"), metrics))


def sql_section(study: Study, dialect: Dialect, sql: str, probes: int) -> Section:
    lines = [
        (number, line[at : at + _LINE])
        for number, line in enumerate(sql.splitlines(), 1)
        for at in range(0, len(line) or 1, _LINE)
    ]
    inputs = [(visible(c.name), sql_type(c, dialect), expectation(c)) for c in study.model.inputs]
    note = T("Deploy from the files in the sql folder. A long line continues on rows with the same number.")
    tables = [
        from_rows(
            T("Input contract"),
            [T("Column"), T("SQL type"), T("Expected")],
            inputs,
            T("A blank must be NULL, or a value that is listed as one."),
        ),
        from_rows(
            T("The SELECT for {dialect}", dialect=dialect.title),
            [(T("Line"), "whole"), (T("SQL"), "code")],
            lines,
            note,
        ),
    ]
    counted = {"rows": int(study.loans.counts.sum()), "probes": probes}
    message = T(
        "DuckDB ran the SELECT and the stand-alone conditions on all {rows:,} "
        "rows and {probes:,} boundary probes. No row differs.",
        **counted,
    )
    return Section("sql", T("SQL"), tables, [SQL.found("pass", message)], {"sql_check": counted | {"mismatches": 0}})


def record_section(study: Study, hashes: Mapping[str, str], versions: Mapping[str, str], created: str) -> Section:
    report = study.config.report
    pairs = [
        (T("Run"), study.config.name),
        (T("Owner"), report.owner or T("not stated")),
        (T("Purpose"), report.purpose or T("not stated")),
        (T("Limitations"), sentences(*report.limitations) if report.limitations else T("not stated")),
        (T("Run at"), created),
        (T("Seed"), str(study.config.split.seed)),
        (T("Versions"), ", ".join(f"{name} {version}" for name, version in versions.items())),
    ]
    check = T("The command riskrules check says whether any file has changed since the run.")
    roles = [T("Developer"), T("Independent validator"), T("Approver")]
    blank = [Col(heading, [None] * len(roles)) for heading in (T("Name"), T("Date"), T("Signature"))]
    note = T("This report says what was checked. Whether the rules may be used is for those who sign.")
    tables = [
        facts(T("Record"), pairs),
        from_rows(T("Hashes"), [T("File"), (T("SHA-256"), "code")], list(hashes.items()), check),
        Table(T("Sign-off"), [Col(T("Role"), roles), *blank], note, tones=["tall"] * len(roles)),
    ]
    return Section("record", T("Record"), tables)
