"""What other estimators achieve: the Bayes optimum, message passing and the top eigenvector.

With Fisher information J and the scalar channel's Q(r) and I(r), the Bayes overlap q maximises
the replica-symmetric potential J q E x0^2 / 2 - I(J q) - J q^2 / 4, whose stationary points are
the fixed points of state evolution, q <- Q(J q). See Lelarge and Miolane, "Fundamental limits of
symmetric low-rank matrix estimation".

A table of n rows and p = a n columns has the signal u_i v_j / sqrt(n). There state evolution is
qu <- Qu(a J qv) and qv <- Qv(J qu), and the potential is
a J (qv E u^2 + qu E v^2 - qu qv) / 2 - Iu(a J qv) - a Iv(J qu).
"""

import math
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self, overload

import numpy as np

from pmle._arguments import positive_number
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


@dataclass(frozen=True)
class TableAccuracy(Accuracy):
    """For a table. `cosine` and `mmse` are of the rows' factor u, and `matrix_mmse` is of u v^T."""

    column_cosine: float
    column_mmse: float

    @classmethod
    def from_squared_cosines(cls, squares: Iterable[float], signals: Iterable[Signal]) -> Self:
        u, v = signals
        rows, columns = map(Accuracy.from_squared_cosine, squares, (u, v))
        explained = (u.second_moment - rows.mmse) * (v.second_moment - columns.mmse)
        error = u.second_moment * v.second_moment - explained
        return cls(rows.cosine, rows.mmse, error, columns.cosine, columns.mmse)


