"""What other estimators achieve: the Bayes optimum, message passing and the top eigenvector.

With Fisher information J and the scalar channel's Q(r) and I(r), the Bayes overlap q maximises
the replica-symmetric potential J q E x0^2 / 2 - I(J q) - J q^2 / 4, whose stationary points are
the fixed points of state evolution, q <- Q(J q). See Lelarge and Miolane, "Fundamental limits of
symmetric low-rank matrix estimation".

With `rows`, a class has the factor f = f2^2 / f1 in its information, and q = E f Q(f r). A tensor
of order d has r = J q^(d-1) / (d-1)!, and the potential
E [f r x0^2 / 2 - I(f r)] - (d-1) r q / (2 d).

A table of n rows and p = a n columns has the signal u_i v_j / sqrt(n). There state evolution is
qu <- Qu(a J qv) and qv <- Qv(J qu), and the potential is
a J (qv E u^2 + qu E v^2 - qu qv) / 2 - Iu(a J qv) - a Iv(J qu).
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, overload

import numpy as np

from pmle._arguments import FloatArray, positive_number, whole_number
from pmle._display import Displayed
from pmle.beta import as_beta
from pmle.rows import Family, Row, Rows, as_rows, families
from pmle.signals import Signal, as_signal
from pmle.spaces import PLUS_MINUS_ONE
from pmle.theory.problem import MAX_ORDER
from pmle.theory.scalar_channel import Posterior, posterior

# Q turns over a factor of about 1.5 in r at the least (at sparsity 1e-12), or, near r = 0, over
# 1 / max x^2. A cell this much narrower holds at most one turning point of Q(r) / r.
_NARROW = 0.2
_SMALLEST_R = 1e-7  # in units of 1 / max x^2
_RESOLUTION = 1e-13
_NEWTON_STEPS = 60
_RULE_SIZE = 24  # of the Gauss rule for rows of many scales


@dataclass(frozen=True)
class Accuracy(Displayed):
    """The limiting accuracy of an estimate at its best scale, and up to sign where that is lost.

    Attributes:
        cosine: Between the estimate and x0, from 0 to 1; not a number when the signal is 0.
        mmse: The mean squared error of an entry of x0.
        matrix_mmse: The mean squared error of an entry of x0 x0^T, or of the tensor.
    """

    cosine: float
    mmse: float
    matrix_mmse: float

    @classmethod
    def from_squared_cosine(cls, squared: float, power: float, order: int = 2) -> Self:
        """`power` is E x0^2."""
        if power == 0:
            return cls(math.nan, 0.0, 0.0)
        squared = min(max(squared, 0.0), 1.0)
        return cls(math.sqrt(squared), power * (1 - squared), power**order * (1 - squared**order))


@dataclass(frozen=True)
class TableAccuracy(Accuracy):
    """The limiting accuracy of the factors u and v of a table.

    Attributes:
        cosine: Between the rows' factor and its estimate.
        mmse: The mean squared error of an entry of u.
        matrix_mmse: That of an entry of u v^T.
        column_cosine: Between the columns' factor and its estimate.
        column_mmse: The mean squared error of an entry of v.
    """

    column_cosine: float
    column_mmse: float

    @classmethod
    def from_squared_cosines(cls, squares: Iterable[float], signals: Iterable[Signal]) -> Self:
        """From those of the rows' and the columns' estimates."""
        u, v = signals
        rows, columns = map(
            Accuracy.from_squared_cosine, squares, (u.second_moment, v.second_moment)
        )
        explained = (u.second_moment - rows.mmse) * (v.second_moment - columns.mmse)
        error = u.second_moment * v.second_moment - explained
        return cls(rows.cosine, rows.mmse, error, columns.cosine, columns.mmse)


@overload
def bayes(
    fisher_information: float, signal: Signal, *, rows: Rows | None = None, order: int = 2
) -> Accuracy: ...
@overload
def bayes(
    fisher_information: float, signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def bayes(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
    order: int = 2,
) -> Accuracy:
    """The best that any estimator can do. The information may be infinite.

    For a table, `aspect` is its columns over its rows, and `signal` is the law of the rows'
    factor. That of the columns is `column_signal`, or else the same. `rows` and a tensor's
    `order` are as for `solve`.
    """
    return bayes_and_state_evolution(
        fisher_information, signal, aspect, column_signal, rows=rows, order=order
    )[0]


@overload
def state_evolution(
    fisher_information: float, signal: Signal, *, rows: Rows | None = None, order: int = 2
) -> Accuracy: ...
@overload
def state_evolution(
    fisher_information: float, signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def state_evolution(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
    order: int = 2,
) -> Accuracy:
    """What Bayesian message passing reaches from the signal's mean or the top eigenvector.

    `aspect` and `column_signal` describe a table, as for `bayes`.
    """
    return bayes_and_state_evolution(
        fisher_information, signal, aspect, column_signal, rows=rows, order=order
    )[1]


@overload
def top_eigenvector(
    beta: Iterable[float], signal: Signal, *, rows: Rows | None = None
) -> Accuracy: ...
@overload
def top_eigenvector(
    beta: Iterable[float], signal: Signal, aspect: float, column_signal: Signal | None = None
) -> TableAccuracy: ...
def top_eigenvector(
    beta: Iterable[float],
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
) -> Accuracy:
    """The top eigenvector of the score matrix g'(Y) - b4; for least squares, that of Y - E Y.

    With `aspect` and `column_signal`, as for `bayes`, it is a table's top pair of singular vectors.
    """
    b1, b2, _, _ = as_beta(beta)
    if table := _table(signal, aspect, column_signal, rows):
        a, signals = table
        power = b2 * b2 * signals[0].second_moment * signals[1].second_moment
        noise = b1 / power if power else math.inf  # 1 / s
        squares = (a - noise**2) / (a + noise), (a - noise**2) / (a + a * noise)
        return TableAccuracy.from_squared_cosines(squares if a > noise**2 else (0, 0), signals)
    kinds = _families(signal, rows)
    return Accuracy.from_squared_cosine(_eigenvector_overlap(b1, b2, kinds), _power(kinds))


def constant_vector(signal: Signal, rows: Rows | None = None, order: int = 2) -> Accuracy:
    """What ignoring the data achieves: a constant in each class of rows. An estimator is
    informative when it does better."""
    kinds = _families(signal, rows)
    known, power = sum(each.shares.sum() * each.signal.mean**2 for each in kinds), _power(kinds)
    return Accuracy.from_squared_cosine(known / power if power else 0.0, power, order)


def _families(signal: Signal, rows: Rows | None) -> tuple[Family, ...]:
    """A class's space and penalty belong to an estimator, and no baseline heeds them."""
    if isinstance(rows := as_rows(rows), tuple):
        rows = [replace(each, space=None, penalty=None, field=0.0) for each in rows]
    return families(rows, signal, PLUS_MINUS_ONE)


