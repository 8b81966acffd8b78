"""The pseudo-likelihood as a quartic form that the search can maximise.

Each pair's gain is interpolated by a parabola in x_i x_j. That is exact for least squares, and
for any loss when the product takes at most three values: on two points, and on {-a, 0, a}.
"""

import math
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.estimation import Objective
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.observations import Block
from pmle.fitting.squares import SquaredError
from pmle.fitting.tables import tabulate
from pmle.spaces import Finite, Space

_DOUBLE_PRECISION_ROWS = 1000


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
    joint = target.joint * (2 * data.pairs / (data.n * (data.n - 1))) ** 2
    tangent = 0.0
    if around is not None and not data.complete:
        joint, tangent = 0.0, target.joint * float(around @ data.partner_sums(around))
    exact_offset = data.complete or not target.joint
    if isinstance(target, SquaredError) and _searchable_in_place(target):
        return Expansion(_in_place(target, space, joint, tangent), exact_offset)

    nodes, interpolates = _nodes(space, around)
    unit = np.abs(nodes).max() or 1.0
    weights = np.linalg.inv(np.vander(nodes / unit, increasing=True))
    nonzero = np.flatnonzero(nodes)

    def coefficients(block: Block) -> FloatArray:
        each = target.each_gain(block, nodes[nonzero] / target.root_n)
        powers = np.zeros((len(nodes) - 1, *block.y.shape))
        for node in nonzero:
            gains = next(each)
            if len(powers) > 1:
                powers[1] += weights[2, node] * gains
            powers[0] += np.multiply(gains, weights[1, node], out=gains)
            del gains  # before the next is made, since each thread holds its own
        if tangent:
            block.hide(np.add(powers[0], tangent * unit, out=powers[0]))
        return powers

    precise = precise or data.n <= _DOUBLE_PRECISION_ROWS
    (matrix, scale), *square = tabulate(data, coefficients, len(nodes) - 1, precise)
    objective = Objective(
        matrix,
        scale / unit,
        quartic=-square[0][1] / unit**2 if square else 0.0,
        quartic_matrix=square[0][0] if square else None,
        ridge=target.ridge,
        pair_square=joint,
    )
    exact_pairs = precise and (interpolates or isinstance(target, SquaredError))
    return Expansion(objective, exact_pairs and exact_offset)


def one_modulus(space: Space) -> bool:
    """Whether x_i^2 is the same at every point of the space."""
    return isinstance(space, Finite) and len(set(map(abs, space.values))) == 1


def _searchable_in_place(target: SquaredError) -> bool:
    """Whether the search can read the matrix as it is, and find its residuals symmetric.

    It knows NaN but no mask, so a small masked array is copied.
    """
    data = target.data
    masked = data.matrix.hidden is not None
    if (
        data.baseline is not None
        or data.matrix.rough
        or (masked and data.n > _DOUBLE_PRECISION_ROWS)
    ):
        return False
    if target.residuals.null.vectors is None:
        return True
    # A null that explains the data leaves only round-off, which is not symmetric.
    block = data.block(slice(0, 1))
    level = np.abs(block.y).max()
    return bool(np.abs(target.residuals.take(block)).max() >= 1e-9 * level)


def _in_place(target: SquaredError, space: Space, joint: float, tangent: float) -> Objective:
    scale, null = target.gain / target.root_n, target.residuals.null
    matrix, offset = target.data.matrix, scale * null.offset - tangent
    return Objective(
        matrix.values if matrix.hidden is None else matrix.block(slice(None)),
        scale,
        offset,
        null.vectors,
        None if null.weights is None else scale * null.weights,
        quartic=0.0 if one_modulus(space) else target.mean_curvature() / (2 * target.data.n),
        ridge=target.ridge,
        pair_square=joint,
        missing=not target.data.complete,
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
