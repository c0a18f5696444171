import pytest

from riskrules.core import parallel


@pytest.fixture(autouse=True, params=["1", "3"])
def threads(request, monkeypatch):
    monkeypatch.setenv("RISKRULES_THREADS", request.param)


def test_results_keep_their_order_and_work_may_nest():
    sums = parallel.each(lambda size: sum(parallel.each(abs, range(size))), range(30))
    assert sums == [sum(range(size)) for size in range(30)]


def test_the_earliest_error_is_raised():
    with pytest.raises(ValueError, match="'first'"):
        parallel.each(int, ["1", "2", "first", "second", "third"])


@pytest.mark.parametrize("size", [0, 2, 100])
def test_ranges_cover_every_position_once(size):
    ranges = parallel.in_ranges(range, size=size, cost=1e9)
    assert [position for part in ranges for position in part] == list(range(size))