def _power(kinds: tuple[Family, ...]) -> float:
    return math.fsum(each.shares.sum() * each.signal.second_moment for each in kinds)


def _eigenvector_overlap(b1: float, b2: float, kinds: tuple[Family, ...]) -> float:
    """The squared cosine, from the noise's resolvent g = 1 / (z (1 - u f1)) at the eigenvalue z.

    There z^2 u = b1 E f1 / (1 - u f1) and b2 E (f2 x0)^2 g = 1. The eigenvector's entries are
    g (b2 M f2 x0 + noise), and it leaves the bulk while b1 E (f1 g)^2 < 1.
    """
    shares = np.concatenate([each.shares for each in kinds])
    f1, f2, _ = np.concatenate([each.factors for each in kinds]).T
    powers = np.concatenate([each.shares * each.signal.second_moment for each in kinds])
    spike = powers * f2**2
    if b2 <= 0 or not spike.any():
        return 0.0

    def resolvent(u: float) -> FloatArray:
        scaled = 1 / (1 - u * f1)
        return scaled * math.sqrt(u / (shares @ (f1 * scaled)))  # times the root of b1

    low, high = 0.0, 1 / f1.max()
    signal = b2 / math.sqrt(b1) if b1 else math.inf
    if signal * spike.sum() > 1e9 * math.sqrt(shares @ f1 * f1.max()):  # the noise is rounding
        return float((powers @ f2) ** 2 / (spike.sum() * powers.sum()))
    while high - low > 1e-15 * high:
        g = resolvent(middle := (low + high) / 2)
        above = signal * (spike @ g) < 1 and shares @ (f1 * g) ** 2 < 1
        low, high = (middle, high) if above else (low, middle)
    g = resolvent(low)
    if signal * (spike @ g) < 1 - 1e-9:
        return 0.0
    noise = (spike * f1) @ g**2 / max(1 - shares @ (f1 * g) ** 2, 1e-300)
    length = spike @ g**2 + noise * (shares * f1) @ g**2
    return float((powers @ (f2 * g)) ** 2 / (length * powers.sum()))


