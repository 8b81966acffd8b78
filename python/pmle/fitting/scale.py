"""Least squares whose scale is fitted with x: Y = null + snr x x' / sqrt(N) + noise."""

import math
from dataclasses import replace

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpair
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.nulls import with_alpha, with_null
from pmle.fitting.search import Maximum, Search
from pmle.fitting.spike import spike_strength
from pmle.models import Gaussian
from pmle.spaces import Finite, one_modulus

GROUP_SIGNS = {"attract": (1.0,), "repel": (-1.0,), "either": (1.0, -1.0)}

_FLOAT_RANGE = 1e302


def fit_scale(data: PseudoLikelihood, peak: float, search: Search) -> Maximum:
    """`peak` is the largest size of an entry."""
    space, null, alpha, _, groups, _ = search.settings
    residuals = standardised(data, peak, null)
    if (
        isinstance(space, Finite)
        and search.options.method == "exact"
        and alpha not in ("auto", None, 0)
    ):
        raise ValueError("method='exact' with a ridge needs a loss, such as Gaussian(snr)")
    ends = []
    for sign in GROUP_SIGNS[groups]:
        target = with_alpha(residuals.scaled(sign), null, alpha)
        if isinstance(space, Finite):
            guide = np.empty(0) if one_modulus(space) else _top_eigenpair(target)[1]
            ends.append(search.maximize(target, 1.0, guide))
        else:
            ends.append(
                search.maximize(
                    with_alpha(target.scaled(_interval_strength(target, search)), null, alpha)
                )
            )
    # The first of those that tie up to round-off. It is proven only if all of them are.
    best = ends[-1] if ends[-1].value > ends[0].value + 1e-10 * abs(ends[0].value) else ends[0]
    weakest = max((end.status for end in ends), key=("optimal", "heuristic", "time_limit").index)
    return best._replace(status=weakest, loss=replace(best.loss, mean=residuals.centre))  # type: ignore[type-var]


def standardised(data: PseudoLikelihood, peak: float, null: str | None) -> PseudoLikelihood:
    """Least squares whose scores are the residuals from the null, of root mean square 1."""
    unit = 2.0 ** math.frexp(peak)[1] / 2
    check_magnitude(unit, _FLOAT_RANGE * 1e5)
    target = with_null(replace(data, loss=Gaussian(unit, sigma=unit)), null)
    spread = math.sqrt(target.moments().squares.sum() / (2 * data.pairs))
    # Nulls with a term for each row are fitted by iteration, and less precisely.
    if not spread > (1e-10 if target.null.weights.size else 1e-14):
        raise ValueError(
            "the matrix holds no information: off the diagonal it is constant, or equal to "
            "its null. Check the data, or choose another null"
        )
    check_magnitude(sigma := spread * unit, _FLOAT_RANGE)
    return replace(target, loss=Gaussian(sigma, sigma=sigma), null=target.null.scaled(1 / spread))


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
