from collections import Counter

import numpy as np
import polars as pl
import pytest

from riskrules.core.samples import TEST, TRAIN, Batch, Roles
from riskrules.learn.binning.column_statistics import column_statistics
from riskrules.model.schema import Column

FEATURES = [
    Column(name="a", kind="number", storage="float"),
    Column(name="b", kind="number", storage="float"),
    Column(name="job", kind="category", storage="text"),
]


def table(distinct_values, rows=3000):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "a": rng.integers(0, distinct_values, rows).astype(float),
            "b": rng.integers(0, distinct_values, rows).astype(float),
            "job": rng.choice(["Office", "Sales"], rows),
            "y": rng.normal(size=rows),
            "status": rng.choice([TRAIN, TEST], rows),
        }
    )


def statistics_of(frame, sample_rows, features=FEATURES):
    roles = Roles(y=frame["y"].to_numpy(), row_status=frame["status"].to_numpy(), draw=np.zeros(len(frame), np.uint64))
    return column_statistics(Batch(frame, roles), features, sample_rows=sample_rows)


def sampled_rows(statistics):
    sample = statistics.numbers
    rows = zip(sample.values["a"], sample.values["b"], strict=True)
    return dict(zip(rows, sample.counts, strict=True))


def test_only_training_rows_are_counted():
    frame = table(distinct_values=20)
    training = frame.filter(status=TRAIN)
    statistics = statistics_of(frame, sample_rows=None)
    assert statistics.rows == len(training)
    assert statistics.spellings == {"job": Counter(training["job"])}
    assert sampled_rows(statistics) == Counter(training.select("a", "b").rows())
    assert (statistics.lowest_y, statistics.highest_y) == (training["y"].min(), training["y"].max())


@pytest.mark.parametrize("distinct_values", [12, 10_000])
def test_no_order_or_batch_size_changes_the_sample(distinct_values):
    frame = table(distinct_values)
    whole = statistics_of(frame, sample_rows=100)
    parts = [statistics_of(part, 100, FEATURES[::-1]) for part in frame.reverse().iter_slices(170)]
    in_parts = sum(parts[1:], start=parts[0])
    assert len(sampled_rows(whole)) == 100
    assert sampled_rows(in_parts) == sampled_rows(whole)
    assert sampled_rows(whole).items() <= Counter(frame.filter(status=TRAIN).select("a", "b").rows()).items()
    assert (in_parts.rows, in_parts.spellings) == (whole.rows, whole.spellings)
    assert (in_parts.lowest_y, in_parts.highest_y) == (whole.lowest_y, whole.highest_y)
