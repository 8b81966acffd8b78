"""From a maximum to a result: the sign rule, margins, undetermined rows and agreement."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.fitting.expansion import one_modulus
from pmle.fitting.maximum import Maximum
from pmle.fitting.observations import Observations
from pmle.fitting.polish import Moves
from pmle.fitting.result import Fit, Settings, cosines
from pmle.inputs import DataMatrix
from pmle.spaces import Finite


def read_estimate(found: Maximum, settings: Settings) -> Fit:
    target, space = found.target, settings.space
    undetermined = _without_information(target.data, found.x, settings)
    x = found.x
    if isinstance(space, Finite):
        moves = found.moves or Moves.on(target, x, space)
    else:
        moves = Moves(target, x, np.array([x, space.project(space.low + space.high - x)]))
    margins = _margins(moves, settings)
    x = _with_standard_sign(x, undetermined, settings)
    if settings.size is None and not target.ridge:
        x = np.where(target.data.counts == 0, space.project(0.0), x)
    gap = 0.0 if found.status == "optimal" else found.gap
    return Fit(
        x=x,
        value=moves.value / len(x),
        status=found.status,
        bound=None if gap is None else (moves.value + gap) / len(x),
        margins=np.where(undetermined | (np.abs(margins) <= moves.tolerance), 0.0, margins),
        undetermined=undetermined,
        agreement=_agreement(found.restarts, x, ~undetermined),
        restarts=len(found.restarts),
        settings=settings,
        _target=target,
    )


def _without_information(
    data: Observations, x: FloatArray, settings: Settings
) -> NDArray[np.bool_]:
    """Rows with no observed pair; and a graph's isolated nodes, unless 0 can describe them."""
    unobserved = data.counts == 0
    if settings.null != "degree" and not one_modulus(settings.space):
        return unobserved
    levels = _row_levels(data.matrix)
    level = ~np.isnan(levels)
    # These nulls ignore an added constant, so any row that treats both groups alike is isolated.
    if settings.null in ("mean", "rows") and len(np.unique(x[~level & ~unobserved])) > 1:
        return unobserved | (levels == 0) | (level & (data.counts >= data.n / 2))
    return unobserved | (levels == 0)


def _row_levels(matrix: DataMatrix) -> FloatArray:
    """The value of each row whose observed entries are all equal, and NaN for the others."""
    n = matrix.n
    lowest, highest, candidates = np.full(n, np.nan), np.full(n, np.nan), np.arange(n)
    # Most rows of a dense matrix are cleared by their first few entries.
    for start, stop in itertools.pairwise(sorted({0, min(8, n), min(128, n), n})):
        for rows in np.array_split(candidates, candidates.size * (stop - start) // 2**16 + 1):
            block = matrix.block(rows, slice(start, stop))
            block[rows[:, None] == np.arange(start, stop)] = np.nan
            lowest[rows] = np.fmin(lowest[rows], np.fmin.reduce(block, axis=1))
            highest[rows] = np.fmax(highest[rows], np.fmax.reduce(block, axis=1))
        candidates = np.flatnonzero(~(lowest < highest))
    return np.where(lowest == highest, lowest, np.nan)


def _with_standard_sign(
    x: FloatArray, undetermined: NDArray[np.bool_], settings: Settings
) -> FloatArray:
    """Of x and -x, the one with a positive sum, or else a positive first non-zero entry."""
    known = x[~undetermined & (x != 0)]
    if not known.size or not np.array_equal(settings.space.project(-x), -x):
        return x + 0.0
    total = known.sum()
    leading = total if abs(total) > 1e-9 * np.abs(known).sum() else known[0]
    return math.copysign(1.0, leading) * x + 0.0


def _margins(moves: Moves, settings: Settings) -> FloatArray:
    gains = moves.gains()
    if settings.size is not None and isinstance(settings.space, Finite):
        # A row enters or leaves only in exchange for the best row that goes the other way.
        resizes, member = (moves.choices == 0) != (moves.x == 0), moves.x != 0
        leaving, entering = (
            gains[resizes & side].max(initial=-np.inf) for side in (member, ~member)
        )
        gains = gains + np.where(resizes, np.where(member, entering, leaving), 0.0)
    best = gains.max(axis=0)
    return -best if isinstance(settings.space, Finite) else np.where(np.isinf(best), 0.0, -best)


def _agreement(restarts: FloatArray, x: FloatArray, known: NDArray[np.bool_]) -> float:
    if len(restarts) < 2:
        return math.nan
    same = (restarts == x)[:, known].all(axis=1)  # covers x = 0, which has no cosine
    return float(np.where(same, 1.0, np.nan_to_num(cosines(restarts[:, known], x[known]))).mean())
