"""The pseudo-likelihood as a quartic form that the search can maximise.

Each pair's gain is interpolated by a parabola in x_i x_j. That is exact for least squares, and
for any loss when the product takes at most three values: on two points, and on {-a, 0, a}.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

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
_SAMPLE_STRIDE = 13
_HEADROOM = 2  # for entries larger than any in the sample


#: A tile's coefficients of x_i x_j and, if there are three nodes, of its square.
Coefficients: TypeAlias = Callable[[Block], FloatArray]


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
    (matrix, scale), *square = _tabulate(data, coefficients, len(nodes) - 1, precise)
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
    """Whether the search can read the caller's matrix, and find its residuals symmetric."""
    data = target.data
    if data.baseline is not None or data.matrix.hidden is not None or data.matrix.rough:
        return False
    if target.residuals.null.vectors is None:
        return True
    # A null that explains the data leaves only round-off, which is not symmetric.
    block = data.block(slice(0, 1))
    level = np.abs(block.y).max()
    return bool(np.abs(target.residuals.take(block)).max() >= 1e-9 * level)


def _in_place(target: SquaredError, space: Space, joint: float, tangent: float) -> Objective:
    scale, null = target.gain / target.root_n, target.residuals.null
    return Objective(
        target.data.matrix.values,
        scale,
        scale * null.offset - tangent,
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


def _tabulate(
    data: Observations, coefficients: Coefficients, count: int, precise: bool
) -> list[tuple[NDArray[Any], float]]:
    """Matrices and their scales. A sample chooses the storage, which is redone if that misled."""
    storage = _Storage(np.dtype(np.float64), np.ones(count))
    if not precise:
        sample = data.each_tile(lambda block: _sizes(coefficients(block)), _SAMPLE_STRIDE)
        storage = _Storage.fitting(np.array(sample), _HEADROOM)
    matrices, sizes = _filled(data, coefficients, storage)
    if not precise and not storage.suits(sizes):
        del matrices
        storage = _Storage.fitting(sizes)
        matrices, _ = _filled(data, coefficients, storage)
    return list(zip(matrices, storage.scales.tolist(), strict=True))


def _sizes(powers: FloatArray) -> list[float]:
    """A tile's typical linear coefficient, and the largest coefficient of each power."""
    some = np.abs(powers[0][::8])
    return [some.sum() / max(np.count_nonzero(some), 1), *(max(p.max(), -p.min()) for p in powers)]


class _Storage(NamedTuple):
    """Sixteen bits, unless outliers would leave too few of them for the other entries."""

    dtype: np.dtype[Any]
    scales: FloatArray

    @classmethod
    def fitting(cls, sizes: FloatArray, headroom: float = 1.0) -> "_Storage":
        """From a row of `_sizes` for each tile."""
        largest = headroom * sizes[:, 1:].max(axis=0)
        largest[largest == 0] = 1
        short = cls(np.dtype(np.int16), largest / _LEVELS)
        return short if short._resolves(sizes) else cls(np.dtype(np.float32), largest)

    def suits(self, sizes: FloatArray) -> bool:
        largest = sizes[:, 1:].max(axis=0) / self.scales
        if self.dtype.kind == "i":
            return self._resolves(sizes) and bool(largest.max() <= _LEVELS)
        return bool(largest[0] > 1e-20 and largest.max() < 1e20)

    def _resolves(self, sizes: FloatArray) -> bool:
        return bool(self.scales[0] <= _COARSEST_STEP * np.median(sizes[:, 0]))


def _filled(
    data: Observations, coefficients: Coefficients, storage: _Storage
) -> tuple[NDArray[Any], FloatArray]:
    """The matrices, and each tile's `_sizes`."""
    matrices = np.empty((len(storage.scales), data.n, data.n), storage.dtype)

    def fill(block: Block) -> list[float]:
        powers = coefficients(block)
        sizes = _sizes(powers)
        for matrix, terms, scale in zip(matrices, powers, storage.scales, strict=True):
            terms /= scale
            if storage.dtype.kind == "i":
                np.rint(terms, out=terms)
            tile = terms.astype(storage.dtype, copy=False)
            if block.square:
                corner = np.triu(tile[:, : block.square], 1)
                tile[:, : block.square] = corner + corner.T
            matrix[block.rows, block.columns] = tile
            matrix[block.columns, block.rows] = tile.T
        return sizes

    with np.errstate(invalid="ignore", over="ignore"):  # `suits` finds any overflow
        return matrices, np.array(data.each_tile(fill))
