"""Problems that lead the plain dynamics astray. A narrower problem gives each a value to reach."""

import numpy as np
import pytest

from pmle import Finite, Interval, ground_state
from pmle.estimation import Objective, Windows, maximize
from search.oracle import feasible, goe, symmetric, values_of

N = 300
NOISE = goe(N)
SIGNS = np.random.default_rng(1).choice([-1.0, 1.0], N)
CLOSE = 0.005  # as in test_quality


@pytest.mark.parametrize("windows", [None, Windows(norm=(0.3, 0.32), mean=(0.3, 0.32))])
@pytest.mark.parametrize(("near", "far"), [([0, 1], [10, 100]), ([-1, 0, 1], [-30, 30])])
def test_values_too_large_to_use_do_no_harm(near, far, windows):
    wide, narrow = (
        ground_state(NOISE, Finite(values), quartic=2 / N, windows=windows)
        for values in (near + far, near)
    )
    assert wide.value > narrow.value - CLOSE * abs(narrow.value)


@pytest.mark.parametrize("space", [Finite([0, 1, 1000]), Interval(0, 1000)], ids=str)
def test_one_huge_entry_escapes_the_quartic_term(space):
    field = np.where(np.arange(N) == 17, 0.2, 0)
    assert ground_state(NOISE, space, quartic=2 / N, field=field).value >= 200


@pytest.mark.parametrize("mean", [1, 1e3])
@pytest.mark.parametrize("space", [Finite([-1, 0, 1]), Interval(-5, 5)], ids=str)
def test_a_large_mean_only_presses_on_its_window(space, mean):
    ranges = {"norm": (0.49, 0.52), "overlap": (0.34, 0.4), "truth": SIGNS}
    plain = ground_state(NOISE, space, windows=Windows(mean=(-0.06, -0.06), **ranges))
    windows = Windows(mean=(-0.06, -0.03), **ranges)
    x = ground_state(NOISE, space, ridge=mean * N, windows=windows).x
    assert x.mean() == pytest.approx(-0.06, abs=1e-6)
    assert values_of(Objective(NOISE), x)[0] > (1 - CLOSE) * plain.value


@pytest.mark.parametrize("seed", range(3))
def test_an_interval_under_windows_beats_a_grid_on_it(seed):
    couplings, field = goe(200, seed), np.random.default_rng(seed).normal(0, 0.3, 200)
    windows = Windows(norm=(0.25, 0.31), mean=(0.29, 0.35), overlap=(0.11, 0.17), truth=SIGNS[:200])
    found, grid = (
        ground_state(couplings, space, quartic=0.3 / 200, field=field, windows=windows)
        for space in (Interval(0, 10), Finite(np.arange(6) / 2))
    )
    assert feasible(found.x, windows=windows).all()
    assert found.value > grid.value


@pytest.mark.parametrize("space", [Finite([-1, 1]), Interval(-1, 1)], ids=str)
def test_a_window_may_be_open_on_one_side(space):
    open_ended, closed = (
        ground_state(NOISE, space, windows=Windows(mean=(0.5, high))) for high in (np.inf, 1)
    )
    assert open_ended.x.mean() >= 0.5 - 1e-12
    assert open_ended.value == pytest.approx(closed.value, rel=CLOSE)


@pytest.mark.parametrize(
    ("space", "constraint"),
    [(Finite([-1, 1]), {"windows": Windows(mean=(0, 0))}), (Finite([0, 1]), {"size": 20})],
)
def test_the_bisection_of_a_graph_is_proven(space, constraint):
    # With the sum fixed, a constant in the matrix changes nothing but the value.
    graph = symmetric(np.random.default_rng(0).random((40, 40)) < 0.5).astype(float)
    plain, lowered = (
        ground_state(graph - shift, space, time_limit=30, method="exact", **constraint)
        for shift in (0, 1)
    )
    assert plain.status == lowered.status == "optimal"
    assert plain.value == values_of(Objective(graph), lowered.x)[0]


@pytest.mark.parametrize("effort", [0.01, 1])
def test_a_weak_sparse_signal_does_not_leave_zero(effort):
    n, snr = 1500, 62
    signal = np.pad(SIGNS[:15], (0, n - 15))
    couplings = snr * (goe(n) + snr * np.outer(signal, signal) / n)
    found = ground_state(couplings, Finite([-1, 0, 1]), effort, quartic=snr**2 / (2 * n))
    assert found.value > np.abs(np.triu(couplings, 1)).max()


@pytest.mark.parametrize("seed", range(4))
def test_an_offset_is_as_good_as_centring(seed):
    n, rng = 1100, np.random.default_rng(seed)
    groups = np.where(rng.random(n) < 0.8, 1.0, -1.0)
    matrix = goe(n, seed) + 1.6 / n * np.outer(groups, groups)
    mean = matrix[np.triu_indices(n, 1)].mean()
    given, centred = (
        maximize(Objective(values, offset=offset, pair_square=1.7 / n**3))
        for values, offset in ((matrix, mean), (matrix - mean, 0))
    )
    assert given.value == pytest.approx(centred.value, rel=2e-4)
