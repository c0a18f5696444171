"""The cuts that the analyst names, which must be among a column's edges."""

from riskrules.config import Config
from riskrules.learn.scorecard.by_hand import hand_cuts
from riskrules.model.schema import Column


def cuts_in_config(column: Column, config: Config) -> list[float]:
    """Of a number column: those of forced splits, and of the card's bins."""
    name = column.name
    forced = [override.at for override in config.overrides if override.split == name and override.at is not None]
    return [*forced, *hand_cuts(name, config.scorecard.bins.get(name, ()))]
