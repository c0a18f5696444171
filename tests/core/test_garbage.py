"""The collector's setting is the caller's."""

import gc

import pytest

from riskrules.core.garbage import collecting_seldom


def test_the_threshold_comes_back_even_after_an_error():
    before = gc.get_threshold()
    gc.set_threshold(700)
    try:
        with pytest.raises(KeyError), collecting_seldom(), collecting_seldom():
            assert gc.get_threshold()[0] > 700
            raise KeyError
        assert gc.get_threshold() == (700, *before[1:])
    finally:
        gc.set_threshold(*before)
