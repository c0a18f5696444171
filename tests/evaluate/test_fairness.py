"""The adverse impact ratio against a published example."""

import numpy as np
import pytest

from riskrules.config.schema import Thresholds
from riskrules.core.samples import Roles
from riskrules.evaluate.cube import Cube
from riskrules.evaluate.fairness import Impact


def counts(sizes):
    group = np.repeat([0, 1], sizes)
    nothing = np.zeros(len(group))
    return Cube.of({"group": group}, Roles(y=nothing, row_status=nothing, draw=nothing)).by("group", size=2)


def test_solasais_impact_ratio():
    impact = Impact.of(counts([340, 3623]), counts([141, 1854]), Thresholds())
    assert (impact.ratio[0], impact.p[0]) == pytest.approx((0.810399, 0.000654), abs=1e-6)
