"""The first steps of the SELECT, which make numbers of code words, and work out each derived column once."""

from collections.abc import Iterable

from riskrules.export.expression_parts import worked_out
from riskrules.export.sql.writer import Sql
from riskrules.model.derived import Derived


def derived_steps(sql: Sql, passed: Iterable[str]) -> list[dict[str, str]]:
    """Per step, expressions on the table `t` by their quoted names. `passed` is quoted, and handed on by every step."""
    model = sql.model
    levels = _levels(worked_out(model).values())
    if any(column.words for column in model.inputs):
        levels.insert(0, [])
    of_rules = list(model.column)
    of_rules += [name for own in model.derivations.policy_tests for name in own.expression.columns]

    passed = list(passed)
    present = {column.name: sql.input_name(column.name) for column in model.inputs if not column.words}
    steps = []
    for number, level in enumerate(levels, 1):
        of_later_steps = [name for later in levels[number:] for own in later for name in own.expression.columns]
        needed = {*of_rules, *of_later_steps}
        handed_on = [*passed, *(quoted for name, quoted in present.items() if name in needed)]
        step = {quoted: f"t.{quoted}" for quoted in handed_on}
        for column in model.inputs:
            if column.name not in present:
                present[column.name] = sql.derived_names[column.name]
                step[present[column.name]] = sql.number_in(column, f"t.{sql.input_name(column.name)}")
        for derived in level:
            present[derived.name] = sql.derived_names[derived.name]
            step[present[derived.name]] = sql.expressions.value(derived.expression)
        steps.append(step)
    return steps


def _levels(derived: Iterable[Derived]) -> list[list[Derived]]:
    """Each column at the first level after all that it reads."""
    level_of: dict[str, int] = {}
    levels: list[list[Derived]] = []
    for own in derived:
        level = 1 + max((level_of.get(name, -1) for name in own.expression.columns), default=-1)
        if level == len(levels):
            levels.append([])
        levels[level].append(own)
        level_of[own.name] = level
    return levels
