"""Adaptive quadrature of several functions against one density, on a shared mesh.

Panels use a Lobatto rule. It has nodes at both ends, so no jump or kink can hide between panels,
and the last Legendre coefficients of the interpolant bound its error. Towards each end of the
support the panels form a geometric progression, whose remainder is summed as a series: that covers
power-law tails and singular edges, and shows when an integral diverges.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.differences import EPSILON
from pmle.models.sums import Estimate, Integrand, Quantiles, bulk_width, ones, tail_sum

#: The quantiles that serve as typical points.
LEVELS = np.array([0.002, 0.02, 0.07, 0.16, 0.3, 0.5, 0.7, 0.84, 0.93, 0.98, 0.998])

_NODES = 16
# For one panel, relative to the integral of the absolute value: for formulas, and for differences.
_FINE, _COARSE = 2e-14, 2e-12
_ROUNDS = 40
_MOST_PANELS = 6000  # in all rounds
_CELLS = 128
_GROWTH = 3.0
# Where tails end, in units of the bulk's width. Differences of a loss are lost to rounding
# much beyond the nearer one.
_NEAR_TAIL, _FAR_TAIL = 1e9, 1e30
_STAGNANT = 1e-7  # an error this small that cutting does not shrink is the integrand's own noise
LOG_NEGLIGIBLE = -600.0


@cache
def _rule() -> tuple[FloatArray, FloatArray]:
    """Nodes on [0, 1], and columns that give the integral and the last three coefficients."""
    legendre = np.polynomial.legendre
    top = legendre.Legendre.basis(_NODES - 1)
    inner = top.deriv().roots().real  # newer NumPy gives them a complex type
    inner = inner - top.deriv()(inner) / top.deriv(2)(inner)
    nodes = np.r_[-1.0, inner, 1.0]
    coefficients = np.linalg.inv(legendre.legvander(nodes, _NODES - 1))
    weights = 1 / (_NODES * (_NODES - 1) * top(nodes) ** 2)
    return (nodes + 1) / 2, np.c_[weights, coefficients[-3:].T]


@dataclass(frozen=True, eq=False)
class Density:
    """A density on (`low`, `high`). `typical` are points in its bulk, and `marks` further cuts."""

    log_density: Callable[[FloatArray], FloatArray]
    typical: FloatArray
    low: float
    high: float
    marks: FloatArray | None = None

    def expect(self, integrand: Integrand, exact: bool = False) -> Estimate:
        return self._integrate(integrand, exact)[0]

    def quantile_function(self) -> Quantiles:
        """Linear between the ends of small cells, into which the adapted mesh is cut."""
        edges = self._integrate(ones, True)[1]
        points = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(_CELLS) / _CELLS)
        points = np.r_[points.ravel(), edges[-1]]
        middles, widths = (points[1:] + points[:-1]) / 2, np.diff(points)
        with np.errstate(all="ignore"):
            masses = sum(self._weights(middles + side * widths / math.sqrt(12)) for side in (-1, 1))
        levels = np.r_[0.0, np.cumsum(masses * widths)]
        levels /= levels[-1]
        return lambda uniform: np.interp(uniform, levels, points)

    def _weights(self, z: FloatArray) -> FloatArray:
        logs = self.log_density(z)
        return np.where((logs > LOG_NEGLIGIBLE) & (logs < np.inf), np.exp(logs), 0.0)

    def _edges(self, exact: bool) -> FloatArray:
        """The first mesh: the bulk, and a geometric progression towards each end."""
        bulk = self.typical if self.marks is None else np.r_[self.typical, self.marks]
        margin = [2.0**-20 * abs(end) if math.isfinite(end) else 0 for end in (self.low, self.high)]
        width = bulk_width(self.typical) or float(self.high - self.low)
        margin = [min(gap, width / 1024) for gap in margin]
        bulk = np.unique(bulk[(bulk > self.low + margin[0]) & (bulk < self.high - margin[1])])
        if bulk.size == 0:
            bulk = np.array([(self.low + self.high) / 2])
        centre, sides = bulk[bulk.size // 2], []
        for start, end in ((bulk[0], self.low), (bulk[-1], self.high)):
            outwards = math.copysign(1.0, end - start)
            distance = max(abs(start - centre), width)
            reach = math.log((_FAR_TAIL if exact else _NEAR_TAIL) * width / distance, _GROWTH)
            powers = np.r_[0.25, 0.5, 0.75, 1 : max(reach, 6)]
            side = centre + outwards * distance * _GROWTH**powers
            side = side[np.abs(side - start) < abs(end - start) / 2]
            if math.isfinite(end):
                gap = abs(end - np.r_[start, side][-1])
                # Nearer to the edge than this, rounding moves the nodes too much.
                nearest = max(1e-9 * math.sqrt(abs(end) * width), 1e-14 * abs(end), 1e-15 * gap)
                count = max(4, int(math.log(gap / nearest, _GROWTH)))
                side = np.r_[side, end - outwards * gap * _GROWTH ** -np.arange(1.0, count + 1)]
            sides.append(side)
        return np.r_[sides[0][::-1], bulk, sides[1]]

    def _integrate(self, integrand: Integrand, exact: bool) -> tuple[Estimate, FloatArray]:
        edges = self._edges(exact)
        left, right, origin = edges[:-1], edges[1:], np.arange(edges.size - 1)
        kept: list[tuple[FloatArray, ...]] = []
        spent = 0
        settled = parents = np.zeros((1, 1))
        with np.errstate(all="ignore"):
            for attempt in range(_ROUNDS):
                value, error, noise = self._panels(integrand, left, right)
                spent += left.size
                scale = settled + np.abs(value).sum(axis=1, keepdims=True)
                rough = error > np.maximum((_FINE if exact else _COARSE) * scale, 4 * noise)
                if attempt:
                    rough &= ~_stagnant(rough, error, parents, scale)
                split = rough.any(axis=0)
                split &= right - left > 64 * np.spacing(np.abs(left))
                if attempt == _ROUNDS - 1 or spent + 4 * split.sum() > _MOST_PANELS:
                    split[:] = False
                done = ~split
                kept.append(
                    (value[:, done], error[:, done], noise[:, done], origin[done], left[done])
                )
                settled = settled + np.abs(value[:, done]).sum(axis=1, keepdims=True)
                if not split.any():
                    break
                # With few panels left, the cost is in the calls, so cut finer.
                parts = 4 if attempt < 2 or split.sum() * len(value) > 32 else 16
                cuts = np.linspace(left[split], right[split], parts + 1, axis=1)
                left, right = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
                origin, parents = np.repeat(origin[split], parts), error[:, split]
            value, error, noise, origin, left = (
                np.concatenate(part, axis=-1) for part in zip(*kept, strict=True)
            )
            total, bound = value.sum(axis=1), np.maximum(error / 4, noise).sum(axis=1)
            for blocks in ([2, 1, 0], [edges.size - 4, edges.size - 3, edges.size - 2]):
                members = origin[:, None] == blocks
                rest = tail_sum(value @ members, np.maximum(error, noise) @ members[:, -1])
                total, bound = total + rest.value, bound + rest.error
        return Estimate(total, bound), np.r_[np.sort(left), edges[-1]]

    def _panels(
        self, integrand: Integrand, left: FloatArray, right: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The (k, panels) integrals, their errors, and how much error rounding explains."""
        nodes, rule = _rule()
        widths = right - left
        points = left[:, None] + widths[:, None] * nodes
        weights = self._weights(points.ravel())
        possible = weights > 0
        if possible.all():
            values, sizes = integrand(points.ravel())
        else:
            some = integrand(points.ravel()[possible])
            values, sizes = np.zeros((2, len(some[0]), weights.size))
            values[:, possible], sizes[:, possible] = some
        shape = (len(values), left.size)
        products = (values * weights).reshape(-1, _NODES)
        sums = np.abs(projected := products @ rule)
        error = (sums[:, 1] + sums[:, 2] + sums[:, 3]).reshape(shape) * widths
        noise = 2 * EPSILON * ((sizes * weights).reshape(-1, _NODES) @ rule[:, 0]).reshape(shape)
        # Far from 0 the nodes themselves are rounded, which moves each value along its slope.
        rise = np.abs(products @ _rises()).sum(axis=1).reshape(shape)
        noise = noise * widths + EPSILON * np.maximum(np.abs(left), np.abs(right)) * rise
        return projected[:, 0].reshape(shape) * widths, error, noise


def _stagnant(
    rough: np.ndarray, error: FloatArray, parents: FloatArray, scale: FloatArray
) -> np.ndarray:
    """Panels whose error is noise: all parts of the parent are rough, where a kink affects one."""
    families = (*parents.shape, -1)
    total = error.reshape(families).sum(axis=2)
    stuck = (
        rough.reshape(families).all(axis=2) & (total > parents / 8) & (total < _STAGNANT * scale)
    )
    return np.repeat(stuck, error.shape[1] // parents.shape[1], axis=1)


@cache
def _rises() -> FloatArray:
    """Columns that give the change of a function over each third of a panel's nodes."""
    return np.diff(np.eye(_NODES)[:, ::5], axis=1)


def normal(mean: float, sigma: float, marks: FloatArray | None = None) -> Density:
    constant = math.log(sigma * math.sqrt(2 * math.pi))
    typical = mean + sigma * np.linspace(-3, 3, 9)
    return Density(
        lambda z: -(((z - mean) / sigma) ** 2) / 2 - constant, typical, -math.inf, math.inf, marks
    )
