"""Expectations under a discrete law, and the sum of a tail that shrinks geometrically."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.differences import EPSILON

#: Maps n points to (k, n) values of k functions, and to the sizes that their rounding follows.
Integrand: TypeAlias = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
Quantiles: TypeAlias = Callable[[FloatArray], FloatArray]

_NEGLIGIBLE_MASS = 1e-40
_LONGEST_LIGHT_SIDE = 2**23
_LONGEST_HEAVY_SIDE = 2**15
_SLOWEST_DECAY = 0.999


class Estimate(NamedTuple):
    """Values with bounds on their errors. The bound is infinite where an integral diverges."""

    value: FloatArray
    error: FloatArray


class Measure(Protocol):
    @property
    def typical(self) -> FloatArray:
        """A few sorted points that span the bulk of the law."""

    def expect(self, integrand: Integrand, exact: bool = False) -> Estimate:
        """The integrals of k functions. `exact` ones keep their digits, even deep in a tail."""

    def quantile_function(self) -> Quantiles:
        """The inverse of the distribution function."""


def bulk_width(typical: FloatArray) -> float:
    """The spread of the typical points but for the outermost, which a heavy tail would inflate."""
    outer = typical.size // 4
    return float(typical[-1 - outer] - typical[outer]) or float(np.ptp(typical))


def ones(z: FloatArray) -> tuple[FloatArray, FloatArray]:
    return np.ones((1, z.size)), np.ones((1, z.size))


def total_mass(measure: Measure) -> float:
    value, error = measure.expect(ones)
    return float(value[0]) if np.isfinite(error[0]) else math.inf


def tail_sum(blocks: FloatArray, noise: FloatArray) -> Estimate:
    """What lies beyond three last blocks (k, 3) whose lengths are in geometric progression.

    Under a power law their sums are in geometric progression too.
    """
    first, second, last = blocks.T
    with np.errstate(all="ignore"):
        ratio, earlier = last / second, second / first
        rest = last * ratio / (1 - ratio)
        error = (np.abs(last * (ratio - earlier)) + 4 * noise) / (1 - ratio) ** 3
    visible = np.abs(last) > 8 * noise
    geometric = visible & (ratio > 0) & (ratio < _SLOWEST_DECAY) & np.isfinite(error)
    diverges = visible & (ratio >= _SLOWEST_DECAY) & (earlier > 0.9)
    error = np.where(geometric, error, np.where(diverges, np.inf, np.abs(last)))
    return Estimate(np.where(geometric, rest, 0.0), error)


@dataclass(frozen=True, eq=False)
class Atoms:
    """Points and their probabilities. Each of `tails` is three blocks that end a cut-off side."""

    points: FloatArray
    masses: FloatArray
    tails: tuple[tuple[slice, slice, slice], ...] = ()

    @property
    def typical(self) -> FloatArray:
        if self.points.size <= 32:
            return np.sort(self.points[self.masses > 0])
        order = np.argsort(self.points)
        levels = np.cumsum(self.masses[order]) / self.masses.sum()
        spread = np.searchsorted(levels, np.linspace(0.002, 0.998, 15))
        likeliest = np.argpartition(self.masses, -4)[-4:]
        return np.unique(self.points[np.r_[order[spread], likeliest[self.masses[likeliest] > 0]]])

    def expect(self, integrand: Integrand, exact: bool = False) -> Estimate:
        value, error = self._sum(integrand, slice(None))
        for blocks in self.tails:
            sums = [self._sum(integrand, block) for block in blocks]
            rest = tail_sum(np.stack([part.value for part in sums], axis=1), sums[-1].error)
            value, error = value + rest.value, error + rest.error
        return Estimate(value, error)

    def quantile_function(self) -> Quantiles:
        points, masses = self.points[self.masses > 0], self.masses[self.masses > 0]
        order = np.argsort(points)
        points, levels = points[order], np.cumsum(masses[order])[:-1] / masses.sum()
        return lambda uniform: points[np.searchsorted(levels, uniform, side="right")]

    def _sum(self, integrand: Integrand, block: slice) -> Estimate:
        possible = self.masses[block] > 0
        points, masses = self.points[block][possible], self.masses[block][possible]
        parts = []
        for start in range(0, max(points.size, 1), 8192):
            values, sizes = integrand(points[start : start + 8192])
            weights = masses[start : start + 8192]
            parts.append([(values * weights).sum(axis=1), 4 * EPSILON * (sizes @ weights)])
        return Estimate(*np.sum(parts, axis=0))


def lattice(
    mass: Callable[[FloatArray], FloatArray], centre: float, low: float, high: float
) -> Atoms:
    """The points centre + k between `low` and `high`, as far out as their mass matters."""
    points, masses, tails = [np.array([centre])], [mass(np.array([centre]))], []
    for direction, room in ((-1, centre - low), (1, high - centre)):
        reach, blocks = 0, []
        while reach + 0.5 < room:
            further = int(min(max(2 * reach, 64), room + 0.5))
            start = sum(map(len, points))
            points.append(centre + direction * np.arange(reach + 1.0, further + 1))
            masses.append(mass(points[-1]))
            blocks.append(slice(start, start + further - reach))
            reach = further
            if masses[-1][-16:].max() < _NEGLIGIBLE_MASS and sum(map(np.sum, masses)) > 0.25:
                break
            if reach >= _LONGEST_HEAVY_SIDE and math.isinf(room) and _power_law(masses[-3:]):
                tails.append((blocks[-3], blocks[-2], blocks[-1]))
                break
            if reach >= _LONGEST_LIGHT_SIDE:
                raise ValueError(f"the law spreads over more than {reach} values: too many to sum")
    return Atoms(np.concatenate(points), np.concatenate(masses), tuple(tails))


def _power_law(blocks: list[FloatArray]) -> bool:
    first, second, last = (float(block.sum()) for block in blocks)
    return last < 0.99 * second and abs(last * first - second**2) < 1e-3 * second**2
