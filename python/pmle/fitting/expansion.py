"""The pseudo-likelihood as a quartic form that the search can maximise.

Each pair's gain is interpolated by a parabola in x_i x_j. That is exact for least squares, and
for any loss when the product takes at most three values: on two points, and on {-a, 0, a}.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.estimation import Objective
from pmle.fitting.likelihood import PseudoLikelihood, SquaredError
from pmle.fitting.observations import Block, Observations
from pmle.spaces import Finite, Space

_DOUBLE_PRECISION_ROWS = 1000
_LEVELS = np.iinfo(np.int16).max
_COARSEST_STEP = 0.02  # of a typical entry


class Expansion(NamedTuple):
    objective: Objective
    exact: bool  #: it differs from the pseudo-likelihood by a constant


def expand(
    target: PseudoLikelihood, space: Space, around: FloatArray | None = None, precise: bool = False
) -> Expansion:
    """An estimate `around` sharpens what is not exact: the nodes, and a masked joint offset.

    Unless it must be `precise`, a large expansion is rounded, and the polish has the last word.
    """
    data = target.data
    as_stored = data.complete and data.baseline is None and not data.matrix.rough
    if isinstance(target, SquaredError) and as_stored and not _only_round_off(target):
        return Expansion(_in_place(target, space), True)

    joint = target.joint * (2 * data.pairs / (data.n * (data.n - 1))) ** 2
    tangent = 0.0
    if around is not None and not data.complete:
        joint, tangent = 0.0, target.joint * float(around @ data.partner_sums(around))
    nodes, interpolates = _nodes(space, around)
    unit = np.abs(nodes).max() or 1.0
    weights = np.linalg.inv(np.vander(nodes / unit, increasing=True))
    w = nodes[:, None, None] / target.root_n

    def coefficients(block: Block) -> FloatArray:
        powers = np.tensordot(weights[1:], target.gains(block, w), 1)
        powers[0] += tangent * unit
        return block.hide(powers)

    precise = precise or data.n <= _DOUBLE_PRECISION_ROWS
    (matrix, scale), *square = _tabulate(data, coefficients, len(nodes) - 1, precise)
    objective = Objective(
        matrix,
        scale / unit,
        quartic=-square[0][1] / unit**2 if square else 0.0,
        quartic_matrix=square[0][0] if square else None,
        ridge=target.ridge,
        pair_square=joint,
    )
    exact = (interpolates or isinstance(target, SquaredError)) and (
        data.complete or not target.joint
    )
    return Expansion(objective, exact and precise)


def one_modulus(space: Space) -> bool:
    """Whether x_i^2 is the same at every point of the space."""
    return isinstance(space, Finite) and len(set(map(abs, space.values))) == 1


def _only_round_off(target: SquaredError) -> bool:
    """Whether the null explains the first row. What it leaves of such data is not symmetric."""
    if target.residuals.null.vectors is None:
        return False
    block = target.data.block(slice(0, 1))
    return bool(np.abs(target.residuals.at(block)).max() < 1e-9 * np.abs(block.y).max())


def _in_place(target: SquaredError, space: Space) -> Objective:
    scale, null = target.gain / target.root_n, target.residuals.null
    return Objective(
        target.data.matrix.values,
        scale,
        scale * null.offset,
        null.vectors,
        None if null.weights is None else scale * null.weights,
        quartic=0.0 if one_modulus(space) else target.mean_curvature() / (2 * target.data.n),
        ridge=target.ridge,
        pair_square=target.joint,
    )


def _nodes(space: Space, around: FloatArray | None) -> tuple[FloatArray, bool]:
    """Two or three values of x_i x_j, and whether it takes no others."""
    points = space.values if isinstance(space, Finite) else (space.low, space.high)
    products = np.unique(np.outer(points, points))
    if isinstance(space, Finite) and len(products) <= 3:
        return (products if len(products) > 1 else np.array([0.0, products[0] or 1.0])), True
    low, high = products[0], products[-1]
    typical = 0.0 if around is None else math.sqrt(3) * np.mean(around**2)
    if low < 0:
        width = min(typical or math.inf, 0.7 * high)
        return np.array([max(-width, low), 0.0, width]), False
    return np.linspace(low, min(2 * typical, high) if 2 * typical > low else high, 3), False


def _tabulate(
    data: Observations, coefficients: Callable[[Block], FloatArray], count: int, precise: bool
) -> list[tuple[NDArray[Any], float]]:
    """Matrices and their scales."""
    n = data.n
    if precise:
        dtype, scales = np.dtype(np.float64), np.ones(count)
    else:
        dtype, scales = _storage(data, coefficients)
    matrices = np.empty((count, n, n), dtype)

    def fill(block: Block) -> None:
        terms = coefficients(block) / scales[:, None, None]
        if dtype.kind == "i":
            np.rint(terms, out=terms)
        corner = np.triu(terms[:, :, : len(block.y)], 1)
        terms[:, :, : len(block.y)] = corner + corner.transpose(0, 2, 1)
        matrices[:, block.rows, block.columns] = terms
        matrices[:, block.columns, block.rows] = terms.transpose(0, 2, 1)

    data.each_block(fill, upper=True)
    return list(zip(matrices, scales.tolist(), strict=True))


def _storage(
    data: Observations, coefficients: Callable[[Block], FloatArray]
) -> tuple[np.dtype[Any], FloatArray]:
    """Sixteen bits, unless outliers would leave too few of them for the other entries."""

    def measure(block: Block) -> list[float]:
        sizes = np.abs(coefficients(block))
        return [sizes[0].sum() / max(np.count_nonzero(sizes[0]), 1), *sizes.max(axis=(1, 2))]

    measures = np.array(data.each_block(measure, upper=True))
    typical, largest = measures[:, 0], measures[:, 1:].max(axis=0)
    largest[largest == 0] = 1
    if largest[0] / _LEVELS <= _COARSEST_STEP * np.median(typical):
        return np.dtype(np.int16), largest / _LEVELS
    return np.dtype(np.float32), largest
