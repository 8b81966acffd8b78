"""The values by which a user's function, law or `Model` subclass is known.

Sweep files hold sketches of these values, so the points cannot change. They come from plain
arithmetic alone, which rounds alike everywhere.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, floats
from pmle._laws import Law
from pmle.models import Model
from pmle.models.outcomes import Scored, Shifted
from pmle.models.sums import Measure, bulk_width

_SIZES = np.outer(np.ldexp(1.0, np.arange(-12, 12)), 1 + np.arange(16) / 16.3).ravel()
_FIXED = np.r_[_SIZES, -_SIZES, np.arange(-8.0, 33.0)]
_SIGNALS = np.array([0.0, 1e-4, -0.003, 0.02, -0.11, 0.7, -2.3])
# These avoid round numbers, at which a function or a quantile is apt to jump.
_NORMAL_RANGE = (np.arange(-2048, 2048) + 0.37) / 256
_SHARES = (np.arange(40) + 0.37) / 40
_LEVELS = np.r_[0.00137, 0.0137, (np.arange(12) + 0.537) / 12, 0.9873, 0.99873]

_TAILS = np.array([1e-12, 1e-8, 1e-5])


def spanning_outcomes(model: Model) -> list[float]:
    """A few outcomes, from one far tail of the model to the other; none if it is not a law."""
    try:
        outcomes = model.outcomes
        tails = outcomes.measure.quantile_function()(np.r_[_TAILS, 1 - _TAILS])
        y = np.r_[outcomes.measure.typical, tails]
        y = outcomes.transform(y) if isinstance(outcomes, Scored) else y
    except Exception:  # the prediction reports it
        return []
    return np.unique(y[np.isfinite(y)]).tolist()


def of_outcomes(function: Callable[..., Any], span: list[float]) -> FloatArray:
    """function(y), at fixed points and throughout the `span` of outcomes."""
    return _values(function, _outcomes(span)[None])


def of_pairs(function: Callable[..., Any], span: list[float], support: list[float]) -> FloatArray:
    """function(y, w), at those points and on a discrete `support`."""
    pairs = np.meshgrid(np.r_[_outcomes(span), support], _SIGNALS, indexing="ij")
    return _values(function, np.reshape(pairs, (2, -1)))


def of_transformation(function: Callable[..., Any]) -> FloatArray:
    return _values(function, np.r_[_FIXED, _NORMAL_RANGE][None])


def of_law(law: Law, span: list[float]) -> FloatArray:
    """Its quantiles, and its density between them and at the outcomes."""
    quantiles = law.quantiles(_LEVELS)
    points = np.r_[_between(quantiles), _outcomes(span)]
    return np.r_[quantiles, _values(law.log_density, points[None])]


def of_attribute(model: Model, name: str) -> FloatArray:
    """A number or a tuple of them; NaN for None."""
    return _attempt(lambda: getattr(model, name))


def of_draws(model: Model) -> FloatArray:
    levels = np.array([-0.003, 0.0, 0.001])
    return _attempt(lambda: model.sampler(levels)(np.tile(levels, 400), np.random.default_rng(0)))


def of_outcome_law(model: Model, span: list[float]) -> FloatArray:
    """The means of a bump at each outcome of the span, and how w moves them."""

    def means(measure: Measure, transform: Any = np.asarray, weight: Any = np.ones_like) -> Any:
        centres = floats(span)

        def bumps(z: FloatArray) -> tuple[FloatArray, FloatArray]:
            distances = (transform(z) - centres[:, None]) / (bulk_width(centres) or 1.0)
            values = weight(z) / (1 + distances**2)
            return values, np.abs(values)

        return measure.expect(bumps, exact=True).value

    def both() -> Any:
        law = model.outcomes
        if isinstance(law, Scored):
            moved = means(law.measure, law.transform, law.score)
            return np.r_[means(law.measure, law.transform), moved]
        moved = law.snr if isinstance(law, Shifted) else means(law.at(law.step))
        return np.r_[means(law.measure), moved]

    return _attempt(both)


def _outcomes(span: list[float]) -> FloatArray:
    return np.r_[_FIXED, span, _between(floats(span))]


def _between(ends: FloatArray) -> FloatArray:
    """Points between each end and the next, and the integers nearest to them, for counts."""
    points = (ends[:-1, None] + np.diff(ends)[:, None] * _SHARES).ravel()
    return np.r_[points, np.unique(np.rint(points))]


def _attempt(compute: Callable[[], Any]) -> FloatArray:
    try:
        with np.errstate(all="ignore"):
            return floats(compute()).ravel()
    except Exception:
        return np.array([math.nan])


def _values(function: Callable[..., Any], points: FloatArray) -> FloatArray:
    """At each column of `points`; NaN where the function fails, as it may outside its domain."""
    values, count = _attempt(lambda: function(*points.copy())), points.shape[1]
    if values.size == count:
        return values
    if count == 1:
        return np.array([math.nan])
    parts = np.array_split(points, min(count, 64), axis=1)
    return np.concatenate([_values(function, part) for part in parts])
