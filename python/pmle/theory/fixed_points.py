"""The fixed points of state evolution, for a symmetric matrix, a tensor and a table.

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

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pmle.rows import Row, families
from pmle.signals import Signal
from pmle.spaces import PLUS_MINUS_ONE
from pmle.theory.scalar_channel import Posterior, posterior

# Q turns over a factor of about 1.5 in r at the least (at sparsity 1e-12), or, near r = 0, over
# 1 / max x^2. A cell this much narrower holds at most one turning point of Q(r) / r.
_NARROW = 0.2
_SMALLEST_R = 1e-7  # in units of 1 / max x^2
_RESOLUTION = 1e-13
_NEWTON_STEPS = 60


def _information(row: Row) -> float:
    f1, f2, _ = row.factors
    return f2 * f2 / f1 if f1 else 0.0


def weighted_power(classes: Sequence[Row]) -> float:
    """E f x0^2."""
    return math.fsum(row.share * _information(row) * row.signal.second_moment for row in classes)


class Evolution:
    """The map r -> strength q(r)^(order - 1), where q = E f Q(f r) is scaled to end at 1."""

    def __init__(self, strength: float, classes: Sequence[Row], order: int = 2) -> None:
        self._strength, self._classes, self._order = strength, classes, order
        power = weighted_power(classes)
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


class TableEvolution(Evolution):
    """The map r -> a s Qv(s Qu(r)) of the rows' signal-to-noise ratio, with s the `snr`."""

    def __init__(self, snr: float, aspect: float, signals: tuple[Signal, Signal]) -> None:
        self._snr, self._aspect, self._strength = snr, aspect, aspect * snr
        self._rows, self._columns = (
            Evolution(snr, families(None, signal, PLUS_MINUS_ONE)[0].classes())
            for signal in signals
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
        if columns.r == 0:
            columns = columns._replace(overlap=self._columns._linear[0])
        return rows, columns

    def potential(self, at: Posterior) -> float:
        u, v = self.sides(at.r)
        gain = self._strength * (u.overlap + v.overlap - u.overlap * v.overlap) / 2
        return gain - u.information - self._aspect * v.information

    def _at(self, r: float) -> Posterior:
        u, v = self.sides(r)
        return Posterior(r, v.overlap, v.slope * self._snr * u.slope, math.nan)
