"""The query in a file of deployed SQL: a SELECT, a bare CASE expression, or a script that creates a view."""

import re
from dataclasses import dataclass
from pathlib import Path

from riskrules.core.errors import InputError
from riskrules.data.sources.statements import NOT_A_SELECT, Statement, statements
from riskrules.export.sql.forms import case_output
from riskrules.export.sql.writer import Sql

# Statements that may stand beside a view, since none changes what it returns. They are never run.
_HARMLESS = re.compile(
    r"(GRANT|REVOKE|COMMENT|BEGIN|START|COMMIT|ANALYZE|REFRESH|CREATE (UNIQUE )?INDEX|DROP (MATERIALIZED )?VIEW)\b"
    r"|ALTER [^,]* OWNER TO [^,]*$"
    r"|(USE|SET)\b(?!.*SQL_MODE)"
    r"|SELECT PG_CATALOG \. SET_CONFIG \("  # as pg_dump begins
)
_BASE_SCORE = re.compile(r"-?\d+\s*\+")  # with which the bare CASE of flags begins
_ENDING_OF_A_VIEW = re.compile(r"WITH (NO DATA|DATA|(LOCAL |CASCADED )?CHECK OPTION)")


@dataclass(frozen=True, kw_only=True)
class Deployed:
    name: str  # for messages
    query: str
    outputs: tuple[str, ...]  # that this form of SQL must return


def deployed_view(sql: Sql) -> Deployed:
    """The view that the naming names, as the database holds it."""
    name = sql.view_name()
    return Deployed(name=name, query=f"SELECT * FROM {name}", outputs=tuple(sql.model.output_types))


def deployed_file(path: Path, sql: Sql) -> Deployed:
    without_psql_commands = re.sub(r"(?m)^\\[a-z].*", "", _read_text(path))
    found = statements(without_psql_commands, sql.dialect.name)
    scoring = [statement for statement in found if not _HARMLESS.match(" ".join(statement.words))]
    if len(scoring) != 1:
        raise InputError(f"{NOT_A_SELECT} {path} may also hold a bare CASE, or one view with its grants.")
    (statement,) = scoring
    if statement.first_word in ("CASE", "CAST") or _BASE_SCORE.match(statement.text):
        output = case_output(sql.model)
        items = [f"t.{sql.input_name(name)}" for name in sql.naming.passed]
        items.append(f"{statement.text} AS {sql.output_name(output)}")
        return Deployed(name=str(path), query=f"SELECT {', '.join(items)} FROM {sql.table_name()} t", outputs=(output,))
    query = _query_of_view(statement) if statement.first_word == "CREATE" else _select_text(statement)
    return Deployed(name=str(path), query=query, outputs=tuple(sql.model.output_types))


def _query_of_view(statement: Statement) -> str:
    words = statement.words
    if "AS" not in words or "VIEW" not in words[: words.index("AS")]:
        raise InputError(NOT_A_SELECT)
    start = words.index("AS") + 1
    endings = (stop for stop in range(len(words))[-4:] if _ENDING_OF_A_VIEW.fullmatch(" ".join(words[stop:])))
    query = _select_text(statement.part(start, next(endings, None)))

    # A list after the view's name renames its columns. One after WITH holds options.
    heading = words[:start]
    if "(" in heading and heading[heading.index("(") - 1] != "WITH" and heading.index("(") > heading.index("VIEW"):
        names = statement.part(heading.index("("), heading.index(")") + 1).text
        return f"WITH riskrules_view {names} AS ({query}) SELECT * FROM riskrules_view"
    return query


def _select_text(statement: Statement) -> str:
    if not statement.is_select:
        raise InputError(NOT_A_SELECT)
    return statement.text


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text: {getattr(error, 'strerror', None) or error}.") from None
