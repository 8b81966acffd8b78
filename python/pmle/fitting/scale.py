"""Least squares whose scale is fitted with x: Y = null + snr x x' / sqrt(N) + noise."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpair
from pmle.fitting.diagnostics.spike import spike_strength
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.nulls import with_alpha, with_null
from pmle.fitting.row_effects import EVIDENCE, even_rows_fit
from pmle.fitting.search import GROUP_SIGNS, Maximum, Search, best_of
from pmle.models import Gaussian
from pmle.spaces import Finite, one_modulus

_FLOAT_RANGE = 1e302


def fit_scale(data: PseudoLikelihood, peak: float, search: Search) -> Maximum:
    """`peak` is the largest size of an entry. The null "auto" is the mean, or one for each row."""
    space, null, alpha, *_ = search.settings
    if search.options.method == "exact" and alpha not in ("auto", None, 0):
        raise ValueError("method='exact' with a ridge needs a loss, such as Gaussian(snr)")
    if null != "auto":
        return _fit_residuals(*standardised(data, peak, null), search)
    residuals, kurtosis = standardised(data, peak, "mean")

    @cache
    def with_rows() -> tuple[str, PseudoLikelihood, float]:
        fits = [(name, *standardised(data, peak, name)) for name in search.row_nulls]
        gain = data.pairs * math.log(fits[0][1].spread / fits[-1][1].spread)
        return fits[-1] if gain > EVIDENCE else fits[0]

    def plain() -> Maximum:
        return _fit_residuals(residuals, kurtosis, search.using(null="mean"))

    # A signal of one sign is itself a row effect; and row effects that leave nothing may be groups.
    with suppress(NoInformation):
        if space.low < 0 < space.high:
            even = even_rows_fit(residuals, lambda: with_rows()[1], search.settings.groups, plain)
            return even or _fit_residuals(*with_rows()[1:], search.using(null=with_rows()[0]))
    return plain()


def _fit_residuals(residuals: PseudoLikelihood, kurtosis: float, search: Search) -> Maximum:
    space, null, alpha, _, groups, *_ = search.settings

    def fit(target: PseudoLikelihood) -> Maximum:
        if not isinstance(space, Finite):
            return search.maximize(
                with_alpha(target.scaled(_interval_strength(target, search)), space, null, alpha)
            )
        guide = np.empty(0) if one_modulus(space) else _top_eigenpair(target)[1]
        return search.maximize(with_alpha(target, space, null, alpha), 1.0, guide)

    best = best_of([fit(residuals.scaled(sign)) for sign in GROUP_SIGNS[groups]])
    spread = residuals.spread
    loss = Gaussian(best.target.gain * spread * spread, residuals.centre, spread)
    return best._replace(loss=loss, kurtosis=kurtosis)


class NoInformation(ValueError):
    """The null explains every entry."""


def standardised(
    data: PseudoLikelihood, peak: float, null: str | None
) -> tuple[PseudoLikelihood, float]:
    """Least squares whose scores are the standardised residuals; and their kurtosis."""
    unit = 2.0 ** math.frexp(peak)[1] / 2
    check_magnitude(unit, _FLOAT_RANGE * 1e5)
    target = with_null(replace(data, loss=Gaussian(unit, sigma=unit)), null)
    moments = target.moments()
    spread = math.sqrt(moments.squares.sum() / (2 * data.pairs))
    # Nulls with a term for each row are fitted by iteration, and less precisely.
    if not spread > (1e-10 if target.null.weights.size else 1e-14):
        raise NoInformation(
            "the matrix holds no information: off the diagonal it is constant, or equal to "
            "its null. Check the data, or choose another null"
        )
    check_magnitude(sigma := spread * unit, _FLOAT_RANGE)
    target = replace(target, loss=Gaussian(sigma, sigma=sigma), null=target.null.scaled(1 / spread))
    return target, float(moments.fourths.sum()) / (2 * data.pairs) / spread**4


def check_magnitude(spread: float, largest: float) -> None:
    if not 1 / largest < spread < largest:
        raise ValueError(
            f"the entries vary by about {spread:.0e}, which is too extreme for double precision; "
            "multiply the matrix by a constant, which changes no label"
        )


def _top_eigenpair(target: PseudoLikelihood) -> tuple[float, FloatArray]:
    """Of the scores, scaled so that the spectrum of pure noise ends at 2."""
    times, unit = target.product(), math.sqrt(2 * target.pairs / target.n)
    start = np.random.default_rng(0).standard_normal(target.n)
    return top_eigenpair(lambda x: times(x) / unit, start, 1e-3)


def _interval_strength(target: PseudoLikelihood, search: Search) -> float:
    """The strength at which entries spread evenly over the interval give the observed spike."""
    space, null = search.settings[:2]
    variance, mean_square = (space.high - space.low) ** 2 / 12, (space.high + space.low) ** 2 / 4
    if null == "mean":  # the top eigenvalue of x x' less its mean, per site
        spike = (variance + math.sqrt(variance * (variance + 4 * mean_square))) / 2
    else:
        spike = variance + mean_square * (null not in ("degree", "rows"))
    observed_share = 2 * target.pairs / target.n**2
    return spike_strength(_top_eigenpair(target)[0]) / math.sqrt(observed_share) / spike
