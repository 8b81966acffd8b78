"""Slow, plain versions of what the search computes, and random problems to try it on."""

import itertools

import numpy as np

from pmle.estimation import Objective, Windows
from pmle.spaces import Finite

SPACES = [
    Finite([-1, 1]),
    Finite([0, 1]),
    Finite([-1, 0, 1]),
    Finite([-0.3, 2]),
    Finite([-2, 0, 0.7, 1]),
    Finite([0, 1, 2]),
]


def symmetric(entries):
    upper = np.triu(entries, 1)
    return upper + upper.T


def goe(n, seed=0):
    """Scaled so that the maximum over +-1 is near 0.76 n."""
    return symmetric(np.random.default_rng(seed).standard_normal((n, n))) / np.sqrt(n)


def values_of(objective, states):
    """The objective at each row of `states`, term by term as it is defined."""
    x = np.atleast_2d(states)
    n = x.shape[1]

    def over_pairs(weights, vectors):
        return ((vectors @ np.triu(weights, 1)) * vectors).sum(axis=1)

    couplings = objective.scale * np.asarray(objective.matrix, float) - objective.offset
    if objective.null_vectors is not None:
        vectors = np.asarray(objective.null_vectors)
        couplings = couplings - (vectors.T * objective.null_weights) @ vectors
    ones = np.ones((n, n))
    seen = ~np.isnan(couplings)
    couplings = np.where(seen, couplings, 0)
    quartics = seen if objective.quartic_matrix is None else objective.quartic_matrix
    value = over_pairs(couplings, x) + objective.ridge * n * x.mean(axis=1) ** 2 / 2
    if objective.diagonal:
        value += objective.scale * x**2 @ np.diagonal(objective.matrix) / 2
    if objective.quartic:
        value -= objective.quartic * over_pairs(quartics, x**2)
    if objective.pair_square:
        value += objective.pair_square * over_pairs(ones, x) ** 2
    return value if objective.field is None else value + x @ objective.field


def feasible(states, size=None, windows=None):
    x = np.atleast_2d(states)
    keep = np.ones(len(x), bool) if size is None else np.count_nonzero(x, axis=1) == size
    if windows is not None:
        totals = {"norm": x**2, "mean": x, "overlap": x * windows.truth if windows.overlap else x}
        for name, terms in totals.items():
            low, high = getattr(windows, name) or (-np.inf, np.inf)
            keep &= (terms.mean(axis=1) >= low - 1e-10) & (terms.mean(axis=1) <= high + 1e-10)
    return keep


def enumerated_maximum(objective, space, size=None, windows=None):
    states = np.array(list(itertools.product(space.values, repeat=len(objective.matrix))))
    return values_of(objective, states[feasible(states, size, windows)]).max()


def random_objective(n, random):
    """Each optional term is present about a third of the time, with either sign."""

    def sometimes(value, otherwise=None):
        return value if random.random() < 1 / 3 else otherwise

    noise = sometimes(random.standard_cauchy((n, n)), random.standard_normal((n, n)))
    null_vectors = sometimes(random.standard_normal((2, n)))
    gaps = sometimes(np.where(random.random((n, n)) < random.random(), np.nan, 0), 0)
    return Objective(
        symmetric(noise + sometimes(5 * random.normal(), 0.0) + gaps),
        missing=np.ndim(gaps) > 0,
        scale=sometimes(random.normal(), 1.0),
        offset=sometimes(random.normal(), 0.0),
        null_vectors=null_vectors,
        null_weights=None if null_vectors is None else random.standard_normal(2),
        field=sometimes(random.standard_normal(n)),
        quartic=sometimes(random.uniform(-0.2, 1), sometimes(0.3, 0.0)),
        quartic_matrix=sometimes(symmetric(random.random((n, n)))),
        ridge=sometimes(5 * random.normal(), 0.0),
        pair_square=sometimes(random.uniform(-1, 3) / n**2, 0.0),
    )


def random_constraints(n, space, random):
    """A size and windows, each present at times, that one hidden state meets."""
    hidden = random.choice(space.values, n)
    truth = random.choice([-1.0, 0.0, 1.0], n)
    totals = {"norm": hidden @ hidden, "mean": hidden.sum(), "overlap": hidden @ truth}
    ranges = {
        name: ((total - random.uniform(0, 2)) / n, (total + random.uniform(0, 2)) / n)
        for name, total in totals.items()
        if random.random() < 0.2
    }
    sized = 0 in space.values and random.random() < 0.3
    return {
        "size": int(np.count_nonzero(hidden)) if sized else None,
        "windows": Windows(**ranges, truth=truth),
    }


def best_change_of_two_sites(objective, space, x, size=None, windows=None):
    """The highest value among the feasible states that differ from x at up to two sites."""
    n, best = len(x), -np.inf
    first, second = np.triu_indices(n, 1)
    for one, other in itertools.product(space.values, repeat=2):
        states = np.tile(x, (len(first), 1))
        states[range(len(first)), first], states[range(len(first)), second] = one, other
        states = states[feasible(states, size, windows)]
        best = max(best, values_of(objective, states).max(initial=-np.inf))
    return best
