"""Binned training rows, for tests that call a learner directly."""

from support import tiny_config

from riskrules.config import load_config
from riskrules.pipeline.fitting import training_of
from riskrules.pipeline.opening import opened


def training_rows(frame, **settings):
    """All rows of the frame as a `Training`, and the config. The settings are those of `tiny_config`."""
    with opened(load_config(tiny_config(frame, **settings)), frame) as loans:
        _, training = training_of(loans)
        return training, loans.config
