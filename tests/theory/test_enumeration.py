"""`free_energy` against exact partition functions of small Gaussian models."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import pmle

SPINS, SIGNS = pmle.Finite([-1, 1]), pmle.Signal.rademacher()
SKEWED = pmle.Signal([-1, 1], [0.25, 0.75])
NOISE = (1, 0, 0, 0)


def half_states(space, sites):
    """Every state of some sites, with its log prior; an interval gives Gauss-Legendre nodes."""
    if isinstance(space, pmle.Finite):
        values, weights = np.array(space.values), np.ones(len(space.values))
    else:
        nodes, weights = special.roots_legendre(4)
        values, weights = space.low + (space.high - space.low) * (nodes + 1) / 2, weights / 2
    index = np.array(list(itertools.product(range(values.size), repeat=sites)))
    return values[index], np.log(weights)[index].sum(axis=1)


def enumerated(beta, signal, space, cold, alpha, n, trials):
    """Samples of log Z / (L n). With its diagonal, H has exactly the limit's covariance."""
    b1, b2, b3, _ = beta
    generator = np.random.default_rng(n)
    x, log_prior = half_states(space, n // 2)
    planted = np.repeat(signal.atoms, np.rint(n * signal.weights).astype(int))
    ridge = 0 if alpha is None else alpha - b2 * signal.mean**2
    squares = (x * x).sum(axis=1)
    base = log_prior[:, None] + log_prior - cold * b3 * (squares[:, None] + squares) ** 2 / (4 * n)
    first, second = slice(n // 2), slice(n // 2, n)
    samples = []
    for _ in range(trials):
        noise = np.sqrt(b1 / (2 * n)) * generator.normal(size=(n, n))
        pair = []
        for sign in (1, -1):  # the two signs cancel the noise's linear term
            form = cold * (sign * noise + (b2 * np.outer(planted, planted) + ridge) / (2 * n))
            own = [((x @ form[half, half]) * x).sum(axis=1) for half in (first, second)]
            exponent = base + x @ (form + form.T)[first, second] @ x.T + own[0][:, None] + own[1]
            pair.append(np.log(np.exp(exponent).sum()) / (cold * n))
        samples.append(np.mean(pair))
    return np.array(samples)


CASES = {
    "paramagnet": (NOISE, SIGNS, SPINS, 0.5, None, (8, 16)),
    "spin glass": (NOISE, SIGNS, SPINS, 2.0, None, (8, 16)),
    "spiked": ((2.25, 2.25, 2.25, 0), SIGNS, SPINS, 1.5, None, (8, 16)),
    "corrected": ((1, 2, 1, 1), SKEWED, SPINS, 2.0, 0.0, (8, 16)),
    "binary": ((4, 4, 4, 0), pmle.Signal.bernoulli(0.25), pmle.Finite([0, 1]), 2.0, None, (8, 16)),
    "ternary": ((1, 0, 3, 0), SIGNS, pmle.Finite([-1, 0, 1]), 2.0, None, (6, 10)),
    "interval": ((1, 0.5, 1, 0), SIGNS, pmle.Interval(-1, 1), 1.5, None, (4, 8)),
}


@pytest.mark.parametrize("name", CASES)
def test_enumeration_approaches_the_free_energy(name):
    beta, signal, space, cold, alpha, (small, large) = CASES[name]
    limit = pmle.free_energy(beta, signal, space, inverse_temperature=cold, alpha=alpha).value
    few = enumerated(beta, signal, space, cold, alpha, small, 1000)
    many = enumerated(beta, signal, space, cold, alpha, large, 300)
    # Finite-size terms fall as 1/N or, in a glass, as N^(-2/3), so two fits bracket the limit.
    factors = [1 / ((large / small) ** power - 1) for power in (1, 2 / 3)]
    low, high = sorted(many.mean() + factor * (many.mean() - few.mean()) for factor in factors)
    noise = 3 * np.hypot((1 + factors[1]) * stats.sem(many), factors[1] * stats.sem(few))
    assert low - noise < limit < high + noise
    assert high - low + 2 * noise < 0.1
