import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riskrules.core.hashing import is_under, mix, uniform


def test_the_first_key_is_that_of_splitmix64_from_the_seed_0():
    assert mix(np.zeros(40_000, np.uint64)).tolist() == [0xE220A8397B1DCDAF] * 40_000


@given(st.lists(st.integers(0, 2**64 - 1), min_size=1), st.floats(0, 2))
def test_keys_under_a_share_are_those_whose_numbers_are(listed, share):
    keys = np.array(listed, np.uint64)
    for limit in (share, float(uniform(keys)[0])):
        assert is_under(keys, limit).tolist() == (uniform(keys) < limit).tolist()