@overload
def bayes(fisher_information: float, signal: Signal) -> Accuracy: ...
@overload
def bayes(
    fisher_information: float, signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def bayes(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
) -> Accuracy:
    """The best that any estimator can do. The information may be infinite.

    For a table, `aspect` is its columns over its rows, and `signal` is the law of the rows'
    factor. That of the columns is `column_signal`, or else the same.
    """
    return bayes_and_state_evolution(fisher_information, signal, aspect, column_signal)[0]


@overload
def state_evolution(fisher_information: float, signal: Signal) -> Accuracy: ...
@overload
def state_evolution(
    fisher_information: float, signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def state_evolution(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
) -> Accuracy:
    """What Bayesian message passing reaches from the signal's mean or the top eigenvector.

    `aspect` and `column_signal` describe a table, as for `bayes`.
    """
    return bayes_and_state_evolution(fisher_information, signal, aspect, column_signal)[1]


@overload
def top_eigenvector(beta: Iterable[float], signal: Signal) -> Accuracy: ...
@overload
def top_eigenvector(
    beta: Iterable[float], signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def top_eigenvector(
    beta: Iterable[float],
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
) -> Accuracy:
    """The top eigenvector of the score matrix g'(Y) - b4; for least squares, that of Y - E Y.

    With `aspect` and `column_signal`, as for `bayes`, it is a table's top pair of singular vectors.
    """
    b1, b2, _, _ = as_beta(beta)
    if table := _table(signal, aspect, column_signal):
        a, signals = table
        power = b2 * b2 * signals[0].second_moment * signals[1].second_moment
        noise = b1 / power if power else math.inf  # 1 / s
        squares = (a - noise**2) / (a + noise), (a - noise**2) / (a + a * noise)
        return TableAccuracy.from_squared_cosines(squares if a > noise**2 else (0, 0), signals)
    spike, noise = b2 * as_signal(signal).second_moment, math.sqrt(b1)
    return Accuracy.from_squared_cosine(1 - (noise / spike) ** 2 if spike > noise else 0.0, signal)


def constant_vector(signal: Signal) -> Accuracy:
    """What ignoring the data achieves. An estimator is informative when it does better."""
    power = as_signal(signal).second_moment
    return Accuracy.from_squared_cosine(signal.mean**2 / power if power else 0.0, signal)


def bayes_and_state_evolution(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
) -> tuple[Accuracy, Accuracy]:
    """Both at the cost of one: the best fixed point, and the lowest stable one."""
    if not isinstance(fisher_information, numbers.Real):
        raise TypeError(f"fisher_information must be a real number, not {fisher_information!r}")
    information = float(fisher_information)
    if not information >= 0:
        raise ValueError(f"fisher_information must be at least 0, not {information}")
    if table := _table(signal, aspect, column_signal):
        return _table_fixed_points(information, *table)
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


def _table(
    signal: Signal, aspect: float | None, column_signal: Signal | None
) -> tuple[float, tuple[Signal, Signal]] | None:
    """The aspect ratio and the two sides' laws, or None for a symmetric matrix."""
    if aspect is None:
        if column_signal is not None:
            raise ValueError("column_signal is for a table; give its aspect, columns over rows")
        return None
    columns = signal if column_signal is None else column_signal
    return positive_number("aspect", aspect), (as_signal(signal), as_signal(columns))


def _table_fixed_points(
    information: float, aspect: float, signals: tuple[Signal, Signal]
) -> tuple[TableAccuracy, TableAccuracy]:
    power = signals[0].second_moment * signals[1].second_moment
    if power == 0 or information == 0:
        best = lowest = [np.nan_to_num(constant_vector(side).cosine) ** 2 for side in signals]
    elif min(aspect, 1) * information * power > 1 / np.finfo(float).eps:
        best = lowest = [1.0, 1.0]
    else:
        evolution = _TableEvolution(information * power, aspect, signals)
        stable = list(evolution.stable_fixed_points())
        ends = max(stable, key=evolution.potential), stable[0]
        best, lowest = ([side.overlap for side in evolution.sides(at.r)] for at in ends)
    accuracy = TableAccuracy.from_squared_cosines
    return accuracy(best, signals), accuracy(lowest, signals)


class _Evolution:
    """The map r -> strength Q(r), for the signal scaled to a second moment of 1."""

    def __init__(self, strength: float, signal: Signal) -> None:
        scale = math.sqrt(signal.second_moment)
        self._strength = strength
        self._atoms, self._weights = signal.atoms / scale, signal.weights
        squared_mean = min((signal.mean / scale) ** 2, 1.0)
        #: The best linear estimate has the overlap (A + B r) / (1 + D r), with these A, B and D.
        self._linear = squared_mean, 1 - squared_mean, 1 - squared_mean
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
        start, slope, variance = self._linear
        pull, growth = self._strength * start, self._strength * slope - 1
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


class _TableEvolution(_Evolution):
    """The map r -> a s Qv(s Qu(r)) of the rows' signal-to-noise ratio, with s the `snr`."""

    def __init__(self, snr: float, aspect: float, signals: tuple[Signal, Signal]) -> None:
        self._snr, self._aspect, self._strength = snr, aspect, aspect * snr
        self._rows, self._columns = (_Evolution(snr, signal) for signal in signals)
        self._unit = min(self._rows._unit, self._columns._unit / snr)
        (mu, vu, _), (mv, vv, _) = self._rows._linear, self._columns._linear
        gain = snr * vv
        scale = 1 + gain * mu
        self._linear = (mv + gain * mu) / scale, vu * (mv + gain) / scale, vu * (1 + gain) / scale

    def sides(self, r: float) -> tuple[Posterior, Posterior]:
        rows = self._rows._at(r)
        if r == 0:  # rounding would leave a trace, whose square root is a visible cosine
            rows = rows._replace(overlap=self._rows._linear[0])
        columns = self._columns._at(self._snr * rows.overlap)
        return rows, columns._replace(
            overlap=self._columns._linear[0]
        ) if not columns.r else columns

    def potential(self, at: Posterior) -> float:
        u, v = self.sides(at.r)
        gain = self._strength * (u.overlap + v.overlap - u.overlap * v.overlap) / 2
        return gain - u.information - self._aspect * v.information

    def _at(self, r: float) -> Posterior:
        u, v = self.sides(r)
        return Posterior(r, v.overlap, v.slope * self._snr * u.slope, math.nan)
