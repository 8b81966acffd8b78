"""The noise level of each row and each column, from their residuals."""

import math
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.factorizing.entries import Operator, Pair, Places

#: No row's noise counts as smaller than the typical one's over this. Otherwise a row that fits by
#: chance would draw the fit to itself, and then fit better still.
_QUIETEST = 5.0
_FARTHEST_SHRUNK = 3.0  # standard errors
_MOST_STANDING_OUT = 30
_STRAY = 10.0  # times the median variance; a larger one is the work of an outlier


class Spread(NamedTuple):
    """The law of one side's log noise variances, towards which each estimate is shrunk."""

    mean: float
    variance: float
    least: float = -math.inf

    def shrunk(self, logs: FloatArray, errors: FloatArray) -> FloatArray:
        """The posterior means, but with limited translation, since the law may have outliers."""
        limit = _FARTHEST_SHRUNK * np.sqrt(errors)
        moves = (self.mean - logs) * errors / (self.variance + errors)
        return np.maximum(logs + np.clip(moves, -limit, limit), self.least)


class Rescaling(NamedTuple):
    steps: FloatArray  #: the change of each log variance
    level: float  #: the scores' variance after that
    spread: Spread
    peak: float  #: the largest typical square of a line's large entries, over `level`


def sampling_variance(degrees: FloatArray) -> FloatArray:
    """About that of the logarithm of a chi-squared variable."""
    degrees = np.maximum(degrees, 1)
    return 2 / degrees * (1 + 1.5 / degrees)


def standing_out(logs: FloatArray, entries: int, deviations: float) -> Places:
    """The lines whose log deviation is this far above the rest in a row of `logs`, widest first."""
    logs = logs - np.median(logs, axis=1, keepdims=True)
    # 1.48 median deviations make a standard one, which is no less than the sampling error.
    spreads = np.maximum(1.48 * np.median(np.abs(logs), axis=1), (2 * entries) ** -0.5)
    scores = np.max(logs / spreads[:, None], axis=0)
    places = np.flatnonzero(scores > deviations)
    return places[np.argsort(-scores[places], kind="stable")[:_MOST_STANDING_OUT]]


def rescaling(
    scores: Operator,
    side: int,
    logs: FloatArray,
    counts: FloatArray,
    leverages: Pair,
    response: float,
) -> Rescaling:
    """One side's step towards scores of equal variance.

    `logs` are the log variances by which the scores are now standardised, and `counts` the numbers
    of observed entries. `response` is the slope of the scores' log variance in the noise's.
    """
    squares = np.maximum(scores.power_sums(side, 2), 1e-30)
    peaks = np.maximum(scores.power_sums(side, 4) / squares, 1e-30)  # a large entry's square
    # The fit has absorbed a part of the noise, and more of it where few entries are observed.
    seen = counts / scores.shape[1 - side]
    own, others = leverages[side] / seen.mean(), leverages[1 - side].mean() / seen
    free = np.maximum(1 - own, 0.2) * np.maximum(1 - others, 0.2)
    variances = squares / (counts * free)
    errors = (peaks / squares - 1 / counts) / response**2
    errors = np.maximum(errors, sampling_variance(counts * free))

    found = np.log(variances)
    found = logs + (found - found.mean()) / response
    least = float(np.median(found)) - 2 * math.log(_QUIETEST) if side == 0 else -math.inf
    spread = Spread(found.mean(), max(found.var() - errors.mean(), 0.0), least)
    steps = spread.shrunk(found, errors) - logs
    variances *= np.exp(-response * steps)
    level = float(np.minimum(variances, _STRAY * np.median(variances)).mean())
    # In a nearly empty column, one entry could otherwise stand out as a factor of its own.
    largest = max(math.sqrt(math.prod(scores.shape)) / 4, 25) * level
    steps = np.maximum(steps, np.log(peaks / seen / largest) / response)
    return Rescaling(steps, level, spread, peaks.max() / level)
