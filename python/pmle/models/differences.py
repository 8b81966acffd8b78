"""Derivatives in w of a function g(y, w) that comes with none, outcome by outcome.

Each outcome finds its own step, so the scale of w, a kink nearby and an outlier all do no harm.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray

Function: TypeAlias = Callable[[FloatArray, FloatArray], FloatArray]

EPSILON = float(np.finfo(np.float64).eps)

_OFFSETS = np.arange(-3.0, 4.0)[:, None]
# Rows: the first and second derivatives to sixth order, and the fifth and sixth differences.
_STENCILS = np.array(
    [
        np.array([-1, 9, -45, 0, 45, -9, 1]) / 60,
        np.array([2, -27, 270, -490, 270, -27, 2]) / 180,
        np.array([-1, 4, -5, 0, 5, -4, 1]) / 60,
        np.array([1, -6, 15, -20, 15, -6, 1]) / 90,
    ]
)
_FIRST_EXPONENT = -8.0
_FLAT_EXPONENT = 40.0  # a function that has not moved by such a step is taken as constant
_TOLERANCE = {1: 1e-9, 2: 1e-7}
_ROUNDS = 14
_BLOCK = 4096
_PILOT = 32


def first_derivative(g: Function, y: ArrayLike, w: ArrayLike) -> FloatArray:
    return _derivative(g, y, w, 1)


def second_derivative(g: Function, y: ArrayLike, w: ArrayLike) -> FloatArray:
    return _derivative(g, y, w, 2)


def _derivative(g: Function, y: ArrayLike, w: ArrayLike, order: int) -> FloatArray:
    outcomes, at = np.broadcast_arrays(np.asarray(y, np.float64), np.asarray(w, np.float64))
    shape, outcomes, at = outcomes.shape, outcomes.ravel(), at.ravel()
    result = np.empty(outcomes.size)
    exponent = _FIRST_EXPONENT
    with np.errstate(all="ignore"):
        if outcomes.size > _BLOCK:  # a step that suits a few outcomes suits most at the first try
            few = slice(None, None, outcomes.size // _PILOT)
            exponent = np.floor(np.median(_search(g, outcomes[few], at[few], order, exponent)[1]))
        for start in range(0, outcomes.size, _BLOCK):
            block = slice(start, start + _BLOCK)
            result[block] = _search(g, outcomes[block], at[block], order, exponent)[0]
    return result.reshape(shape)


def _search(
    g: Function, y: FloatArray, w: FloatArray, order: int, start: float
) -> tuple[FloatArray, FloatArray]:
    """The best estimates and their log2 steps: shrink on truncation, and grow on rounding."""
    best, least = np.full(y.size, np.nan), np.full(y.size, np.inf)
    chosen, exponent = np.full(y.size, start), np.full(y.size, start)
    too_small, too_large = np.full(y.size, -np.inf), np.full(y.size, np.inf)
    active = np.arange(y.size)
    for attempt in range(_ROUNDS):
        step = np.exp2(exponent)
        values = g(y, w + _OFFSETS * step)
        sums = _STENCILS @ (values - values[3])
        rounding = 2 * EPSILON * np.abs(values).max(axis=0)
        truncation = np.abs(sums[2]) + np.abs(sums[3])
        error = (truncation + rounding) / step**order
        # A step across a kink is a poor one even when, being long, its error looks small.
        resolved = truncation <= 1e-4 * (np.abs(sums[0]) + np.abs(sums[1])) + 4 * rounding
        error = np.where(resolved, error, 1e300 * np.exp2(np.minimum(exponent / 64, 8)))
        better = (error < least[active]) & np.isfinite(sums[order - 1])
        improved = active[better]
        best[improved] = (sums[order - 1] / step**order)[better]
        least[improved], chosen[improved] = error[better], exponent[better]

        shrink = ~(truncation <= 4 * rounding)
        too_large = np.where(shrink, exponent, too_large)
        too_small = np.where(shrink, too_small, exponent)
        flat = (values == values[3]).all(axis=0)
        done = truncation + rounding <= _TOLERANCE[order] * np.abs(sums[order - 1])
        done = np.where(flat, exponent >= _FLAT_EXPONENT, done)
        going = ~done & (too_large - too_small > 1) & np.isfinite(values[3])
        if not going.any():
            break
        stride = np.where(flat, 24.0, min(3.0 + 2 * attempt, 12.0))
        middle = np.floor((too_small + too_large) / 2)
        exponent = np.where(
            np.isfinite(middle), middle, exponent + np.where(shrink, -stride, stride)
        )
        active, y, w, exponent = active[going], y[going], w[going], exponent[going]
        too_small, too_large = too_small[going], too_large[going]
    return best, chosen
