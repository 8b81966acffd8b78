"""The overlap rate function, and the conditions of the paper's three theorems."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray
from pmle._display import Displayed
from pmle.tensor.model import checked_sizes

_MAX_LEVELS = 10**7
_ROUNDING = 1e-12


@dataclass(frozen=True)
class OverlapCondition(Displayed):
    """Theorem 1 asks for r(t) >= 2t / (1 + t) - o(tau) as the problem grows.

    `slack` is the least number that can stand for o(tau) at this size. There is an all-or-nothing
    transition along any family of priors in which it tends to 0, and above it the MMSE is o(tau)
    for every tau that is much larger than both `slack` and `recovery_floor`.

    Attributes:
        slack: The maximum of 2t / (1 + t) - r(t), which is never negative.
        worst_overlap: The t at which it is reached.
        recovery_floor: critical_power^(-1/2).
    """

    slack: float
    worst_overlap: float
    recovery_floor: float

    @property
    def holds(self) -> bool:
        """Whether the inequality holds at this very size, with no slack."""
        return self.slack == 0


@dataclass(frozen=True)
class SparsityConditions(Displayed):
    """Theorems 2 and 3 need k = o(log(p)^e). Each ratio is k / log(p)^e, and should be small.

    Attributes:
        mep_exponent: Theorem 2: e = 1 / (4d - 1).
        mep_ratio: k / log(p)^e for that exponent.
        constrained_mmse_exponent: Theorem 3: e = 1 / (2d - 1).
        constrained_mmse_ratio: k / log(p)^e for that exponent.
    """

    mep_exponent: float
    mep_ratio: float
    constrained_mmse_exponent: float
    constrained_mmse_ratio: float


@dataclass(frozen=True, eq=False)
class OverlapLaw:
    """The law of <X, X'> for two independent draws from a uniform prior on M points."""

    levels: FloatArray  # increasing, up to 1
    log_tails: FloatArray  # log P(<X, X'> >= level)
    log_size: float  # log M
    tolerance: float = 0.0  # the absolute rounding error of the levels

    def rate(self, t: ArrayLike) -> FloatArray:
        overlaps = np.asarray(t)
        if overlaps.dtype.kind not in "biuf":
            raise TypeError(f"t must be real numbers, not {t!r}")
        if not np.all(np.abs(overlaps) <= 1 + _ROUNDING):
            raise ValueError(f"t must be from -1 to 1, not {t!r}")
        # A t that is a level but for rounding must count that level.
        lowered = overlaps - _ROUNDING * np.abs(overlaps) - self.tolerance
        place = np.minimum(np.searchsorted(self.levels, lowered), self.levels.size - 1)
        return np.abs(self.log_tails[place]) / self.log_size

    def condition(self) -> OverlapCondition:
        # r is constant up to each level while 2t / (1 + t) rises, so the levels are the worst t.
        first = np.searchsorted(self.levels, 0)
        levels = self.levels[first:]
        shortfalls = 2 * levels / (1 + levels) + self.log_tails[first:] / self.log_size
        worst = shortfalls.argmax()
        floor = (2 * self.log_size) ** -0.5
        if shortfalls[worst] <= _ROUNDING + 2 * self.tolerance:
            return OverlapCondition(0.0, 1.0, floor)  # equality always holds at t = 1
        return OverlapCondition(float(shortfalls[worst]), float(levels[worst]), floor)


def _sparse_law(p: int, k: int, d: int) -> OverlapLaw:
    """Supports that differ in i indices overlap by (1 - i / k)^d; C(k, i) C(p - k, i) do."""
    p, k, d = checked_sizes(p, k, d)
    most = min(k, p - k)
    if most == 0:
        raise ValueError(f"k = p = {p} leaves one support, which has no overlap rate: lower k")
    if most > _MAX_LEVELS:
        raise ValueError(f"the overlap takes {most + 1:,} values, and the limit is {_MAX_LEVELS:,}")
    moved = np.arange(most + 1.0)
    ratios = (k - moved[:-1]) * (p - k - moved[:-1]) / moved[1:] ** 2
    log_counts = np.logaddexp.accumulate(np.append(0, np.log(ratios).cumsum()))
    levels = ((k - moved) / k) ** d
    return OverlapLaw(levels[::-1], (log_counts - log_counts[-1])[::-1], float(log_counts[-1]))


def overlap_rate(t: ArrayLike, p: int, k: int, d: int) -> FloatArray:
    """r(t) = -log P(<X, X'> >= t) / log C(p, k) for two independent signals, exactly."""
    return _sparse_law(p, k, d).rate(t)


def overlap_condition(p: int, k: int, d: int) -> OverlapCondition:
    """How nearly the sparse prior meets the condition of Theorem 1."""
    return _sparse_law(p, k, d).condition()


def sparsity_conditions(p: int, k: int, d: int) -> SparsityConditions:
    """How far (p, k, d) is from the regimes of Theorem 2 (MEP) and Theorem 3 (constrained MMSE)."""
    p, k, d = checked_sizes(p, k, d)
    if p == 1:
        raise ValueError("p must be at least 2, not 1")
    mep, mmse = 1 / (4 * d - 1), 1 / (2 * d - 1)
    return SparsityConditions(mep, k / math.log(p) ** mep, mmse, k / math.log(p) ** mmse)
