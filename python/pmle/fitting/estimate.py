"""From a maximum to a result: the sign rule, undetermined rows, agreement and the bound."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle._progress import Progress
from pmle.data import DataMatrix
from pmle.data.components import connected_components
from pmle.data.storage import Couplings, Storage
from pmle.estimation import Status
from pmle.estimation.bound import upper_bound
from pmle.estimation.objective import Terms
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.result import Fit, cosines
from pmle.fitting.settings import Settings
from pmle.models import Gaussian, Model
from pmle.spaces import Space, one_modulus


class Fitted(NamedTuple):
    """As in cpp/fitting/fit.hpp, with two more facts about the entries."""

    target: PseudoLikelihood
    settings: Settings
    x: FloatArray
    value: float
    status: Status
    restarts: FloatArray
    margins: FloatArray
    affinities: list[float] | None
    counts: FloatArray  #: each row's observed pairs
    levels: FloatArray  #: the value of a row whose entries are all equal, and otherwise NaN
    outliers: list[tuple[int, int, float]]


def as_fit(found: Fitted, matrix: DataMatrix, given: Model | None, bound: bool) -> Fit:
    """`given` is the caller's loss, unless it was fitted."""
    target, settings, counts, n = found.target, found.settings, found.counts, matrix.n
    undetermined = counts == 0
    if settings.null == "degree" or one_modulus(settings.space):
        undetermined |= _isolated(found)
    components = _components(matrix, counts, settings)
    if components is not None:
        undetermined |= components != 0
    penalty, x = settings.penalty, found.x + 0.0
    if penalty is None or np.array_equal(penalty(x), penalty(-x)):
        x = _with_standard_sign(x, undetermined, settings.space)
    gap = _gap(found) if bound else None
    if found.status == "optimal":
        gap = 0.0
    loss, centre = given or target.loss, 0.0 if given else target.centre
    if not given and isinstance(loss, Gaussian):
        loss, centre = replace(loss, mean=centre), 0.0
    affinities = None
    if found.affinities is not None:
        plus, across, minus = found.affinities[:: 1 if x @ found.x > 0 else -1]
        affinities = np.array([[plus, across], [across, minus]])
        # The checks read a block model as least squares around its null.
        target = replace(target, centre=0.0, null=settings.null)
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
        loss=loss if affinities is None else None,
        centre=centre,
        affinities=affinities,
        components=components,
        outliers=tuple((matrix.name(i), matrix.name(j), entry) for i, j, entry in found.outliers),
        matrix=matrix,
        _target=target,
    )


def _gap(found: Fitted) -> float:
    """No x has a larger objective than the estimate's by more than this."""
    from pmle._native import search

    target, space, x = found.target, found.settings.space, found.x
    with Progress("Bounding") as progress:
        tables, quartic, ridge, pair_square, value = search.exact_surrogate(
            target, space, x, progress
        )
    couplings, *quartics = (Couplings(Storage(table)) for table in tables)
    terms = Terms(couplings, next(iter(quartics), None), quartic, 0 * x, ridge, pair_square)
    return max(upper_bound(terms, space, found.settings.size, x, target.threads) - value, 0.0)


def _isolated(found: Fitted) -> NDArray[np.bool_]:
    """A graph's isolated nodes."""
    levels, counts = found.levels, found.counts
    level = ~np.isnan(levels)
    others = found.x[~level & (counts > 0)]
    # These nulls ignore an added constant, so any row that treats both groups alike is isolated.
    if found.settings.null in ("mean", "rows") and others.size and np.ptp(others) > 0:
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
