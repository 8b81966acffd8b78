"""The Parisi functional, phi(t, y) and the local-field law for a given gamma."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, finite_number, finite_vector, whole_number
from pmle._display import Displayed
from pmle._native import parisi
from pmle.beta import Alpha
from pmle.rows import Row
from pmle.signals import Signal
from pmle.spaces import Interval, SpaceLike
from pmle.theory.core import engine_space
from pmle.theory.problem import Problem
from pmle.theory.results import JointLaw, Multipliers, OrderParameter, mixed_law

#: A first cell narrower than this share of the variance changes nothing in float64.
_NEGLIGIBLE_SHARE = 1e-17
#: A cell this much narrower than the one before would need too many nodes, and takes its height.
_SLIVER = 1e-5


class FieldLaw(NamedTuple):
    """A law on quadrature nodes: `masses` sum to 1, and `density` is None where it has atoms."""

    fields: FloatArray
    masses: FloatArray
    density: FloatArray | None


class Witness(NamedTuple):
    """At the `norm`, `overlap` and `mean` at which a functional's process ends, psi is at least
    `lower`, and message passing reaches at least `algorithmic_lower`."""

    lower: float
    algorithmic_lower: float
    norm: float
    overlap: float
    mean: float


@dataclass(frozen=True, eq=False)
class ParisiFunctional(Displayed):
    """The bracket of the Parisi formula at one gamma and one set of multipliers.

    Attributes:
        gamma: The order parameter.
        multipliers: Those of S, M and v.
        overlap: M, the mean of x_i x0_i, with its sign.
        mean: v, the mean of x_i.
    """

    _problem: Problem = field(repr=False)
    gamma: OrderParameter
    multipliers: Multipliers
    overlap: float
    mean: float
    #: R and its multiplier, and that of a fixed mean of x^2; None where R is S.
    _squares: tuple[float, float, float] | None = field(default=None, repr=False)

    @property
    def norm(self) -> float:
        """S, the mean of x_i^2."""
        return float(self.gamma.breaks[-1])

    @cached_property
    def expected_phi(self) -> float:
        """E_Q phi(0, lam x0 + rho + field)."""
        cells = self._cells(0.0, self.norm, opening=True)
        return self._problem.average(
            lambda row: row.signal.weights @ self._process(row, cells).phi(self._starts(row))[::3]
        )

    @cached_property
    def value(self) -> float:
        """The whole functional. It bounds psi(S, M, v) from above, or if m falls somewhere, the
        algorithmic value."""
        mu, lam, rho = self.multipliers
        breaks, norm = self.gamma.breaks, self.norm
        theta = breaks * self._xi(1, breaks) - self._xi(0, breaks)
        penalty = self.gamma.heights @ np.diff(theta) + self.gamma.atom * norm * self._xi(2, norm)
        constraints = mu * norm + lam * self.overlap + (rho + self._problem.field) * self.mean
        curvature_norm, nu, tau = self._squares or (norm, 0.0, 0.0)
        constraints += nu * curvature_norm + tau * (self._problem.mean_square or 0.0)
        explicit = self._problem.explicit_terms(curvature_norm, self.overlap, self.mean)
        return float(self.expected_phi - penalty / 2 - constraints + explicit)

    def phi(self, t: float, y: ArrayLike, derivative: int = 0, row: int = 0) -> FloatArray:
        """phi(t, y), or its first or second `derivative` in y, for one class of rows."""
        order = whole_number("derivative", derivative, 0, 2)
        fields = finite_vector("y", np.ravel(y)) if np.size(y) else np.empty(0)
        process = self._process(self._row(row), self._cells(self._time(t), self.norm))
        return process.phi(fields)[order::3].reshape(np.shape(y))[()]

    def local_field_law(self, t: float | None = None, row: int = 0) -> FieldLaw:
        """The law at time t, by default S, of the field with drift b1 m phi_y and variance b1.

        For a class of rows with factors, b1 is multiplied by f1.
        """
        t = self.norm if t is None else self._time(t)
        before = self._cells(0.0, t, opening=True)
        own = self._row(row)
        starts, weights = self._starts(own), own.signal.weights
        if not before:
            fields, index = np.unique(starts, return_inverse=True)
            return FieldLaw(fields, np.bincount(index, weights).astype(np.float64), None)
        if len(before) > 1 and before[-1][0] < _SLIVER * before[-2][0]:
            (variance, height), (sliver, _) = before[-2:]
            before[-2:] = [(variance + sliver, height)]
        process = self._process(own, before + self._cells(t, self.norm))
        fields, masses, density = process.field_law(starts, weights, len(before))
        kept = masses > 1e-25
        return FieldLaw(fields[kept], masses[kept], density[kept])

    def replicon(self, t: float) -> float:
        """1 - xi''(t) E phi_yy(t, Y_t)^2, which must not be negative where the best m jumps."""
        problem, end, square = self._problem, self._time(t) == self.norm, 0.0
        for index, row in enumerate(problem.rows):
            space = row.site.space
            smooth = space.low == space.high or (isinstance(space, Interval) and self._mu(row) < 0)
            if end and problem.frozen and not smooth:
                return -math.inf  # phi has kinks
            fields, masses, _ = self.local_field_law(t, index)
            square += row.share * float(
                masses @ (row.factors[0] * self.phi(t, fields, 2, index)) ** 2
            )
        return float(1 - self._xi(2, t) * square)

    def witness(self) -> Witness:
        """The lower bounds that this gamma proves, whether or not it is the best."""
        problem, row = self._problem, self._problem.rows[0]
        if not problem.plain:
            raise ValueError("with uneven rows or a penalty, use the prediction's certificate()")
        signal, starts = row.signal, self._starts(row)
        cells = self._cells(0.0, self.norm, opening=True)
        if not cells:
            raise ValueError("without noise there is no local field, and so no witness")
        xi = [(power, problem.beta.b1 * weight) for power, weight in problem.covariance]
        process = self._process(row, cells)
        lower, reached, norm = process.witness_bounds(starts, signal.weights, xi)
        means = signal.weights * process.phi(starts)[1::3]
        moments = norm, float(means @ signal.atoms), float(means.sum())
        explicit = problem.explicit_terms(*moments)
        return Witness(
            lower + explicit, reached + explicit if problem.frozen else math.nan, *moments
        )

    def joint_law(self, bins: int, cuts: Iterable[float] = ()) -> JointLaw:
        """The joint law of x0 and the x at which the process ends, at zero temperature."""
        every = range(len(self._problem.rows))
        return mixed_law(
            self.joint_laws(bins, cuts, every), [row.share for row in self._problem.rows]
        )

    def joint_laws(
        self, bins: int, cuts: Iterable[float], indices: Iterable[int]
    ) -> list[JointLaw]:
        """The same for each of these classes of rows. Those on one interval share its bins."""
        problem = self._problem
        # Bins go where the mass is, which on a wide interval is far from its ends.
        spread = self.norm / problem.average(lambda row: row.factors[0])
        reach = 7 * math.sqrt(spread) + max(
            float(np.abs(self.phi(0, self._starts(row), 1, index)).max())
            for index, row in enumerate(problem.rows)
        )
        return [
            self._ending(problem.rows[index], bins, [-problem.shift, *cuts], reach)
            for index in indices
        ]

    def _ending(self, row: Row, bins: int, cuts: list[float], reach: float) -> JointLaw:
        space, starts = row.site.space, self._starts(row)
        estimates = np.array(row.site.points)
        edges = estimates[:-1] / 2 + estimates[1:] / 2
        if isinstance(space, Interval):
            inner = np.linspace(max(space.low, -reach), min(space.high, reach), bins + 1)
            inner[np.abs(inner - cuts[0]) < 1e-12 * reach] = cuts[0]
            # Each point of the site has an atom, and so a bin of its own.
            points = estimates
            edges = np.union1d(np.r_[inner, points], np.clip(cuts, space.low, space.high))
            edges = np.union1d(edges[1:], np.nextafter(points[:-1], math.inf))
            estimates = np.r_[space.low, edges[:-1] / 2 + edges[1:] / 2, space.high]
            estimates[np.searchsorted(edges, points, "right")] = points
        size = np.abs(starts).max() + abs(self._mu(row)) * max(-space.low, space.high)
        least = (parisi.LEAST_NOISE * size) ** 2 / row.factors[0] or 1.0
        cells = self._cells(0.0, self.norm, opening=True) or [(least, 0.0)]
        chances = self._process(row, cells).ending_law(starts, edges).reshape(-1, estimates.size)
        return JointLaw(
            row.signal.atoms, estimates + self._problem.shift, row.signal.weights[:, None] * chances
        )

    def _row(self, index: int) -> Row:
        return self._problem.rows[whole_number("row", index, 0, len(self._problem.rows) - 1)]

    def _starts(self, row: Row) -> FloatArray:
        _, lam, rho = self.multipliers
        return row.factors[1] * (lam * row.signal.atoms + (rho + self._problem.field)) + row.field

    def _mu(self, row: Row) -> float:
        """The coefficient of x^2 in a class's terminal condition."""
        _, nu, tau = self._squares or (0.0, 0.0, 0.0)
        shared = self.multipliers.mu + float(self._xi(2, self.norm)) * self.gamma.atom / 2
        return shared * row.factors[0] + nu * row.factors[2] + tau

    def _xi(self, order: int, t: ArrayLike) -> FloatArray:
        terms = (
            weight * math.perm(power, order) * np.power(t, max(power - order, 0))
            for power, weight in self._problem.covariance
        )
        return self._problem.beta.b1 * np.sum(list(terms), axis=0)

    def _time(self, t: float) -> float:
        if not 0 <= finite_number("t", t) <= self.norm * (1 + 1e-12):
            raise ValueError(f"t must lie between 0 and S = {self.norm:g}, not {t}")
        return min(float(t), self.norm)

    def _cells(self, start: float, end: float, opening: bool = False) -> list[tuple[float, float]]:
        """(variance, m) between two times. The opening adds the random field of a power 1."""
        clock = self._xi(1, np.clip(self.gamma.breaks, start, end)).tolist()
        variances = [later - earlier for earlier, later in pairwise(clock)]
        cells = list(zip(variances, self.gamma.heights.tolist(), strict=True))
        least = _NEGLIGIBLE_SHARE * float(self._xi(1, self.norm))
        return [cell for cell in [(clock[0] * opening, 0.0), *cells] if cell[0] > least]

    def _process(self, row: Row, cells: list[tuple[float, float]]) -> parisi.Process:
        own = [(row.factors[0] * variance, height) for variance, height in cells]
        return parisi.Process(
            engine_space(row.site), self._problem.inverse_temperature, self._mu(row), own
        )


