"""Large problems whose answer is known by construction, or from an equivalent problem."""

import numpy as np
import pytest
from scipy.optimize import Bounds, minimize

from pmle import Finite, Interval, ground_state
from pmle.estimation import Objective, SearchOptions, Windows, maximize
from search.oracle import feasible, goe, symmetric, values_of

N = 300
NOISE = goe(N)
SIGNS = np.random.default_rng(1).choice([-1.0, 1.0], N)
BINARY, TERNARY, BOX = Finite([0, 1]), Finite([-1, 0, 1]), Interval(-1, 1)
ALL_KINDS = [Finite([-1, 1]), BINARY, TERNARY, Finite(np.linspace(-1, 1, 33)), BOX]
# Two searches of one glassy problem of this size differ by up to about half of this.
CLOSE = 0.005


def test_the_sk_ground_state_is_near_its_known_mean():
    per_site = np.mean([ground_state(goe(N, seed)).value / N for seed in range(12)])
    # The tolerance is three standard errors of the mean over matrices.
    assert per_site == pytest.approx(0.76317 - 0.7 * N ** (-2 / 3), abs=0.008)


@pytest.mark.parametrize("space", ALL_KINDS, ids=str)
def test_the_default_effort_is_converged(space):
    found = ground_state(NOISE, space, quartic=1 / N)
    harder = ground_state(NOISE, space, effort=6, seed=1, quartic=1 / N)
    assert found.value > (1 - CLOSE) * harder.value
    recomputed = values_of(Objective(NOISE, quartic=1 / N), found.restart_states)
    assert found.restart_values == pytest.approx(recomputed, rel=1e-12)
    assert found.value == found.restart_values.max()


@pytest.mark.parametrize("space", ALL_KINDS, ids=str)
@pytest.mark.parametrize(("scale", "length"), [(1e-100, 1), (1e100, 1), (1, 1e-60), (1e-90, 1e70)])
def test_any_scale(space, scale, length):
    plain = ground_state(NOISE, space, 0.3, quartic=1 / N)
    wide = Interval(-length, length) if space == BOX else Finite(length * np.array(space.values))
    scaled = ground_state(scale * NOISE, wide, 0.3, quartic=scale / length**2 / N)
    assert scaled.value / scale / length**2 == pytest.approx(plain.value, rel=2 * CLOSE)


@pytest.mark.parametrize("outlier", [1e3, 1e12, 1e100])
def test_an_outlier_only_ties_its_two_sites(outlier):
    couplings = NOISE.copy()
    couplings[0, 1] = couplings[1, 0] = outlier
    x = ground_state(couplings).x
    merged = NOISE[1:, 1:].copy()
    merged[0] = merged[:, 0] = NOISE[0, 1:] + NOISE[1, 1:]
    assert x[0] == x[1]
    assert values_of(Objective(merged), x[1:])[0] > (1 - CLOSE) * ground_state(merged).value


@pytest.mark.parametrize("space", [BINARY, TERNARY, BOX], ids=str)
def test_a_huge_bond_is_used_even_where_each_end_alone_loses(space):
    couplings = NOISE.copy()
    couplings[0, 1] = couplings[1, 0] = 1e9
    found = ground_state(couplings, space, 0.05, quartic=4 / N, field=-3 * (space == BINARY))
    assert found.x[0] * found.x[1] == 1


def test_an_unused_outlier_leaves_no_round_off():
    couplings = NOISE.copy()
    couplings[0, 1:9] = couplings[1:9, 0] = -1e15
    found = ground_state(couplings, BINARY, starts=np.ones(N))
    assert found.restart_values == pytest.approx(
        values_of(Objective(couplings), found.restart_states), rel=1e-12
    )


