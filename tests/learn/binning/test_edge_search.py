import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from riskrules.learn.binning.edge_search import fill_codes
from riskrules.learn.binning.kernels import read_only

FINITE = st.floats(allow_nan=False, allow_infinity=False)
# So close that float32, whose bits name the cells, cannot tell them apart.
CROWDED = st.integers(0, 300).map(lambda step: 1e9 + step / 8)


@given(edges=st.lists(FINITE | CROWDED, max_size=300), others=st.lists(st.floats()), repeats=st.sampled_from([1, 90]))
@example(edges=[-0.0], others=[0.0], repeats=1)
@example(edges=[0.0, -1e300, 1e300, 5e-324], others=[-0.0, np.inf, -np.inf, np.nan], repeats=90)
def test_any_numbers_get_the_codes_of_a_plain_search(edges, others, repeats):
    edges = np.unique(np.array(edges, float))
    with np.errstate(over="ignore"):
        neighbours = [np.nextafter(edges, -np.inf), edges[::2], np.nextafter(edges[::3], np.inf)]
    values = np.tile(np.concatenate([*neighbours, others]), repeats)
    codes = np.empty(len(values), np.uint32)

    lowest, highest, only_counts, on_edge = fill_codes(read_only(values), edges=edges, special=np.empty(0), codes=codes)

    assert codes.tolist() == np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values)).tolist()
    assert on_edge.tolist() == np.isin(edges, values).tolist()
    finite = values[np.isfinite(values)]
    assert (lowest, highest) == (finite.min(initial=np.inf), finite.max(initial=-np.inf))
    assert only_counts == all(value >= 0 and value.is_integer() for value in values[~np.isnan(values)].tolist())


def test_a_late_fraction_shows_that_a_column_holds_no_counts():
    values = np.append(np.arange(2000.0) % 7, [-9, np.nan])
    settings = {"edges": np.array([2.0]), "special": np.array([-9.0]), "codes": np.empty(len(values), np.uint8)}
    assert fill_codes(read_only(values), **settings)[:3] == (0, 6, True)
    values[1990] = 0.5
    assert fill_codes(read_only(values), **settings)[:3] == (0, 6, False)
