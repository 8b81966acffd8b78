"""Robust losses that take their centre, width and snr from the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.estimation import Status
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.maximum import Maximum, Search, find_maximum
from pmle.fitting.nulls import NullName
from pmle.fitting.observations import Observations
from pmle.fitting.scale import ScaleFamily, best_of, check_magnitude, fit_scale
from pmle.fitting.targets import largest_w, with_null
from pmle.inputs import DataMatrix
from pmle.models import Huber, Likelihood, Model

_SAMPLE_PAIRS = 200_000
_NORMAL_MAD = 0.6744897501960817
_REWEIGHTINGS = 20
_WIDEST = 1e145  # Huber's loss is in the square of the data's units
_FARTHEST = 1e150  # widths; no w could change a larger residual, and its square would overflow
_SETTLED = 1e-3  # of the slope, which the sample gives less precisely than this


def _in_widths(y: FloatArray, centre: FloatArray | float, width: float) -> FloatArray:
    return np.clip((y - centre) / width, -_FARTHEST, _FARTHEST)


@dataclass(frozen=True)
class _CauchyLoss:
    snr: float
    width: float

    def __call__(self, y: FloatArray, w: FloatArray) -> FloatArray:
        return -0.5 * np.log(_in_widths(y, self.snr * w, self.width) ** 2 + 1)


@dataclass(frozen=True)
class _Kind:
    width: float  # in standard deviations, for 95% efficiency under normal noise
    weight: Callable[[FloatArray], FloatArray]  # score(r) / r, with r in widths
    loss: Callable[[float, float], Model]  # from the snr and the width


ROBUST_LOSSES = {
    "huber": _Kind(1.345, lambda r: 1 / np.maximum(np.abs(r), 1), Huber),
    "cauchy": _Kind(
        2.385,
        lambda r: 1 / (r * r + 1),
        lambda snr, width: Likelihood(_CauchyLoss(snr, width)),
    ),
}


def fit_robustly(
    matrix: DataMatrix,
    name: str,
    null: NullName | DataMatrix | None,
    alpha: Alpha,
    search: Search,
    signs: tuple[float, ...],
) -> Maximum:
    """Least squares on the loss's scores finds x and the scale; then the loss itself is fitted."""
    kind, space = ROBUST_LOSSES[name], search.space
    null_name = null if isinstance(null, str) else None
    data = Observations(matrix, null if isinstance(null, DataMatrix) else None)
    rows, columns, y = data.sample(_SAMPLE_PAIRS)
    centre = float(np.median(y)) if null_name else 0.0
    # Entries that equal the centre, as most of a sparse graph's do, say nothing of the width.
    deviations = np.abs(y - centre)[y != centre]
    width = kind.width * float(np.median(deviations)) / _NORMAL_MAD if deviations.size else 1.0
    if name == "huber":
        check_magnitude(width, _WIDEST)

    family = ScaleFamily.of(_scores(data, kind, centre, width, null_name), space, null_name, alpha)
    first = best_of([fit_scale(family, search, sign) for sign in signs])
    x, restarts, joint = first.x, first.restarts, family.joint
    del family, first  # the scores are large

    w = x[rows] * x[columns] / np.sqrt(matrix.n)
    shift, snr = _regression(_in_widths(y, centre, width), w, kind, intercept=null_name is not None)
    loss = kind.loss(snr * width, width)
    data = replace(data, centre=centre + shift * width)
    plain = PseudoLikelihood(data, loss, largest_w(space, matrix.n))
    # The regression has fitted the offset together with x, so there is no mean left to remove.
    target = with_null(plain, None if joint else null_name, alpha)
    unit = -float(loss(width, 0.0))
    found = find_maximum(target, search.also_from(x, only_near=True).settling_ties(unit))
    status: Status = "time_limit" if search.expired else "heuristic"
    return found._replace(status=status, restarts=restarts)


def _scores(
    data: Observations, kind: _Kind, centre: float, width: float, null: NullName | None
) -> DataMatrix:
    def score(values: FloatArray) -> FloatArray:
        residuals = _in_widths(values, centre, width)
        return residuals * kind.weight(residuals)

    scores = np.empty((data.n, data.n), np.float32)
    no_edge = score(np.zeros(1)) if null == "degree" else 0.0

    def fill(rows: slice) -> None:
        scores[rows] = score(data.entries(rows)) - no_edge

    with np.errstate(invalid="ignore"):  # on the diagonal
        data.passes.each(fill, data.passes.row_runs)
    return DataMatrix(scores, missing=data.matrix.missing)


def _regression(y: FloatArray, w: FloatArray, kind: _Kind, intercept: bool) -> tuple[float, float]:
    """The intercept and slope of y on w, by iteratively reweighted least squares."""
    unit = np.abs(w).max(initial=0.0) or 1.0
    design = np.array([np.full(len(w), float(intercept)), w / unit])
    coefficients = np.zeros(2)
    for _ in range(_REWEIGHTINGS):
        weighted = design * kind.weight(y - coefficients @ design)
        previous, coefficients = coefficients, np.linalg.lstsq(weighted @ design.T, weighted @ y)[0]
        if np.abs(coefficients - previous).max() <= _SETTLED * abs(coefficients[1]):
            break
    return float(coefficients[0]), float(coefficients[1] / unit)