@pytest.mark.parametrize("kind", ["cauchy", "rows"])
def test_uneven_sizes_are_converged(kind):
    random = np.random.default_rng(2)
    sizes = np.exp(2 * random.standard_normal(N))
    uneven = {"cauchy": random.standard_cauchy((N, N)), "rows": NOISE * np.outer(sizes, sizes)}
    couplings = symmetric(uneven[kind])
    found = ground_state(couplings)
    assert found.value > (1 - CLOSE) * ground_state(couplings, effort=6, seed=1).value
    assert (found.x * (couplings @ found.x) >= 0).all()


@pytest.mark.parametrize("mean", [1, 1e3, 1e8])
def test_a_large_mean_of_either_sign(mean):
    assert abs(ground_state(NOISE + mean).x.sum()) == N
    balanced = ground_state(NOISE, windows=Windows(mean=(0, 0)))
    x = ground_state(NOISE - mean).x
    assert x.sum() == 0
    assert values_of(Objective(NOISE), x)[0] > (1 - CLOSE) * balanced.value


def test_a_corner_that_no_dynamics_reaches():
    # The v^4 term is flat at v = 0, yet makes the constant vector the best.
    found = maximize(Objective(NOISE, pair_square=5 / N**3), options=SearchOptions(0.02))
    assert abs(found.x.sum()) == N


@pytest.mark.parametrize("values", [(0, 1), (-1, 0, 1)])
@pytest.mark.parametrize("sized", [False, True])
def test_a_sparse_signal_is_found(values, sized):
    signal = np.where(np.arange(N) < 30, SIGNS if -1 in values else 1, 0)
    couplings = NOISE + 40 * np.outer(signal, signal) / N
    options = {"size": 30} if sized else {"quartic": 20 / N}
    found = ground_state(couplings, Finite(values), **options)
    assert (
        found.value
        >= values_of(Objective(couplings, quartic=0 if sized else 20 / N), signal) - 1e-9
    )
    assert abs(found.x @ signal) >= 28


@pytest.mark.parametrize("size", [0, 1, 2, 3])
def test_a_tiny_support_matches_the_proof(size):
    proof = ground_state(NOISE, BINARY, 1e-3, size=size, method="exact")
    assert ground_state(NOISE, BINARY, size=size).value == pytest.approx(proof.value, abs=1e-12)


def test_a_state_that_a_negative_mean_makes_sparse():
    couplings = NOISE - 2 / np.sqrt(N)
    best = max(ground_state(couplings, BINARY, 0.1, size=k, method="exact").value for k in (2, 3))
    assert ground_state(couplings, BINARY).value >= best - 1e-12


@pytest.mark.parametrize("space", [Interval(-1, 1), Interval(-50, 50), Interval(0, 2)], ids=str)
def test_an_interval_ends_at_a_maximum_that_lbfgs_cannot_better(space):
    objective = Objective(NOISE + 2 * np.outer(SIGNS, SIGNS) / N, quartic=2 / N, ridge=-30)

    def cost(x):
        slope = np.triu(objective.matrix, 1) @ x + x @ np.triu(objective.matrix, 1)
        slope += objective.ridge * x.mean() - 2 * objective.quartic * (x @ x - x * x) * x
        return -values_of(objective, x)[0], -slope

    found = maximize(objective, space)
    for start in (found.x, space.project(SIGNS)):
        peer = minimize(cost, start, jac=True, bounds=Bounds(space.low, space.high), tol=1e-13)
        assert found.value >= -peer.fun - 1e-7


@pytest.mark.parametrize("space", [TERNARY, Finite(np.linspace(-1, 1, 11)), BOX], ids=str)
def test_windows_and_a_size_are_kept(space):
    windows = Windows(norm=(0.39, 0.4), overlap=(0.2, 0.21), mean=(-0.11, -0.1), truth=SIGNS)
    found = ground_state(NOISE, space, windows=windows)
    assert feasible(found.x, windows=windows).all()
    assert found.value > (1 - CLOSE) * ground_state(NOISE, TERNARY, windows=windows).value
    assert np.count_nonzero(ground_state(NOISE, space, 0.2, size=40).x) == 40


