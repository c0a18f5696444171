"""What probes must show of a model's steps: a score on each cut-off, each wording at each rank, each close race.

A slip in a step shows only on a row that gets as far as that step, and on which it tips the answer.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.model.base import BaseModel
from riskrules.model.decisions import DECISIONS, REASONS
from riskrules.model.incomplete import MISSING_INPUT, UnlessIncomplete, for_complete_rows
from riskrules.model.ranked_reasons import RankReasons
from riskrules.model.reason_steps import GiveReasons, ReasonsByRule
from riskrules.model.reasons import Reason
from riskrules.model.steps import DecideByScore, DecisionStep, GradeByScore, Outputs, Step
from riskrules.model.strategy_steps import BY_MODEL, BY_RULES, DECIDING_RULE, FindDecidingRule, TakeTheWorse

_RANKS = len(REASONS)


@dataclass(frozen=True, kw_only=True)
class Goals:
    """A family of goals, numbered from 0. For each, the probes need the row that meets it most closely."""

    rows: Array
    goal: Array | int = 0  # which of them each of those rows meets
    distance: Array | int = 0  # from the boundary


@dataclass(frozen=True, kw_only=True)
class Trial:
    """Some candidate rows, scored."""

    outputs: Outputs  # with the working values
    choices: Mapping[str, Array]  # per input, the position of each row's value among the input's probe values
    # Per input, the positions of the values that lie at a boundary between two wordings.
    wording_values: Mapping[str, Array]


def goals_met(model: BaseModel, trial: Trial) -> Iterator[Goals]:
    """The same families in the same order, whatever the rows."""
    outputs = trial.outputs
    for step in model.steps:
        inner = for_complete_rows(step)
        is_shown = _is_shown(model, inner, outputs)
        if isinstance(step, UnlessIncomplete):
            yield from _referral_goals(step, trial, is_shown)
            # An incomplete application hides what the step would have given.
            is_shown = is_shown & (outputs[MISSING_INPUT] == 0).to_numpy()
        rows = np.flatnonzero(is_shown)
        if isinstance(inner, DecideByScore):
            for limit in inner.cutoffs.limits.values():
                yield _beside(limit, outputs["score"].to_numpy(), rows)
        if isinstance(inner, GradeByScore):
            for limit in inner.limits:
                yield _beside(limit, outputs["score"].to_numpy(), rows)
        if isinstance(inner, GiveReasons):
            yield from _reason_goals(inner, trial, rows)
        if isinstance(inner, FindDecidingRule):
            yield from _precedence_goals(inner, outputs, rows)
        if isinstance(inner, TakeTheWorse):
            of_model = outputs[f"{BY_MODEL}decision"].cast(pl.Enum(DECISIONS)).to_physical().to_numpy()
            yield Goals(rows=rows, goal=outputs[DECIDING_RULE].to_numpy() * len(DECISIONS) + of_model)


def _is_shown(model: BaseModel, step: Step, outputs: Outputs) -> Array:
    """A mask of the rows on which no other part of a strategy overrules the step."""
    last = model.steps[-1]
    if not (isinstance(step, DecisionStep) and isinstance(last, TakeTheWorse)):
        return np.ones(len(next(iter(outputs.values()))), bool)
    if step.prefix == BY_MODEL:
        return (outputs[f"{BY_RULES}decision"] == "approve").to_numpy()
    return ~last.model_decides(outputs).to_numpy()


def _precedence_goals(step: FindDecidingRule, outputs: Outputs, rows: Array) -> Iterator[Goals]:
    """Each rule as the one that decides, beside each decision that each group gives."""
    deciding = outputs[DECIDING_RULE].to_numpy().take(rows)
    for group in step.groups:
        number = outputs[group.output].to_numpy().take(rows)
        severity = np.array([0, *(DECISIONS.index(own) + 1 for own in group.decisions), 0]).take(number)
        yield Goals(rows=rows, goal=deciding * (len(DECISIONS) + 1) + severity)


def _referral_goals(step: UnlessIncomplete, trial: Trial, is_shown: Array) -> Iterator[Goals]:
    """Each required input and each of its blanks, on rows where the referral changes the answer."""
    missing_input = trial.outputs[MISSING_INPUT].to_numpy()
    for name, usual in step.step.compute(trial.outputs).items():
        rows = np.flatnonzero(usual.ne_missing(trial.outputs[name]).to_numpy() & is_shown)
        yield Goals(rows=rows, distance=missing_input[rows])
        if name.endswith(REASONS[0]):
            for number, required in enumerate(step.required, 1):
                own = rows[missing_input[rows] == number]
                yield Goals(rows=own, goal=trial.choices[required][own])


def _reason_goals(step: GiveReasons, trial: Trial, complete: Array) -> Iterator[Goals]:
    families: Iterable[Goals] = ()
    if isinstance(step, RankReasons):
        families = _ranking_goals(step, trial, complete)
    if isinstance(step, ReasonsByRule):
        families = _rule_goals(step, trial, complete)
    if not step.can_repeat:
        yield from families
        return
    # A wording that is dropped hides a slip, so each goal is needed for each way in which the ranks share words.
    pairs = list(combinations(step.ranked(trial.outputs), 2))
    pattern = np.packbits([(first == second).fill_null(False) for first, second in pairs], axis=0)[0]
    for goals in families:
        yield replace(goals, goal=np.asarray(goals.goal, np.int64) * 256 + pattern[goals.rows])


def _beside(limit: int, numbers: Array, rows: Array) -> Goals:
    """The nearest number under the limit, and the nearest that is not."""
    own = numbers.take(rows)
    return Goals(rows=rows, goal=own < limit, distance=np.abs(own - limit))


def _ranking_goals(step: RankReasons, trial: Trial, complete: Array) -> Iterator[Goals]:
    score = trial.outputs["score"].to_numpy()
    yield _beside(step.adverse_below, score, complete)
    rows = complete[score.take(complete) < step.adverse_below]
    keys = np.pad(step.keys(trial.outputs, rows), [(0, 0), (0, _RANKS + 1)])  # [row, reason]
    reason_at = np.argsort(-keys, axis=1)[:, : _RANKS + 1]  # [row, rank]
    key_at = np.take_along_axis(keys, reason_at, axis=1)
    reason_count = np.count_nonzero(key_at[:, :_RANKS], axis=1)
    yield Goals(rows=rows, goal=reason_count)

    # Each reason that is given, as a row and a rank.
    row, rank = np.nonzero(key_at[:, :_RANKS])
    given = rows[row]
    reason = reason_at[row, rank]
    key = key_at[row, rank]
    yield Goals(rows=given, goal=key % step.key_per_point * _RANKS + rank)
    yield Goals(rows=given, goal=reason * _RANKS + reason_count[row] - 1)
    yield Goals(rows=given, goal=reason, distance=key // step.key_per_point)

    is_chased = key_at[row, rank + 1] > 0
    lead = (key - key_at[row, rank + 1])[is_chased]
    yield Goals(rows=given[is_chased], goal=reason[is_chased], distance=lead)
    yield Goals(rows=given[is_chased], goal=reason_at[row, rank + 1][is_chased], distance=lead)
    yield Goals(rows=given[is_chased], goal=rank[is_chased], distance=key[is_chased])

    has_room = reason_count < _RANKS
    for position, shortfall in enumerate(step.shortfalls):
        # A reason that is only just none would show here, where a rank is free.
        unsaid = rows[has_room & (keys[:, position] == 0)]
        yield Goals(rows=unsaid, distance=-shortfall.missed(trial.outputs, unsaid))
        yield from _wording_goals(shortfall.reason, trial, given[reason == position])


def _rule_goals(step: ReasonsByRule, trial: Trial, complete: Array) -> Iterator[Goals]:
    rule = trial.outputs[step.id_output].to_numpy().take(complete) - 1
    yield Goals(rows=complete, goal=rule)
    texts = pl.Enum(dict.fromkeys(text for reason in step.reasons for text in reason.texts).keys())
    for name in step.output_types:
        text = trial.outputs[name].gather(complete).cast(texts).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        yield Goals(rows=complete, goal=rule * (len(texts.categories) + 1) + text + 1)
    for reason in step.reasons:
        if reason.is_fixed:
            continue
        gives_it = np.array([reason in own for own in step.by_rule])
        yield from _wording_goals(reason, trial, complete[gives_it.take(rule)])


def _wording_goals(reason: Reason, trial: Trial, rows: Array) -> Iterator[Goals]:
    """Each value at which the wording may change, on the rows that are given the reason."""
    for name in dict.fromkeys(own.column for variant in reason.variants for own in variant.conditions):
        if name in trial.choices:
            choice = trial.choices[name].take(rows)
            is_boundary = np.isin(choice, trial.wording_values.get(name, ()))
            yield Goals(rows=rows[is_boundary], goal=choice[is_boundary])
