import numpy as np
import pytest

from pmle import Interval, ground_state
from pmle.estimation import maximize
from pmle.estimation.bound import dominating_diagonal, upper_bound
from pmle.estimation.objective import checked_terms
from search.oracle import SPACES, enumerated_maximum, goe, random_constraints, random_objective


@pytest.mark.parametrize("seed", range(60))
def test_the_bound_holds_whatever_state_guides_it(seed):
    random = np.random.default_rng(seed)
    space, n = SPACES[seed % len(SPACES)], int(random.integers(1, 7))
    objective, constraints = random_objective(n, random), random_constraints(n, space, random)
    best = enumerated_maximum(objective, space, **constraints)
    if seed % 5 == 0:
        space, constraints = Interval(space.low, space.high), {}
        best = maximize(objective, space).value
    guide, size = space.project(random.normal(size=n)), constraints.get("size")
    assert upper_bound(checked_terms(objective), space, size, guide, 1) >= best - 1e-12


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_the_bound_beats_the_top_eigenvalue(scale):
    couplings = goe(300)
    found = ground_state(scale * couplings, effort=0.1, bound=True)
    assert found.status == "heuristic"
    assert found.value < found.bound < scale * 150 * np.linalg.eigvalsh(couplings)[-1]


def test_the_bound_is_tight_where_the_relaxation_is():
    signal = np.random.default_rng(0).choice([-1, 1], 200)
    planted = ground_state(goe(200) + 8 * np.outer(signal, signal) / 200, bound=True)
    assert planted.bound == pytest.approx(planted.value, rel=1e-5)
    spectral = ground_state(goe(200), Interval(-2, 2), quartic=2 / 200, bound=True)
    assert spectral.bound == pytest.approx(spectral.value, rel=0.05)


@pytest.mark.parametrize("n", [1, 2, 25, 300, 1100])
@pytest.mark.parametrize("kind", ["noise", "rank one", "negative", "zero"])
def test_the_certified_diagonal_lies_just_above_the_top_eigenvalue(n, kind):
    ones = np.ones((n, n))
    matrix = {"noise": goe(n), "rank one": ones, "negative": np.eye(n) - ones, "zero": 0 * ones}
    shape = np.random.default_rng(n).uniform(0.1, 1, n)
    top = np.linalg.eigvalsh(matrix[kind] / np.sqrt(np.outer(shape, shape)))[-1]
    level = dominating_diagonal(matrix[kind], shape) / shape
    assert (level >= top).all()
    assert level == pytest.approx(top, rel=2e-3, abs=1e-20)


def test_the_bound_does_not_depend_on_the_threads():
    one, two = (ground_state(goe(400), effort=0.01, threads=k, bound=True) for k in (1, 2))
    assert one.bound == two.bound


def test_a_bound_beyond_float64_is_infinite():
    found = ground_state(1e300 * goe(9), Interval(-1e6, 1e6), quartic=1e299, bound=True)
    assert found.value < found.bound == np.inf