def bayes_and_state_evolution(
    fisher_information: float,
    signal: Signal,
    aspect: float | None = None,
    column_signal: Signal | None = None,
    *,
    rows: Rows | None = None,
    order: int = 2,
) -> tuple[Accuracy, Accuracy]:
    """Both at the cost of one: the best fixed point, and the lowest stable one."""
    if not isinstance(fisher_information, numbers.Real):
        raise TypeError(f"fisher_information must be a real number, not {fisher_information!r}")
    information = float(fisher_information)
    if not information >= 0:
        raise ValueError(f"fisher_information must be at least 0, not {information}")
    order = whole_number("order", order, 2, MAX_ORDER)
    if table := _table(signal, aspect, column_signal, rows, order):
        return _table_fixed_points(information, *table)
    kinds = _families(signal, rows)
    classes = [row for each in kinds for row in each.classes(_RULE_SIZE)]
    power = math.fsum(row.share * _information(row) * row.signal.second_moment for row in classes)
    strength = information * power**order / math.factorial(order - 1) if power else 0.0
    if strength == 0 or all(row.signal.atoms.size == 1 for row in classes):
        return (constant_vector(signal, rows, order),) * 2
    evolution = _Evolution(strength, classes, order)
    if strength > 1 / np.finfo(float).eps:  # even a linear estimate is exact to rounding
        best, lowest = math.inf, math.inf if order == 2 or evolution.informed else 0.0
    else:
        stable = list(evolution.stable_fixed_points())
        best, lowest = max(stable, key=evolution.potential).r, stable[0].r
    total = _power(kinds)
    first, second = (
        Accuracy.from_squared_cosine(evolution.explained(r) / total, total, order)
        for r in (best, lowest)
    )
    return first, second


def _information(row: Row) -> float:
    f1, f2, _ = row.factors
    return f2 * f2 / f1 if f1 else 0.0


def _table(
    signal: Signal,
    aspect: float | None,
    column_signal: Signal | None,
    rows: Rows | None,
    order: int = 2,
) -> tuple[float, tuple[Signal, Signal]] | None:
    """The aspect ratio and the two sides' laws, or None for a symmetric matrix."""
    if aspect is None:
        if column_signal is not None:
            raise ValueError("column_signal is for a table; give its aspect, columns over rows")
        return None
    if rows is not None or order != 2:
        raise ValueError("rows and order are for symmetric data, and aspect is for a table")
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
    """The map r -> strength q(r)^(order - 1), where q = E f Q(f r) is scaled to end at 1."""

    def __init__(self, strength: float, classes: Sequence[Row], order: int = 2) -> None:
        self._strength, self._classes, self._order = strength, classes, order
        power = math.fsum(
            row.share * _information(row) * row.signal.second_moment for row in classes
        )
        self._factors = [_information(row) / power for row in classes]
        pairs = list(zip(self._factors, classes, strict=True))
        known = min(math.fsum(row.share * f * row.signal.mean**2 for f, row in pairs), 1.0)
        self.informed = known > 0
        #: A linear estimate reaches the overlap (A + B r) / (1 + D r), with these A, B and D.
        self._linear = (
            (known, 1 - known, 1 - known) if order == 2 else (known ** (order - 1), 0.0, 0.0)
        )
        self._unit = 1 / max(f * float(np.max(row.signal.atoms**2)) for f, row in pairs)

    def potential(self, at: Posterior) -> float:
        q = (at.r / self._strength) ** (1 / (self._order - 1))
        return at.r / 2 - at.information - at.r * q * (self._order - 1) / (2 * self._order)

    def explained(self, r: float) -> float:
        """E Q(f r), without the weights that q has."""
        total = 0.0
        for f, (share, _, signal, *_) in zip(self._factors, self._classes, strict=True):
            variance = signal.second_moment - signal.mean**2
            if f == 0 or r < _SMALLEST_R * self._unit:  # rounding would leave a visible cosine
                total += share * (signal.mean**2 + (f and f * r * variance**2))
            elif r == math.inf:
                total += share * signal.second_moment
            else:
                total += share * posterior(f * r, signal.atoms, signal.weights).overlap
        return total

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
        q = slope = information = 0.0
        for f, (share, _, signal, *_) in zip(self._factors, self._classes, strict=True):
            own = posterior(r, math.sqrt(f) * signal.atoms, signal.weights)
            q, slope = q + share * own.overlap, slope + share * own.slope
            information += share * own.information
        power = self._order - 1
        return Posterior(r, q**power, power * q ** (power - 1) * slope, information)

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
        self._rows, self._columns = (
            _Evolution(snr, _families(signal, None)[0].classes()) for signal in signals
        )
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
