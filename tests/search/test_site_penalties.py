"""A penalty at each entry, in `ground_state` and in `fit`."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, sparse

import pmle
from pmle import L1, Finite, Interval

SPACES = [Finite(values) for values in ([-1, 1], [0, 1], [-1, 0, 1], [-1, 0, 0.5, 2])]


def couplings(n, seed):
    upper = np.triu(np.random.default_rng(seed).standard_normal((n, n)), 1)
    return (upper + upper.T) / math.sqrt(n)


def random_costs(space, seed):
    return dict(
        zip(
            space.values, np.random.default_rng(seed).normal(0, 0.4, len(space.values)), strict=True
        )
    )


def objective(J, quartic, penalty, states):
    states = np.atleast_2d(states)
    squares, costs = (
        states**2,
        np.vectorize(penalty.get if isinstance(penalty, dict) else penalty)(states),
    )
    pairs = (squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1)) / 2
    return ((states @ J) * states).sum(axis=1) / 2 - quartic * pairs - costs.sum(axis=1)


@pytest.mark.parametrize("size", [None, 3])
@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_search_and_the_proof_reach_the_enumerated_maximum(seed, space, size):
    n, size = 8, size if 0 in space.values else None
    J, costs = couplings(n, seed), random_costs(space, seed)
    states = np.array(list(itertools.product(space.values, repeat=n)))
    states = states if size is None else states[np.count_nonzero(states, axis=1) == size]
    best = objective(J, 0.05, costs, states).max()
    options = {"quartic": 0.05, "size": size, "penalty": costs}
    # A poor start leaves the proof something to find.
    for way in (
        {"restarts": 8},
        {"method": "exact", "restarts": 0, "starts": states[0], "effort": 0.01},
    ):
        found = pmle.ground_state(J, space, **options, **way)
        assert found.value == pytest.approx(best, abs=1e-12)
        assert objective(J, 0.05, costs, found.x)[0] == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("values", [3, 5, 12])
def test_a_quadratic_penalty_searches_as_well_as_the_diagonal(values, form):
    space, J = Finite(np.linspace(-1, 1, values)), couplings(200, 1)
    J[np.abs(J) < 0.08] = 0
    found = pmle.ground_state(form(J), space, penalty=lambda x: 0.5 * x * x - 0.1 * x)
    other = pmle.ground_state(form(J - np.eye(200)), space, field=0.1)
    assert found.value == pytest.approx(other.value, rel=5e-3)


def test_l1_on_an_interval_finds_the_maximum_of_a_concave_problem():
    n, kappa = 60, 0.4
    J, field = couplings(n, 2) - 2.5 * np.eye(n), np.random.default_rng(2).normal(0, 1, n)
    found = pmle.ground_state(J, Interval(-0.5, 1), field=field, penalty=L1(kappa))

    def loss(parts):
        x = parts[:n] - parts[n:]
        slope = J @ x + field
        return kappa * parts.sum() - x @ (slope + field) / 2, kappa - np.r_[slope, -slope]

    best = optimize.minimize(
        loss, np.zeros(2 * n), jac=True, bounds=[(0, 1)] * n + [(0, 0.5)] * n, tol=1e-14
    )
    assert found.value == pytest.approx(-best.fun, rel=1e-8)
    assert np.array_equal(found.x == 0, best.x[:n] == best.x[n:])


@pytest.mark.parametrize("space", [*SPACES[1:], Interval(-1, 1)], ids=str)
def test_a_large_penalty_leaves_zero(space):
    found = pmle.ground_state(couplings(100, 0), space, penalty=L1(3))
    assert (found.value, np.count_nonzero(found.x)) == (0, 0)


@pytest.mark.parametrize("loss", [pmle.Gaussian(2), pmle.Huber(2, 1)], ids=str)
@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_fit_reaches_the_enumerated_maximum(space, loss):
    n = 7
    Y, costs = couplings(n, 3) * math.sqrt(n), random_costs(space, 3)
    states = np.array(list(itertools.product(space.values, repeat=n)))
    i, j = np.triu_indices(n, 1)
    gains = (loss(Y[i, j], states[:, i] * states[:, j] / math.sqrt(n)) - loss(Y[i, j], 0.0)).sum(
        axis=1
    )
    values = gains - np.vectorize(costs.get)(states).sum(axis=1)
    found = pmle.fit(Y, loss, space, None, None, penalty=costs)
    assert n * found.value == pytest.approx(values.max(), abs=1e-10)
    assert found.x.tolist() == states[values.argmax()].tolist()


def test_a_robust_fit_with_l1_meets_the_conditions_of_a_maximum():
    n, loss, kappa = 200, pmle.Huber(5, 1), 1.0
    Y, truth = pmle.Task(
        pmle.Gaussian(5), loss, pmle.Signal.sparse_rademacher(0.4), Interval(-2, 2)
    ).sample(n)
    found = pmle.fit(Y, loss, Interval(-2, 2), None, None, penalty=L1(kappa))
    x, others = found.x, ~np.eye(n, dtype=bool)
    w = np.outer(x, x) / math.sqrt(n)
    slope = (loss.derivative(Y, w) * others) @ x / math.sqrt(n)
    assert found.cosine(truth) > 0.7
    assert np.abs(slope[x == 0]).max() <= kappa
    inside = (x != 0) & (np.abs(x) < 2)
    np.testing.assert_allclose(slope[inside], kappa * np.sign(x[inside]), atol=1e-3)
    value = ((loss(Y, w) - loss(Y, 0.0)) * others).sum() / 2 - kappa * np.abs(x).sum()
    assert n * found.value == pytest.approx(value)


@pytest.mark.parametrize("loss", [None, "huber"])
def test_a_loss_that_fits_its_scale_takes_a_penalty(loss):
    prior, ternary = pmle.Signal([-1, 0, 1], [0.2, 0.75, 0.05]), Finite([-1, 0, 1])
    Y, truth = pmle.Task(pmle.Gaussian(9), pmle.Gaussian(9), prior, ternary).sample(400, 1)
    plain, found = (
        pmle.fit(Y, loss, ternary, penalty=each) for each in (None, pmle.LogPrior(prior))
    )
    assert np.sum(found.x != truth) < plain.errors(truth)  # the prior also settles the sign


def test_what_takes_no_penalty_says_so():
    J = couplings(20, 0)
    with pytest.raises(ValueError, match="bound=True takes no penalty"):
        pmle.ground_state(J, SPACES[2], penalty=L1(1), bound=True)
    with pytest.raises(ValueError, match="block model"):
        pmle.fit(J > 0, "blocks", penalty=L1(1))
    with pytest.raises(ValueError, match="unbounded"):
        pmle.ground_state(J, SPACES[1], penalty=np.log)