def parisi_functional(
    gamma: OrderParameter,
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike,
    *,
    multipliers: Iterable[float] = (0.0, 0.0, 0.0),
    overlap: float = 0.0,
    mean: float = 0.0,
    alpha: Alpha = None,
    inverse_temperature: float | None = None,
    field: float = 0.0,
    covariance: Mapping[int, float] | None = None,
) -> ParisiFunctional:
    """The functional at `gamma`, whose last break is S, and `multipliers` (mu, lam, rho)."""
    if not isinstance(gamma, OrderParameter):
        raise TypeError(f"gamma must be a pmle.OrderParameter, not {gamma!r}")
    problem = Problem.checked(beta, signal, space, alpha, inverse_temperature, field, covariance)
    if gamma.heights.max() > problem.inverse_temperature * (1 + 1e-12):
        raise ValueError(
            f"m cannot exceed the inverse temperature, but reaches {gamma.heights.max()}"
        )
    given = tuple(multipliers)
    if len(given) != len(Multipliers._fields):
        raise ValueError(f"multipliers must be three numbers (mu, lam, rho), not {given}")
    return ParisiFunctional(
        problem,
        gamma,
        Multipliers(*map(finite_number, Multipliers._fields, given)),
        finite_number("overlap", overlap),
        finite_number("mean", mean),
    )
