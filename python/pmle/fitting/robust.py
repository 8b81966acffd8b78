"""Robust losses that take their centre, width and snr from the data."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.data import DataMatrix
from pmle.data.storage import LowRank
from pmle.fitting.likelihood import SAMPLE_PAIRS, CauchyLoss, PseudoLikelihood
from pmle.fitting.nulls import given_loss
from pmle.fitting.scale import check_magnitude, fit_scale
from pmle.fitting.search import Maximum, Search
from pmle.models import Huber, Likelihood, Model

_EXTREME, _CAP = 10, 3  # times the median of the positive entries
_NORMAL_MAD = 0.6744897501960817
_REWEIGHTINGS = 20
_WIDEST = 1e145  # Huber's loss is in the square of the data's units
_SETTLED = 1e-3  # of the slope, which the sample gives less precisely than this


class _RobustLoss(NamedTuple):
    width: float  # in standard deviations, for 95% efficiency under normal noise
    weight: Callable[[FloatArray], FloatArray]  # score(r) / r, with r in widths
    loss: Callable[[float, float], Model]  # from the snr and the width


ROBUST_LOSSES = {
    "huber": _RobustLoss(1.345, lambda r: 1 / np.maximum(np.abs(r), 1), Huber),
    "cauchy": _RobustLoss(
        2.385, lambda r: 1 / (r * r + 1), lambda snr, width: Likelihood(CauchyLoss(snr, width))
    ),
}


def fit_robustly(data: PseudoLikelihood, search: Search) -> Maximum:
    """Least squares on the loss's scores finds x and the scale; then the loss itself is fitted."""
    space, null, alpha, _, _, name, *_ = search.settings
    kind, centred = ROBUST_LOSSES[str(name)], null not in (None, "matrix")
    rows, columns, y, counts = data.run(lambda passes: passes.sample(10 * SAMPLE_PAIRS))
    centre = _median(y, counts) if centred else 0.0
    # Entries that equal the centre, as most of a sparse graph's do, say nothing of the width.
    others = y != centre
    spread = _median(np.abs(y - centre)[others], counts[others]) if others.any() else 1.0
    width = kind.width * spread / _NORMAL_MAD
    if name == "huber":
        check_magnitude(width, _WIDEST)

    plain = replace(data, loss=kind.loss(width, width), centre=centre)
    unit = -float(plain.loss(width, 0.0))
    search = replace(search, row_nulls=search.row_nulls[:1])  # clipped scores are no product
    if "degree" in (null, *search.row_nulls):
        plain = replace(plain, null=LowRank(float(plain.loss.score(-centre))))
    first = fit_scale(plain.scores(unit**-0.5), 1.0, search)
    x, restarts, joint = first.x, first.restarts, first.target.joint
    null, search = first.settings.null, replace(search, settings=first.settings)
    del first  # the scores are large

    w = x[rows] * x[columns] / np.sqrt(data.n)
    # No w could change a residual beyond this limit, and its square would overflow.
    residuals = np.clip((y - centre) / width, -1e150, 1e150)
    shift, snr = _regression(residuals, w, counts, kind, intercept=centred)
    data, loss = replace(data, centre=centre + shift * width), kind.loss(snr * width, width)
    # The regression has fitted the offset together with x, so there is no mean left to remove.
    target = given_loss(data, loss, space, None if joint else null, alpha)
    near = replace(
        search, options=replace(search.options, restarts=0), starts=np.array([*search.starts, x])
    )
    found = near.maximize(target, unit)
    if found.status == "optimal":  # the scale is a heuristic's
        found = found._replace(status="heuristic")
    return found._replace(restarts=restarts, centre=target.centre)


def capped(data: PseudoLikelihood, matrix: DataMatrix) -> tuple[PseudoLikelihood, float]:
    """The data and their peak; but if any is extreme or negative, clipped to [0, 3 medians]."""
    y = data.run(lambda passes: passes.sample(SAMPLE_PAIRS // 10))[2]
    median = float(np.median(y[y > 0])) if (y > 0).any() else matrix.peak
    if matrix.least == 0 and matrix.peak <= _EXTREME * median:
        return data, matrix.peak
    # Huber's score is the clipped entry.
    half = _CAP * median / 2
    clipped = replace(data, loss=Huber(1 / half, half), centre=half, null=LowRank(-1.0))
    return clipped.scores(1.0), 2.0


def _median(values: FloatArray, counts: FloatArray) -> float:
    if counts.min() == counts.max():
        return float(np.median(values))
    return float(np.quantile(values, 0.5, weights=counts, method="inverted_cdf"))


def _regression(
    y: FloatArray, w: FloatArray, counts: FloatArray, kind: _RobustLoss, intercept: bool
) -> tuple[float, float]:
    """The intercept and slope of y on w, by iteratively reweighted least squares."""
    unit = np.abs(w).max(initial=0.0) or 1.0
    design = np.array([np.full(len(w), float(intercept)), w / unit])
    coefficients = np.zeros(2)
    for _ in range(_REWEIGHTINGS):
        weighted = design * (counts * kind.weight(y - coefficients @ design))
        previous, coefficients = coefficients, np.linalg.lstsq(weighted @ design.T, weighted @ y)[0]
        if np.abs(coefficients - previous).max() <= _SETTLED * abs(coefficients[1]):
            break
    return float(coefficients[0]), float(coefficients[1] / unit)
