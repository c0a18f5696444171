"""The training rows' folds and samples."""

import numpy as np
import polars as pl
import pytest
from support import loans

from riskrules.config import load_config
from riskrules.core.blocks import LocalBlocks
from riskrules.core.samples import TRAIN, Batch, Roles
from riskrules.learn.training import folds_of, leaf_minimum, prepare_training
from riskrules.model.schema import Column
from riskrules.model.spec import Target

ROWS = 2000


def training_of(names):
    frame = loans(ROWS)
    roles = Roles(y=frame["y"].cast(pl.Float64).to_numpy(), row_status=np.full(ROWS, TRAIN), draw=np.zeros(ROWS))
    features = [Column(name=name, kind="number", storage="float") for name in names]
    config = load_config({"target": {"column": "y"}}).config
    return prepare_training(LocalBlocks.of(Batch(frame, roles)), features, Target(column="y"), config)


def test_folds_part_the_rows_and_share_the_defaults_evenly():
    block = training_of(["debt", "late"]).with_fold_positions().block
    held = [fold.rows(block, held=True) for fold in folds_of(5)]
    assert sorted(np.concatenate(held)) == list(range(ROWS))
    assert np.ptp([block.y[rows].sum() for rows in held]) <= 1
    assert folds_of(5)[0].rows(block).tolist() == sorted(np.concatenate(held[1:]))


@pytest.mark.parametrize(
    ("setting", "rows", "fewest"), [(None, 200, 10), (None, 1000, 30), (None, 10_000, 100), (0.07, 100, 7), (5, 100, 5)]
)
def test_the_leaf_minimum(setting, rows, fewest):
    assert leaf_minimum(setting, rows) == fewest


def test_dropping_a_column_gives_the_folds_of_a_table_without_it():
    narrowed = training_of(["debt", "months", "late"]).with_columns([0, 2])
    without = training_of(["debt", "late"])
    assert narrowed.with_fold_positions().block.place.tolist() == without.with_fold_positions().block.place.tolist()
