"""Which inputs an application must have, or else be referred."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from riskrules.config.schema import ColumnSettings
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import BLANK_CODE, Bins
from riskrules.learn.reasons import Wordings
from riskrules.learn.tree.criteria import ROWS
from riskrules.model.base import BaseModel

Model = TypeVar("Model", bound=BaseModel)

_REQUIRED_UNDER = 0.01  # the share of blanks among the training rows


def with_required_columns(model: Model, wordings: Wordings) -> Model:
    """The model reads each input that the config requires, even one that earned no place in it."""
    bins = wordings.bins
    unused = [name for name in wordings.config.features.required_columns if name not in model.column]
    return replace(model, columns=(*model.columns, *(bins.column[name] for name in unused)))


def required_inputs(model: BaseModel, wordings: Wordings, histograms: Array) -> dict[str, str]:
    """Training has too little to say about a blank that it hardly saw. Each input comes with its reason."""
    settings = wordings.config.features.columns
    required = {}
    for column in model.features:
        if column.name not in wordings.bins.position:
            continue  # a policy rule says itself what a blank means
        rows = histograms[wordings.bins.position[column.name], :, ROWS]
        is_required = settings.get(column.name, ColumnSettings()).required
        sources = model.derivations.sources(column.name)
        if is_required is None and any(settings[name].required is False for name in sources if name in settings):
            continue  # a blank there is allowed, and so is the blank that follows from it
        if is_required is None:
            is_required = rows[BLANK_CODE] < _REQUIRED_UNDER * rows.sum()
        if is_required:
            required[column.name] = wordings.missing(column)
    return required


def positions_with_blanks(bins: Bins, names: Iterable[str]) -> list[int]:
    """Of those among these columns that hold a blank. Most required ones hold none, and need no scan."""
    return [bins.position[name] for name in names if not bins.column[name].never_blank]


def has_blank(block: BinnedRows, positions: Sequence[int]) -> Array:
    """A mask of the rows that are blank in any of these columns."""
    is_blank = np.zeros(len(block.y), bool)
    for position in positions:
        is_blank |= block.codes[:, position] == BLANK_CODE
    return is_blank
