from typing import get_args

import pytest

from riskrules.config import Config
from riskrules.config.conflicts import ALGORITHMS, conflicts
from riskrules.config.model_settings import Algorithm


def test_every_algorithm_says_what_it_supports():
    choices = get_args(Algorithm)[0]
    assert set(ALGORITHMS) == set(get_args(choices))


@pytest.mark.parametrize(
    ("sections", "allowed"),
    [
        ({}, "cart guided id3 c45 oblique"),
        ({"target": {"column": "y", "kind": "class"}}, "cart id3 c45 oblique"),
        ({"target": {"column": "y", "kind": "amount"}}, "cart oblique"),
        ({"tree": {"criterion": "gini"}}, "cart guided oblique"),
        ({"engine": "spark"}, "cart id3"),
        ({"engine": "spark", "tree": {"max_bins": None}}, ""),
        ({"features": {"columns": {"x": {"monotone": "up"}}}}, "cart guided oblique"),
        ({"overrides": [{"node": "root", "split": "x"}]}, "cart guided oblique"),
    ],
)
def test_which_algorithms_a_setting_allows(sections, allowed):
    def is_allowed(algorithm):
        tree = sections.get("tree", {}) | {"algorithm": algorithm}
        config = Config.model_validate({"target": {"column": "y"}} | sections | {"tree": tree})
        return not list(conflicts(config))

    assert list(filter(is_allowed, ALGORITHMS)) == allowed.split()