@pytest.mark.parametrize("size", [None, 2])
@pytest.mark.parametrize("low", [0, -0.1])
def test_a_window_pulls_an_interval_away_from_zero(size, low):
    windows = Windows(norm=(0.3, 0.3))
    found = ground_state(-np.ones((4, 4)), Interval(low, 1), field=-9, windows=windows, size=size)
    assert feasible(found.x, windows=windows).all()


def test_a_fixed_norm_on_a_wide_interval_gives_the_top_eigenvalue():
    found = ground_state(NOISE, Interval(-100, 100), windows=Windows(norm=(1, 1)))
    assert found.value == pytest.approx(N / 2 * np.linalg.eigvalsh(NOISE)[-1], rel=1e-7)


@pytest.mark.parametrize("space", ALL_KINDS, ids=str)
def test_a_start_is_never_made_worse(space):
    good = ground_state(NOISE, space, quartic=1 / N)
    again = ground_state(NOISE, space, 0.01, quartic=1 / N, starts=good.x, restarts=0)
    assert again.restart_values.shape == (1,)
    assert again.value >= good.value * (1 - 1e-13)


@pytest.mark.parametrize("space", ALL_KINDS, ids=str)
@pytest.mark.parametrize("share", [1e-4, 0.3, 0.98])
def test_missing_pairs_count_as_pairs_of_no_weight(space, share):
    gaps = symmetric(np.random.default_rng(4).random((N, N)) < share)
    data = NOISE + 3 * np.outer(SIGNS, SIGNS) / N / (1 - share) ** 0.5  # so one valley is deepest
    filled = Objective(np.where(gaps, 0, data), quartic=1 / N, quartic_matrix=~gaps)
    holed = Objective(np.where(gaps, np.nan, data + 50), offset=50, quartic=1 / N, missing=True)
    options = SearchOptions(0.3)
    found = maximize(holed, space, options)
    assert found.value == pytest.approx(values_of(filled, found.x)[0], rel=1e-10)
    assert found.value > (1 - 2 * CLOSE) * maximize(filled, space, options).value


def test_every_term_at_once_is_scored_exactly():
    random = np.random.default_rng(3)
    objective = Objective(
        NOISE + 7,
        scale=-2,
        offset=-14,
        null_vectors=random.random((2, N)),
        null_weights=[0.1, -0.1],
        field=random.normal(size=N),
        quartic=2 / N,
        quartic_matrix=symmetric(random.random((N, N))) > 0.5,
        ridge=-1,
        pair_square=1 / N**3,
    )
    found = maximize(objective, TERNARY, SearchOptions(0.2))
    assert found.value == pytest.approx(values_of(objective, found.x)[0], rel=1e-12)
    neighbours = np.vstack([np.where(np.eye(N), value, found.x) for value in TERNARY.values])
    assert values_of(objective, neighbours).max() <= found.value + 1e-9


def test_a_spectrum_with_a_low_flat_top_does_not_stall_a_quick_run():
    patterns = np.random.default_rng(5).standard_normal((N, N // 4))
    couplings = -symmetric(patterns @ patterns.T)
    quick = np.median([ground_state(couplings, effort=0.02, seed=k).value for k in range(5)])
    assert quick > (1 - 2 * CLOSE) * ground_state(couplings).value


def test_a_constant_matrix_on_an_interval():
    # With k entries of each sign, the value is k - (2 k^2 - k) / N.
    found = ground_state(np.eye(N) - 1, BOX, quartic=1 / N)
    assert found.value == pytest.approx(75 - (2 * 75**2 - 75) / N, rel=1e-5)


@pytest.mark.parametrize("space", [Finite([-1, 1]), Finite([0, 1])], ids=str)
def test_continued_runs_gain_and_do_not_depend_on_the_threads(space):
    couplings = goe(600)
    plain, one, three = (
        ground_state(couplings, space, effort, threads=threads, restarts=4)
        for effort, threads in ((1, 1), (3, 1), (3, 3))
    )
    assert np.array_equal(one.restart_states, three.restart_states)
    assert one.restart_values[:4].mean() > plain.restart_values[:4].mean()
