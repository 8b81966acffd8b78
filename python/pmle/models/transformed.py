"""An entry-wise transformation of a spiked Gaussian matrix."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, check_fields, finite_number, floats
from pmle.models.differences import first_derivative
from pmle.models.outcomes import Flat, Outcomes, Scored
from pmle.models.preimages import CORE, Preimages
from pmle.models.quadrature import normal
from pmle.models.user_function import UserModel

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_NEGLIGIBLE_LOG = 50.0


@dataclass(frozen=True, eq=False, repr=False)
class Transformed(UserModel):
    """y = function(snr w + z), with z standard normal.

    The function may have level stretches, jumps and turning points. As a loss this is the exact
    log-likelihood: a log-probability at a level's value, and a log-density elsewhere.

    Attributes:
        function: Applied to each entry.
        snr: The signal-to-noise ratio, which multiplies w = x_i x_j / sqrt N.
    """

    function: Callable[[Any], Any]
    snr: float

    analytic = True

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"Transformed needs a function of one array, not {self.function!r}")
        check_fields(self, snr=finite_number)

    def __call__(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return self._posterior(y, w)[0]

    def derivative(self, y: ArrayLike, w: ArrayLike) -> FloatArray:
        return self.snr * self._posterior(y, w)[1]

    def curvature(self, y: ArrayLike) -> FloatArray:
        _, mean, square = self._posterior(y, 0.0)
        return self.snr**2 * (1 - square + mean**2)

    @property
    def score_terms(self) -> float:
        # The score averages z over the branches, whose weights come from differences.
        return 100 * abs(self.snr)

    def sample(self, w: ArrayLike, generator: np.random.Generator) -> FloatArray:
        y = self._evaluate(self.snr * floats(w) + generator.standard_normal(np.shape(w)))
        if not np.isfinite(y).all():
            raise ValueError(f"the transformation in {self!r} gave {y[~np.isfinite(y)][0]}")
        return y

    @cached_property
    def outcomes(self) -> Outcomes:
        middles = self._preimages.middles
        points = np.r_[np.linspace(0, 5, 200) + 1e-3 * math.pi, middles[np.abs(middles) < 5]]
        right, left = self._evaluate(points), self._evaluate(-points)
        measure = normal(0.0, 1.0, marks=middles[np.abs(middles) < CORE])
        if np.abs(right - left).max() <= 1e-12 * np.ptp(right):
            return Flat(measure, self._evaluate)
        return Scored(measure, lambda z: self.snr * z, self._evaluate)

    @cached_property
    def _preimages(self) -> Preimages:
        return Preimages(self._evaluate)

    def _posterior(self, y: ArrayLike, w: ArrayLike) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The log-likelihood, and the mean and mean square of z given y."""
        y, shift = np.broadcast_arrays(floats(y), self.snr * floats(w))
        logs, means, squares = np.full(y.size, -np.inf), np.zeros(y.size), np.zeros(y.size)
        with np.errstate(all="ignore"):
            for index, log, mean, square in self._branches(y.ravel(), shift.ravel()):
                logs[index] = total = np.logaddexp(logs[index], log)
                share = np.exp(log - total)
                means[index] += share * (mean - means[index])
                squares[index] += share * (square - squares[index])
        means[np.isneginf(logs)] = np.nan
        return logs.reshape(y.shape), means.reshape(y.shape), squares.reshape(y.shape)

    def _branches(self, y: FloatArray, shift: FloatArray) -> Iterator[tuple[Any, ...]]:
        """The same three, for each part of the line that maps to y and is not too far out."""
        from scipy.special import log_ndtr

        for index, low, high in self._preimages.intervals(y):
            ends = np.array([low, high]) - shift[index]
            # The lower tail has the digits, so reflect an interval that lies above 0.
            lower, upper = log_ndtr(np.where(ends[0] > 0, -ends[::-1], ends))
            log = upper + np.log(-np.expm1(lower - upper))
            heights = np.exp(-(ends**2) / 2 - _LOG_ROOT_TWO_PI - log)
            moments = np.where(np.isfinite(ends), ends * heights, 0.0)
            yield index, log, heights[0] - heights[1], 1 + moments[0] - moments[1]
        nearest = np.full(y.size, np.inf)  # the least z^2 found so far

        def matters(low: float, high: float) -> np.ndarray:
            return (shift.clip(low, high) - shift) ** 2 < nearest + 2 * _NEGLIGIBLE_LOG

        for index, roots in self._preimages.points(y, matters):
            slopes = first_derivative(lambda _, at: self._evaluate(at), 0.0, roots)
            z = roots - shift[index]
            nearest[index] = np.minimum(nearest[index], z**2)
            log = -(z**2) / 2 - _LOG_ROOT_TWO_PI - np.log(np.fmax(np.abs(slopes), 1e-300))
            yield index, log, z, z**2
