"""From a maximum to a result: the sign rule, undetermined rows and agreement."""

import math
from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.data import DataMatrix
from pmle.data.components import connected_components
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.result import Fit, cosines
from pmle.fitting.robust import ROBUST_LOSSES
from pmle.fitting.search import Maximum, Settings
from pmle.spaces import Space, one_modulus

_NAMED_OUTLIERS = 3
_OUTLYING = 10  # widths of the robust loss


def as_fit(found: Maximum, matrix: DataMatrix, gap: float | None) -> Fit:
    """No x has a larger objective by more than `gap`."""
    target, settings, n = found.target, found.settings, matrix.n
    counts = target.partner_sums(np.ones(n))
    undetermined = counts == 0
    if settings.null == "degree" or one_modulus(settings.space):
        undetermined |= _isolated(found, counts, settings)
    components = _components(matrix, counts, settings)
    if components is not None:
        undetermined |= components != 0
    penalty, x = settings.penalty, found.x + 0.0
    if penalty is None or np.array_equal(penalty(x), penalty(-x)):
        x = _with_standard_sign(x, undetermined, settings.space)
    affinities = None
    if found.affinities is not None:
        plus, across, minus = found.affinities[:: 1 if x @ found.x > 0 else -1]
        affinities = np.array([[plus, across], [across, minus]])
    if settings.size is None and not target.ridge and penalty is None:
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
        affinities=affinities,
        components=components,
        outliers=_outliers(found, matrix) if settings.scaled in ROBUST_LOSSES else (),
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


def _components(
    matrix: DataMatrix, counts: FloatArray, settings: Settings
) -> NDArray[np.intp] | None:
    """Each row's connected component, numbered by size, if several have a sign of their own."""
    # With no null, a 0 couples two rows no more than a missing pair does.
    through_zeros = settings.null is not None or settings.scaled is None or not matrix.zeros
    if not (settings.penalty or settings.space).symmetric or (
        through_zeros and np.min(counts[counts > 0]) >= np.count_nonzero(counts) / 2
    ):
        return None
    labels = connected_components(matrix, through_zeros)
    sizes = np.bincount(labels)
    if np.count_nonzero(sizes > 1) < 2:
        return None
    return np.argsort(np.argsort(-sizes, kind="stable"))[labels]


def _outliers(found: Maximum, matrix: DataMatrix) -> tuple[tuple[Hashable, Hashable, float], ...]:
    """The few entries that lie farthest from the centre, if no ordinary noise would reach them."""
    target = found.target
    width = target.kernel[2]
    plain = PseudoLikelihood(target.storage, target.pairs, target.threads, centre=target.centre)
    rows, columns, entries = plain.run(lambda passes: passes.farthest(_NAMED_OUTLIERS))
    return tuple(
        (matrix.name(i), matrix.name(j), entry + target.centre)
        for i, j, entry in zip(rows, columns, entries, strict=True)
        if abs(entry) > _OUTLYING * width
    )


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
