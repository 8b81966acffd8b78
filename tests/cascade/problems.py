"""Seeded random arguments for the routes to the Parisi functional."""

import numpy as np

from pmle.signals import Signal
from pmle.spaces import Finite, Interval
from pmle.theory.results import OrderParameter

SPINS = Finite([-1, 1])
SIGNS = Signal.rademacher()
NOISE = (1, 0, 0, 0)


def steps(breaks, heights, atom=0.0):
    return OrderParameter(np.array(breaks, float), np.array(heights, float), atom)


def random_problem(seed, highest=4.0):
    """Positional and keyword arguments. The seed cycles through spaces and temperatures."""
    generator = np.random.default_rng(seed)
    cold = [None, None, 1.5, 8.0, 30.0][seed % 5]
    space = [SPINS, Finite(generator.uniform(-1.2, 1.2, 4)), Interval(-0.5, 1), Finite([0, 1])]
    count = generator.integers(1, 5)
    heights = np.sort(generator.uniform(0, min(cold or highest, highest), count))
    heights[0] *= generator.integers(2)
    breaks = np.r_[0, np.cumsum(generator.uniform(0.02, 0.4, count))]
    beta = (generator.uniform(0.3, 2), *generator.normal(size=2), 0)
    signal = Signal(generator.normal(size=3), generator.dirichlet(np.ones(3)))
    return (steps(breaks, heights, 0.1 * (seed % 3)), beta, signal, space[seed % 4]), {
        "multipliers": tuple(generator.normal(size=3) * [1, 1, 0.3]),
        "overlap": 0.2,
        "mean": 0.1,
        "inverse_temperature": cold,
    }
