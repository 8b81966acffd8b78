"""psi along the overlap M, and the barrier on the way from M = 0 to the maximum."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, whole_number
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.beta import Alpha
from pmle.signals import Signal
from pmle.spaces import SpaceLike
from pmle.theory.predictions import Prediction
from pmle.theory.problem import Problem
from pmle.theory.solver import predict

_POINTS, _MAX_POINTS = 21, 1001
_TOLERANCE = 1e-6
_BETWEEN = 64  # values of the interpolant in each gap between points


@dataclass(frozen=True, eq=False)
class Profile(Displayed):
    """psi at each overlap M, maximised over S and v.

    Attributes:
        overlap: M, from 0, or the nearest that the space allows, to the M of the greatest value or,
            if that is 0, as far as the space allows.
        value: psi at each, per site.
        error: A bound on its error.
        slope: d psi / dM.
        norm: The best S.
        barrier: The most that psi falls on the way from the start to the maximum; 0 if it only
            rises.
        barrier_overlap: The M at the bottom of that fall, and otherwise not a number.
    """

    overlap: FloatArray
    value: FloatArray
    error: FloatArray
    slope: FloatArray
    norm: FloatArray
    barrier: float
    barrier_overlap: float

    @property
    def trapped(self) -> bool:
        """Whether a climb from M = 0 stops at a lesser maximum."""
        return self.barrier > 0


def profile(
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike,
    alpha: Alpha = None,
    points: int = _POINTS,
    tol: float = _TOLERANCE,
    *,
    inverse_temperature: float | None = None,
    field: float = 0.0,
    covariance: Mapping[int, float] | None = None,
    steps: int | None = None,
    **options: Any,
) -> Profile:
    """psi at `points` values of M, each to `tol`. The other arguments are those of `solve`."""
    problem = Problem.checked(
        beta, signal, space, alpha, inverse_temperature, field, covariance, **options
    )
    count = whole_number("points", points, 3, _MAX_POINTS)
    return profile_of(predict(Prediction, problem, tol, steps), count, tol)


def profile_of(whole: Prediction, count: int = _POINTS, tol: float = _TOLERANCE) -> Profile:
    problem = whole._problem
    if np.isnan(whole.value):
        raise ValueError(f"there is no profile to draw. {whole.message}")
    if whole.regime == "negative score":
        problem = replace(problem, mean=whole.mean)
    ends = sum(
        row.share
        * row.factors[1]
        * row.signal.weights
        @ np.sort(np.outer(row.signal.atoms, [row.site.space.low, row.site.space.high]))
        for row in problem.rows
    ) + np.zeros(2)
    start = float(np.clip(0, *ends))
    climbs = abs(whole.overlap - start) > 1e-6 * np.ptp(ends)
    far = whole.overlap if climbs else float(max(ends, key=lambda end: (abs(end - start), end)))
    # The points crowd towards the start, where a shallow trap is narrow.
    overlap = start + (far - start) * np.linspace(0, 1, count) ** 1.5

    slices = []
    with Progress("profile") as progress:
        for each in overlap.tolist():
            at_peak = climbs and each == overlap[-1]
            sliced = replace(problem, overlap=each)
            slices.append(whole if at_peak else predict(Prediction, sliced, tol, whole._steps))
            progress(len(slices) / count)
    value, error, norm, lam = np.array(
        [(each.value, each.error, each.norm, each.multipliers.lam) for each in slices]
    ).T
    slope = problem.strengths[0] * overlap ** (problem.order - 1) - lam
    barrier = _barrier(overlap, value, error, slope) if climbs else (0.0, np.nan)
    return Profile(overlap, value, error, slope, norm, *barrier)


def _barrier(
    overlap: FloatArray, value: FloatArray, error: FloatArray, slope: FloatArray
) -> tuple[float, float]:
    """The deepest fall, and its M. Between points psi is Hermite's cubic."""
    kept = np.isfinite(value)
    overlap, value, error, slope = overlap[kept], value[kept], error[kept], slope[kept]
    falls = np.maximum.accumulate(value - error) - (value + error)
    if not falls.max() > 0:
        return 0.0, np.nan
    u = np.linspace(0, 1, _BETWEEN + 1)[:, None]
    widths, rises = np.diff(overlap), np.diff(value)
    # At an end of the domain the slope is unknown or infinite, so there the chord stands in.
    limit = 3 * np.abs(rises).max()
    first, second = (
        np.nan_to_num(ends * widths - rises).clip(-limit, limit) for ends in (slope[:-1], slope[1:])
    )
    curve = (value[:-1] + u * rises + u * (1 - u) * ((1 - u) * first - u * second)).ravel("F")
    falls = np.maximum.accumulate(curve) - curve
    return float(falls.max()), float((overlap[:-1] + u * widths).ravel("F")[falls.argmax()])
