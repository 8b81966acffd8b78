"""Each pair's coefficients as matrices for the search, in as few bits as will serve."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.fitting.observations import Block, Observations

_LEVELS = np.iinfo(np.int16).max
_COARSEST_STEP = 0.02  # of a typical entry
_SAMPLE_STRIDE = 11
_HEADROOM = 2  # for entries larger than any in the sample


#: A tile's coefficients of x_i x_j and, if there are three nodes, of its square.
Coefficients: TypeAlias = Callable[[Block], FloatArray]


def tabulate(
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
