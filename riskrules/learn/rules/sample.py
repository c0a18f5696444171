"""The rows that a search for rules reads: a sample in an order of its own, with weights that count as evidence."""

from dataclasses import dataclass, replace

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.training import Training

SEARCH_ROWS = 100_000


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """What happened to the loans of a sample."""

    y: Array  # [row]
    weight: Array  # [row]: scaled so that a chi-square means what it does for independent rows without weights
    place: Array  # [row]: in [0, 1); a fold is an interval of it
    rows_per_customer: float

    @property
    def rate(self) -> float:
        return float(np.sum(self.weight * self.y) / np.sum(self.weight))

    @property
    def has_both(self) -> bool:
        """Whether there are good loans and bad ones."""
        return len(np.unique(self.y[self.weight > 0])) == 2


def sorted_sample(training: Training) -> BinnedRows:
    """About SEARCH_ROWS rows, in a random order that depends on their content alone. So do float sums over them."""
    block = training.sample(SEARCH_ROWS).block
    if block.weight is not None:
        # Rounded, since another scale of the weights changes their last digits.
        block = replace(block, weight=block.weight.astype(np.float32).astype(float))
    keys = [block.draw]
    if block.customer is not None:
        # A customer's rows share their draw.
        content = replace(block, customer=None).keys
        keys = [block.month, block.policy_decision, block.weight, content, block.draw]
    order = np.lexsort([key for key in keys if key is not None])
    return block.take(order[block.weights[order] > 0])


def outcomes_of(block: BinnedRows, is_counted: Array | None = None) -> Outcomes:
    """The outcomes of a sorted sample. Rows outside the mask `is_counted` get no weight."""
    assert block.place is not None
    weight = block.weights if is_counted is None else block.weights * is_counted
    customer = np.arange(len(weight)) if block.customer is None else np.unique(block.customer, return_inverse=True)[1]
    return Outcomes(
        y=block.y,
        weight=weight * _evidence_per_weight(block.y, weight, customer),
        place=block.place,
        rows_per_customer=len(weight) / (customer.max(initial=0) + 1),
    )


def _evidence_per_weight(y: Array, weight: Array, customer: Array) -> float:
    """The binomial variance of the defaults ÷ their variance under these weights and customers."""
    bad = np.sum(weight * y)
    good = np.sum(weight * (1 - y))
    if not (bad and good):
        return 1.0
    residuals = weight * (y - bad / (bad + good))
    # A customer's rows may cancel each other, but are never more evidence than independent ones.
    variance = max(np.sum(np.bincount(customer, residuals) ** 2), np.sum(residuals**2))
    return float(bad * good / (bad + good) / variance)
