"""The PDs at which the decisions change, from the settings and the training volumes."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import Decision, DecisionsSettings, ProfitSettings
from riskrules.core.blocks import add
from riskrules.core.errors import SettingError
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.required import has_blank, positions_with_blanks
from riskrules.learn.training import Training
from riskrules.model.decisions import DECISIONS
from riskrules.model.rating import PdShift

# Gives a value for each row of a block.
RowValues = Callable[[BinnedRows], Array]
# A rate that misses its target by less is rounding noise.
_TOLERANCE = 1e-12
_SHAPES_A_RULE = 0.1  # the share of incomplete rows among its training rows
_CLEAR_ERRORS = 2  # standard errors
_PRIOR_ROWS = 10  # at the rule's PD, so that a few complete rows cannot overturn it


@dataclass(frozen=True, kw_only=True)
class PdLimits:
    refer_above: float  # never higher than decline_above
    decline_above: float  # inf where nobody is declined

    def decision(self, pd: float) -> Decision:
        if pd > self.decline_above:
            return "decline"
        if pd > self.refer_above:
            return "refer"
        return "approve"


@dataclass(frozen=True, kw_only=True)
class Volumes:
    """The training weight, apart by whether a row has all required inputs."""

    complete: Array  # by rule or score
    incomplete: Array
    complete_defaults: Array
    defaults: Array  # of all rows
    open: Array  # the complete rows that no earlier step of a strategy stops; a target can only count on these
    open_defaults: Array
    effective_rows: float  # of all training rows

    @property
    def total(self) -> float:
        return float(self.complete.sum() + self.incomplete.sum())

    def deciding_pds(self, pds: Array, shift: PdShift) -> Array:
        """A rule decides only complete applications. Where others shaped its PD, the rate of those counts instead."""
        is_shaped = self.incomplete > _SHAPES_A_RULE * (self.complete + self.incomplete)
        own_rates = (self.complete_defaults + _PRIOR_ROWS * shift.undone(pds)) / (self.complete + _PRIOR_ROWS)
        return np.where(is_shaped, shift.applied(own_rates), pds)

    def shares(self, decisions: Sequence[Decision]) -> dict[str, float]:
        """Of each decision, given that of each rule or score."""
        volumes = {name: self.complete[np.equal(decisions, name)].sum() for name in DECISIONS}
        volumes["refer"] += self.incomplete.sum()
        return {name: round(float(volume / self.total), 9) for name, volume in volumes.items()}


def count_volumes(
    training: Training, required: Collection[str], *, group_of: RowValues, groups: int, is_stopped: RowValues | None
) -> Volumes:
    """`group_of` gives each row's rule or score, as a position."""
    positions = positions_with_blanks(training.bins, required)

    def count(block: BinnedRows) -> Array:
        kind = block.y.astype(np.uint8) + 2 * has_blank(block, positions).view(np.uint8)
        if is_stopped:
            kind += 4 * is_stopped(block).view(np.uint8)
        return np.bincount(8 * group_of(block) + kind, block.weight, minlength=8 * groups)

    passed, stopped = training.blocks.reduce(count, add).reshape(groups, 2, 4).transpose(1, 2, 0)
    good, bad, incomplete_good, incomplete_bad = passed + stopped
    return Volumes(
        complete=good + bad,
        incomplete=incomplete_good + incomplete_bad,
        complete_defaults=bad,
        defaults=bad + incomplete_bad,
        open=passed[:2].sum(axis=0),
        open_defaults=passed[1],
        effective_rows=training.rows * training.effective_share,
    )


