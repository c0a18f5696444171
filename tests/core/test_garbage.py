"""The collector's setting is the caller's."""

import gc

import pytest
from support import loans

import riskrules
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


@pytest.mark.parametrize("model", ["tree", "scorecard", "flags"])
def test_scoring_leaves_no_cycles(model):
    """Commands collect seldom, so a cycle that holds one batch would soon hold them all."""
    frame = loans(1500)
    fitted = riskrules.fit(frame, {"target": {"column": "y"}, "decisions": {"decline_above": 0.2}}, model=model)
    fitted.score(frame)
    gc.collect()
    with collecting_seldom():
        fitted.score(frame)
        assert gc.collect() == 0
