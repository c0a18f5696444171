"""The SELECT that scores: a named step for each stage of the model, then the outputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from riskrules.export.naming import HASH_OUTPUT, check_outputs
from riskrules.export.sql.derived_steps import derived_steps
from riskrules.export.sql.writer import BREAK, Sql, comma_separated, indented
from riskrules.export.stages import Stage, stages
from riskrules.model.store import model_hash

_FENCE_NOTE = "-- Changes no row. It keeps the engine from repeating this step wherever its values are used."


@dataclass(frozen=True, kw_only=True)
class _Step:
    name: str
    columns: Mapping[str, str]  # expressions by their quoted names
    is_fenced: bool = False
    is_table: bool = False  # whether the next step reads it in the table's place, as `t`

    @property
    def alias(self) -> str:
        return "t" if self.is_table else self.name


def scoring_query(sql: Sql, *, also_passed: Mapping[str, str] | None = None) -> str:
    """`also_passed` gives further inputs to return, by their aliases."""
    naming = sql.naming
    constants = {HASH_OUTPUT: sql.literal(model_hash(sql.model))} if naming.hash_column else {}
    check_outputs(map(naming.input, naming.passed), map(naming.output, [*sql.model.output_types, *constants]))
    passed = {sql.input_name(name): sql.input_name(name) for name in naming.passed}
    passed |= {sql.dialect.quote(alias): sql.input_name(name) for alias, name in (also_passed or {}).items()}

    all_stages = sql_stages(sql)
    all_stages[-1] |= constants
    returned = [*passed, *map(sql.output_name, naming.returned(sql.model))]
    columns = {alias: f"t.{name}" for alias, name in passed.items()}
    steps = [
        _Step(name=f"step_{number}_derived", columns=own, is_fenced=True, is_table=True)
        for number, own in enumerate(derived_steps(sql, passed.values()), 1)
    ]
    for number, stage in enumerate(all_stages, 1):
        later = all_stages[number:]
        columns |= {sql.output_name(name): expression for name, expression in stage.items()}
        needed = {*returned, *map(sql.output_name, _names_used_in(later, sql))}
        kept = [alias for alias in columns if alias in needed] if later else returned
        steps.append(
            _Step(
                name=f"step_{len(steps) + 1}_rules" if number == 1 else _step_name(len(steps) + 1, stage),
                columns={alias: columns[alias] for alias in kept},
                is_fenced=bool(later) and (number == 1 or _is_repeated(stage, later[0], sql)),
            )
        )
        columns = {alias: alias for alias in kept}
    return _with_clause(steps, sql) if sql.dialect.nests_with else _subqueries(steps, sql)


def sql_stages(sql: Sql) -> list[Stage]:
    """The model's stages, arranged for an engine."""
    all_stages = _outputs_last(stages(sql.plan, sql), sql)
    for stage, next_stage in pairwise(all_stages[1:]):
        last = list(stage)[-1]
        if _is_repeated(stage, next_stage, sql):
            stage[last] = sql.dialect.fence_value.format(stage[last])
    return all_stages


def _names_used_in(some_stages: Sequence[Stage], sql: Sql) -> set[str]:
    return {used for stage in some_stages for name in stage for used in sql.plan.uses(name)}


def _outputs_last(all_stages: Sequence[Stage], sql: Sql) -> list[Stage]:
    """What no formula goes on to use moves to the last stage, so that the steps have less to hand on."""
    first, *later = all_stages
    used = _names_used_in(later, sql)
    kept = [{name: expression for name, expression in stage.items() if name in used} for stage in later]
    last = {name: expression for stage in later for name, expression in stage.items() if name not in used}
    return [first, *filter(None, [*kept, last])]


def _is_repeated(stage: Stage, next_stage: Stage, sql: Sql) -> bool:
    """Whether the next stage names one of these values more than once."""
    text = "".join(next_stage.values())
    return any(text.count(sql.earlier(name)) > 1 for name in stage)


def _step_name(number: int, stage: Stage) -> str:
    """A step after the rules is named after a value that it gives."""
    plain = [name for name in stage if re.fullmatch(r"[a-z0-9_]+", name)]
    return "_".join([f"step_{number}", *plain[:1]])


def _with_clause(steps: Sequence[_Step], sql: Sql) -> str:
    *named_steps, last = steps
    source = f"{sql.table_name()} t"
    definitions = []
    for step in named_steps:
        definitions.append(f"{step.name} AS {_bracketed(_select(step, source, sql))}")
        source = f"{step.name} t" if step.is_table else step.name
    opening = "WITH " + f",{BREAK}".join(definitions) + BREAK if definitions else ""
    return opening + _select(last, source, sql)


def _subqueries(steps: Sequence[_Step], sql: Sql) -> str:
    *named_steps, last = steps
    source = f"{sql.table_name()} t"
    for step in named_steps:
        source = f"{_bracketed(_select(step, source, sql))} {step.alias}"
    return _select(last, source, sql)


def _bracketed(query: str) -> str:
    return f"({indented(BREAK + query)}{BREAK})"


def _select(step: _Step, source: str, sql: Sql) -> str:
    dialect = sql.dialect
    notes = {sql.output_name(name): note for name, note in sql.plan.notes.items()}
    if step.is_table:
        notes = {}  # an input may have the name of a working value
    opening = f"SELECT {dialect.fence_hint}".strip() if step.is_fenced else "SELECT"
    lines = [opening + indented(BREAK + _items(step.columns, notes)), f"FROM {source}"]
    if step.is_fenced and dialect.fence:
        lines += [_FENCE_NOTE, dialect.fence.format(next(iter(step.columns)))]
    return BREAK.join(lines)


def _items(columns: Mapping[str, str], notes: Mapping[str, str]) -> str:
    """Columns that are only handed on share their lines, and need no alias."""
    items = []
    for is_handed_on, group in groupby(columns.items(), key=lambda column: _is_handed_on(*column)):
        if is_handed_on:
            items.append(comma_separated(expression for _, expression in group))
            continue
        for alias, expression in group:
            comment = f"-- {notes[alias]}{BREAK}" if alias in notes else ""
            items.append(f"{comment}{expression} AS {alias}")
    return f",{BREAK}".join(items)


def _is_handed_on(alias: str, expression: str) -> bool:
    return expression in (alias, f"t.{alias}")