def pd_limits(pds: Array, *, scores: Array, volumes: Volumes, settings: DecisionsSettings, shift: PdShift) -> PdLimits:
    """The limits that the settings ask for, given the PD, the score and the training volume of each rule or score."""
    if not volumes.complete.any():
        raise SettingError("features.columns", "every training row lacks a required input. Require fewer.")
    is_filled = volumes.open > 0
    if not is_filled.any():
        raise SettingError("strategy", "its rules stop every training row, so none is left for the model. Loosen them.")
    # Equal PDs must get equal decisions, so they are pooled. The lowest comes first.
    levels, level_of = np.unique(pds[is_filled], return_inverse=True)
    level_volumes = np.bincount(level_of, weights=volumes.open[is_filled]) / volumes.total
    refer_above = math.inf if settings.refer_above is None else settings.refer_above
    if settings.refer_below_score is not None:
        refer_above = pds[scores >= settings.refer_below_score].max(initial=-math.inf)
    if settings.target_approval_rate is not None:
        decline_above = _limit_for_approval_rate(levels, level_volumes, settings.target_approval_rate, refer_above)
    elif settings.target_bad_rate is not None:
        defaults = np.bincount(level_of, weights=volumes.open_defaults[is_filled]) / volumes.total
        # The target is meant for the shifted PDs, but these rows default as the fitted ones say.
        to_fitted = np.cumsum(shift.undone(levels) * level_volumes) / np.cumsum(levels * level_volumes)
        # The PDs were fitted on all rows, and the earlier steps of a strategy may leave those that they understate.
        is_refuted = (volumes.open != volumes.complete).any() & _clearly_exceeds(
            defaults,
            level_volumes,
            targets=(settings.target_bad_rate * to_fitted).clip(max=1),
            rows=volumes.effective_rows,
        )
        decline_above = _limit_for_bad_rate(levels, level_volumes, settings.target_bad_rate, is_refuted=is_refuted)
    elif settings.profit:
        decline_above = _break_even_pd(settings.profit, lowest_pd=levels[0])
    elif settings.decline_above is not None:
        decline_above = settings.decline_above
    elif settings.decline_below_score is not None:
        decline_above = pds[scores >= settings.decline_below_score].max(initial=-math.inf)
    else:
        decline_above = math.inf
    return PdLimits(refer_above=min(refer_above, decline_above), decline_above=decline_above)


def _limit_for_approval_rate(pds: Array, volumes: Array, target: float, refer_above: float) -> float:
    """The lowest PD up to which at least the target share lies, or all complete rows if they are too few."""
    approval_rates = np.cumsum(volumes)
    first_enough = np.argmax(approval_rates >= min(target, approval_rates[-1]) - _TOLERANCE)
    limit = float(pds[first_enough])
    if refer_above < limit:
        raise SettingError(
            "decisions.target_approval_rate",
            f"cannot be reached: it needs PDs up to {limit:.2%} approved, but some of those are to be referred. "
            "Change the target, or refer fewer.",
        )
    return limit


def _clearly_exceeds(defaults: Array, volumes: Array, *, targets: Array, rows: float) -> Array:
    """For each PD, whether the rows up to it default more than its target, beyond chance. The arrays are shares."""
    approved = np.cumsum(volumes)
    standard_error = np.sqrt(targets * (1 - targets) / (approved * rows))
    return np.asarray(np.cumsum(defaults) / approved > targets + _CLEAR_ERRORS * standard_error)


def _limit_for_bad_rate(pds: Array, volumes: Array, target: float, *, is_refuted: Array) -> float:
    """The highest PD up to which the mean PD stays within the target."""
    mean_pds = np.cumsum(pds * volumes) / np.cumsum(volumes)
    is_within = mean_pds <= target + _TOLERANCE
    if not is_within.any():
        raise SettingError(
            "decisions.target_bad_rate",
            f"{target:.2%} cannot be reached: the lowest PD is {pds[0]:.2%}. Raise the target.",
        )
    within = pds[is_within & ~is_refuted]
    if not len(within):
        raise SettingError(
            "decisions.target_bad_rate",
            f"{target:.2%} cannot be reached: at any cut-off, more of the training rows that pass the strategy's "
            "rules default. Raise the target, or change the rules.",
        )
    return float(within[-1])


def _break_even_pd(profit: ProfitSettings, lowest_pd: float) -> float:
    break_even = profit.margin / (profit.margin + profit.loss_given_default)
    if lowest_pd > break_even:
        raise SettingError(
            "decisions.profit",
            f"no profit can be reached: loans break even at a PD of {break_even:.2%}, and the lowest PD is "
            f"{lowest_pd:.2%}. Check the margin and the loss given default.",
        )
    return break_even
