"""From a maximum to a result: the sign rule, undetermined rows and agreement."""

import math

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.fitting.result import Fit, cosines
from pmle.fitting.search import Maximum, Settings
from pmle.inputs import DataMatrix
from pmle.spaces import Space, one_modulus


def as_fit(found: Maximum, matrix: DataMatrix, settings: Settings, gap: float | None) -> Fit:
    """No x has a larger objective by more than `gap`."""
    target, n = found.target, matrix.n
    counts = target.partner_sums(np.ones(n))
    undetermined = counts == 0
    if settings.null == "degree" or one_modulus(settings.space):
        undetermined |= _isolated(found, counts, settings)
    x = _with_standard_sign(found.x, undetermined, settings.space)
    if settings.size is None and not target.ridge:
        x[counts == 0] = settings.space.project(0.0)
    return Fit(
        x=x,
        value=found.value / n,
        status=found.status,
        bound=None if gap is None else (found.value + gap) / n,
        margins=np.where(undetermined, 0.0, found.margins),
        undetermined=undetermined,
        agreement=_agreement(found.restarts, x, ~undetermined),
        restarts=len(found.restarts),
        settings=settings,
        loss=found.loss,
        centre=found.centre,
        matrix=matrix,
        _target=target,
    )


def _isolated(found: Maximum, counts: FloatArray, settings: Settings) -> NDArray[np.bool_]:
    """A graph's isolated nodes."""
    levels = found.target.run(lambda passes: passes.row_levels())
    level = ~np.isnan(levels)
    others = found.x[~level & (counts > 0)]
    # These nulls ignore an added constant, so any row that treats both groups alike is isolated.
    if settings.null in ("mean", "rows") and others.size and np.ptp(others) > 0:
        return (levels == 0) | (level & (counts >= len(counts) / 2))
    return levels == 0


def _with_standard_sign(x: FloatArray, undetermined: NDArray[np.bool_], space: Space) -> FloatArray:
    """Of x and -x, the one with a positive sum, or else a positive first non-zero entry."""
    known = x[~undetermined & (x != 0)]
    if not known.size or not (space.symmetric or np.array_equal(space.project(-x), -x)):
        return x + 0.0
    total = known.sum()
    leading = total if abs(total) > 1e-9 * np.abs(known).sum() else known[0]
    return math.copysign(1.0, leading) * x + 0.0


def _agreement(restarts: FloatArray, x: FloatArray, known: NDArray[np.bool_]) -> float:
    if len(restarts) < 2:
        return math.nan
    same = ((restarts == x) | ~known).all(axis=1)  # covers x = 0, which has no cosine
    return float(np.where(same, 1.0, np.nan_to_num(cosines(restarts * known, x * known))).mean())
