"""What other estimators achieve: the Bayes optimum, message passing and the top eigenvector.

With Fisher information J and the scalar channel's Q(r) and I(r), the Bayes overlap q maximises
the replica-symmetric potential J q E x0^2 / 2 - I(J q) - J q^2 / 4, whose stationary points are
the fixed points of state evolution, q <- Q(J q). See Lelarge and Miolane, "Fundamental limits of
symmetric low-rank matrix estimation".
"""

import math
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pmle.beta import as_beta
from pmle.signals import Signal, as_signal
from pmle.theory.scalar_channel import Posterior, posterior

# Q turns over a factor of about 1.5 in r at the least (at sparsity 1e-12), or, near r = 0, over
# 1 / max x^2. A cell this much narrower holds at most one turning point of Q(r) / r.
_NARROW = 0.2
_SMALLEST_R = 1e-7  # in units of 1 / max x^2
_RESOLUTION = 1e-13
_NEWTON_STEPS = 60


@dataclass(frozen=True)
class Accuracy:
    """The limiting accuracy of an estimate at its best scale, and up to sign where that is lost."""

    cosine: float  #: not a number when the signal is 0
    mmse: float  #: the mean squared error of an entry of x0
    matrix_mmse: float  #: the mean squared error of an entry of x0 x0^T

    @classmethod
    def from_squared_cosine(cls, squared: float, signal: Signal) -> Self:
        power = signal.second_moment
        if power == 0:
            return cls(math.nan, 0.0, 0.0)
        squared = min(max(squared, 0.0), 1.0)
        return cls(math.sqrt(squared), power * (1 - squared), power * power * (1 - squared**2))


def bayes(fisher_information: float, signal: Signal) -> Accuracy:
    """The best that any estimator can do. The information may be infinite."""
    return bayes_and_state_evolution(fisher_information, signal)[0]


def state_evolution(fisher_information: float, signal: Signal) -> Accuracy:
    """What Bayesian message passing reaches from the signal's mean or the top eigenvector."""
    return bayes_and_state_evolution(fisher_information, signal)[1]


def top_eigenvector(beta: Iterable[float], signal: Signal) -> Accuracy:
    """The top eigenvector of the score matrix g'(Y) - b4; for least squares, that of Y - E Y."""
    b1, b2, _, _ = as_beta(beta)
    spike, noise = b2 * as_signal(signal).second_moment, math.sqrt(b1)
    return Accuracy.from_squared_cosine(1 - (noise / spike) ** 2 if spike > noise else 0.0, signal)


def constant_vector(signal: Signal) -> Accuracy:
    """What ignoring the data achieves. An estimator is informative when it does better."""
    power = as_signal(signal).second_moment
    return Accuracy.from_squared_cosine(signal.mean**2 / power if power else 0.0, signal)


def bayes_and_state_evolution(
    fisher_information: float, signal: Signal
) -> tuple[Accuracy, Accuracy]:
    """Both at the cost of one: the best fixed point, and the lowest stable one."""
    if not isinstance(fisher_information, numbers.Real):
        raise TypeError(f"fisher_information must be a real number, not {fisher_information!r}")
    information = float(fisher_information)
    if not information >= 0:
        raise ValueError(f"fisher_information must be at least 0, not {information}")
    power = as_signal(signal).second_moment
    strength = information * power * power if power else 0.0
    if strength == 0 or signal.atoms.size == 1:
        return constant_vector(signal), constant_vector(signal)
    if strength > 1 / np.finfo(float).eps:  # even a linear estimate is exact to rounding
        best = lowest = 1.0
    else:
        evolution = _Evolution(strength, signal)
        stable = list(evolution.stable_fixed_points())
        best, lowest = max(stable, key=evolution.potential).overlap, stable[0].overlap
    return Accuracy.from_squared_cosine(best, signal), Accuracy.from_squared_cosine(lowest, signal)


class _Evolution:
    """The map r -> strength Q(r), for the signal scaled to a second moment of 1."""

    def __init__(self, strength: float, signal: Signal) -> None:
        scale = math.sqrt(signal.second_moment)
        self._strength = strength
        self._atoms, self._weights = signal.atoms / scale, signal.weights
        self._squared_mean = min((signal.mean / scale) ** 2, 1.0)
        self._unit = 1 / float(np.max(self._atoms**2))

    def potential(self, at: Posterior) -> float:
        return at.r / 2 - at.information - at.r**2 / (4 * self._strength)

    def stable_fixed_points(self) -> Iterator[Posterior]:
        """All of them, in increasing order."""
        floor = _SMALLEST_R * self._unit
        linear = self._linear_fixed_point()
        low = self._at(max(linear, floor))
        if self._excess(low) <= 0:  # the linear estimate cannot be improved on
            yield (
                low
                if linear >= floor
                else Posterior(linear, linear / self._strength, 1.0, linear / 2)
            )
        top = self._strength * (1 + 1e-9)  # Q <= 1, but for rounding
        if low.r < top:
            yield from self._between(low, self._at(top))

    def _linear_fixed_point(self) -> float:
        """Where the best linear estimate settles, and so a lower bound on every stable point."""
        variance, pull = 1 - self._squared_mean, self._strength * self._squared_mean
        growth = self._strength * variance - 1
        root = math.sqrt(growth**2 + 4 * variance * pull)
        if growth > 0:
            return (growth + root) / (2 * variance)
        return 2 * pull / (root - growth) if pull else 0.0

    def _at(self, r: float) -> Posterior:
        return posterior(r, self._atoms, self._weights)

    def _excess(self, at: Posterior) -> float:
        return self._strength * at.overlap / at.r - 1

    def _excess_slope(self, at: Posterior) -> float:
        return self._strength * (at.slope - at.overlap / at.r) / at.r

    def _between(self, low: Posterior, high: Posterior) -> Iterator[Posterior]:
        width = high.r - low.r
        narrow = width < _NARROW * max(low.r, self._unit)
        ends = self._excess(low), self._excess(high)
        if ends[0] > 0 >= ends[1]:
            if narrow:
                yield self._root(low, high)
                return
        elif self._strength * low.overlap > high.r or self._strength * high.overlap < low.r:
            return  # the map increases, and carries this whole cell up or down
        elif narrow:
            # Two more fixed points can hide only where the excess turns close to 0.
            slopes = self._excess_slope(low), self._excess_slope(high)
            turns = slopes[0] * slopes[1] < 0
            close = min(map(abs, ends)) < width * max(map(abs, slopes))
            if not (turns and close and width > _RESOLUTION * high.r):
                return
        middle = self._at(math.sqrt((low.r + self._unit) * (high.r + self._unit)) - self._unit)
        if low.r < middle.r < high.r:
            yield from self._between(low, middle)
            yield from self._between(middle, high)

    def _root(self, low: Posterior, high: Posterior) -> Posterior:
        """Newton's method, kept inside the bracket, since each point gives its slope for free.

        SciPy's `brentq` makes `bayes` up to twice as slow, and its import triples the time of
        `pmle predict`.
        """
        at = low
        for _ in range(_NEWTON_STEPS):
            excess, slope = self._excess(at), self._excess_slope(at)
            if abs(excess) < _RESOLUTION or high.r - low.r < _RESOLUTION * high.r:
                break
            r = at.r - excess / slope if slope < 0 else math.nan
            at = self._at(r if low.r < r < high.r else (low.r + high.r) / 2)
            low, high = (at, high) if self._excess(at) > 0 else (low, at)
        return at
