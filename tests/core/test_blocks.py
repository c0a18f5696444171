from dataclasses import dataclass

import numpy as np

from riskrules.core.blocks import LocalBlocks, add
from riskrules.core.samples import RowArrays


@dataclass(frozen=True)
class Rows(RowArrays):
    keys: np.ndarray


def test_a_scan_merges_the_blocks_in_order():
    blocks = LocalBlocks.of([1, 2], [3], [4, 5]).map(lambda block: [10 * value for value in block])
    assert blocks.reduce(sum, add) == 150
    assert blocks.reduce(list, add) == [10, 20, 30, 40, 50]


def test_a_step_runs_in_every_scan_unless_its_blocks_are_kept():
    calls = []
    blocks = LocalBlocks.of("a", "b").map(calls.append)
    assert calls == []
    blocks.reduce(str, add)
    kept = blocks.kept()
    kept.reduce(str, add)
    kept.reduce(str, add)
    assert calls == ["a", "b", "a", "b"]


def test_every_scan_numbers_blocks_by_their_first_row():
    numbered = LocalBlocks.of("ab", "", "cde", "f").numbered()
    for _ in range(2):
        assert numbered.reduce(lambda pair: [pair], add) == [(0, "ab"), (2, ""), (2, "cde"), (5, "f")]


def test_joined_and_regrouped_blocks_are_one():
    blocks = LocalBlocks.of(Rows(np.array([7, 8])), Rows(np.array([7])))
    assert blocks.joined().whole().keys.tolist() == [7, 8, 7]
    assert blocks.regrouped().whole().keys.tolist() == [7, 8, 7]


def test_results_add_part_by_part_and_stay_unchanged_themselves():
    first = {"both": (1, ["a"], {"x": 1}), "first": 5}
    second = {"both": (2, ["b"], {"x": 1, "y": 2}), "second": 6}
    assert add(first, second) == {"both": (3, ["a", "b"], {"x": 2, "y": 2}), "first": 5, "second": 6}
    assert first == {"both": (1, ["a"], {"x": 1}), "first": 5}
