"""Inputs that say nearly the same, and so hide each other's importance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.types import Array
from riskrules.evaluate.fit_result import FitResult
from riskrules.model.schema import Column

CORRELATION_ROWS = 20_000

_FEWEST_SHARED_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Partner:
    column: str
    correlation: float


def closest_partners(fit: FitResult) -> dict[str, Partner]:
    """For each number or ordered category that the tree uses, the other that is most like it in rank."""
    columns = [column for column in fit.features.columns if column.is_number or column.is_ordered]
    names = [column.name for column in columns]
    used = [position for position, name in enumerate(names) if name in fit.tree.column]
    if len(names) < 2 or not used:
        return {}
    rows = fit.training_rows
    stride = len(rows) // CORRELATION_ROWS + 1
    ranks = [_ranks(column, rows.values[column.name][::stride]) for column in columns]
    correlations = _correlations(np.column_stack(ranks) * stride / len(rows), used)

    partners = {}
    for position, with_others in zip(used, correlations, strict=True):
        with_others[position] = 0
        closest = int(np.abs(with_others).argmax())
        if with_others[closest]:
            partners[names[position]] = Partner(column=names[closest], correlation=float(with_others[closest]))
    return partners


def _ranks(column: Column, values: Array) -> Array:
    """NaN for what has no place in the order: a blank, a special code or an unknown level."""
    has_no_place = np.isin(values, column.special) if column.is_number else values < 0
    return pl.Series(np.where(has_no_place, np.nan, values), nan_to_null=True).rank().to_numpy()


def _correlations(table: Array, chosen: list[int]) -> Array:
    """[chosen column, column], each over the rows in which both are filled; 0 where one of them does not vary."""
    filled = (~np.isnan(table)).astype(float)
    values = np.nan_to_num(table)
    own_filled = filled[:, chosen].T
    own_values = values[:, chosen].T

    n = own_filled @ filled
    own_sum = own_values @ filled
    other_sum = own_filled @ values
    own_spread = n * (own_values**2 @ filled) - own_sum**2
    other_spread = n * (own_filled @ values**2) - other_sum**2
    covariance = n * (own_values @ values) - own_sum * other_sum

    varies = (n >= _FEWEST_SHARED_ROWS) & (np.minimum(own_spread, other_spread) > 1e-9 * n**2)
    return np.where(varies, covariance, 0) / np.sqrt(np.where(varies, own_spread * other_spread, 1))


def correlated_pairs(fit: FitResult, partners: Mapping[str, Partner]) -> list[str]:
    """Those at or above the threshold, each with its correlation."""
    pairs = {
        tuple(sorted((name, partner.column))): partner.correlation
        for name, partner in partners.items()
        if abs(partner.correlation) >= fit.limits.correlation
    }
    return [f"{fit.titles[first]} ~ {fit.titles[second]} ({value:.2f})" for (first, second), value in pairs.items()]
