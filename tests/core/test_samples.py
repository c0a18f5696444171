import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata

from riskrules.core import samples
from riskrules.core.hashing import uniform
from riskrules.core.samples import OOT, TEST, TRAIN, Batch, Roles, Stratifier


def keys_and_strata(rows=1000):
    rng = np.random.default_rng(0)
    return rng.integers(0, 2**64, rows, dtype=np.uint64), rng.choice(3, rows, p=[0.9, 0.08, 0.02])


def stratifier_in_blocks(keys, strata, blocks):
    parts = [Stratifier.of(keys[rows], strata[rows]) for rows in np.array_split(np.arange(len(keys)), blocks)]
    return sum(parts[1:], start=parts[0])


@pytest.mark.parametrize("blocks", [1, 40])
def test_a_place_is_the_middle_rank_within_the_stratum(blocks):
    keys, strata = keys_and_strata()
    keys[:50] = keys[50:100]
    places = stratifier_in_blocks(keys, strata, blocks).places(keys, strata)
    for stratum in range(3):
        own = strata == stratum
        assert places[own] == pytest.approx((rankdata(keys[own]) - 0.5) / own.sum())


def test_any_share_takes_that_share_of_every_stratum():
    keys, strata = keys_and_strata()
    places = Stratifier.of(keys, strata).places(keys, strata)
    for share in (0.1, 0.3, 0.75):
        taken = np.bincount(strata[places < share], minlength=3)
        assert np.abs(taken - share * np.bincount(strata)).max() <= 0.5


@pytest.mark.parametrize("blocks", [1, 40])
def test_a_stratum_too_large_to_list_is_placed_by_its_keys(monkeypatch, blocks):
    monkeypatch.setattr(samples, "MAX_LISTED_KEYS", 200)
    keys, strata = keys_and_strata()
    places = stratifier_in_blocks(keys, strata, blocks).places(keys, strata)
    assert (places == uniform(keys)).tolist() == (strata == 0).tolist()


def test_a_customer_has_one_place_in_the_highest_stratum_of_their_rows():
    customers = np.array([10, 10, 20, 30, 30, 40], np.uint64)
    strata = np.array([0, 1, 0, 0, 0, 1])
    places = Stratifier.of(customers, strata).places(customers, strata=None)
    assert places == pytest.approx([1 / 4, 1 / 4, 1 / 6, 4 / 6, 4 / 6, 3 / 4])


def test_a_batch_keeps_its_rows_and_roles_together():
    numbers = np.arange(5.0)
    roles = Roles(y=numbers, row_status=np.array([TEST, TRAIN, OOT, TRAIN, TEST]), draw=numbers, weight=2 * numbers)
    batch = Batch(pl.DataFrame({"x": numbers}), roles)
    joined = Batch.join([batch.only(TRAIN), batch.only(TEST, OOT)])
    assert joined.frame["x"].to_list() == joined.roles.y.tolist() == [1, 3, 0, 2, 4]
    assert joined.roles.weights.tolist() == [2, 6, 0, 4, 8]
    assert joined.roles.exposure is None
