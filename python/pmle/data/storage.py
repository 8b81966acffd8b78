"""A matrix in the form that the engine reads: dense and in place, or as compressed rows."""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray

#: The dense kernels are the faster ones up to this many rows, or from this share of the entries.
SMALL_ROWS, DENSE_SHARE = 256, 1 / 16


class Storage(NamedTuple):
    """`MatrixView` in cpp/operator/view.hpp describes the fields."""

    values: NDArray[Any]
    starts: NDArray[np.int64] | None = None
    columns: NDArray[np.int32] | None = None
    absent_is_missing: bool = False
    mask: NDArray[np.bool_] | None = None
    baseline: "Storage | None" = None
    squared: bool = False

    @property
    def n(self) -> int:
        return len(self.values) if self.starts is None else len(self.starts) - 1

    @property
    def implicit(self) -> bool:
        """Whether there are pairs that count as 0 without being stored."""
        return self.starts is not None and not self.absent_is_missing


class LowRank(NamedTuple):
    """L_ij = offset + sum_k weights_k vectors_ki vectors_kj."""

    offset: float = 0.0
    vectors: FloatArray = np.empty((0, 0))
    weights: FloatArray = np.empty(0)


class Couplings(NamedTuple):
    """J_ij = scale A_ij - null_ij at the observed pairs. Without `missing`, a NaN is refused."""

    storage: Storage
    scale: float = 1.0
    null: LowRank = LowRank()
    missing: bool = False


def is_sparse(values: object) -> bool:
    return hasattr(values, "tocsr")


def canonical_rows(matrix: Any) -> Any:
    """A SciPy sparse matrix as sorted, compressed rows. It is copied only if it must change."""
    from scipy.sparse import csr_array

    if not getattr(matrix, "has_canonical_format", True) and matrix.dtype.kind in "iu":
        matrix = copy.copy(matrix)
        matrix.data = matrix.data.astype(np.float64)  # repeats could overflow as they add up
    rows = csr_array(matrix)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def store(
    values: Any,
    mask: NDArray[np.bool_] | None = None,
    absent_is_missing: bool = False,
    dense: bool = False,
) -> Storage:
    """`values` is an array, or comes from `canonical_rows`. `dense` rules compressed rows out."""
    if not is_sparse(values):
        return Storage(readable(values), mask=mask)
    n = values.shape[0]
    if dense or n <= SMALL_ROWS or (values.nnz > DENSE_SHARE * n * n and n < 2**15):
        return Storage(_as_array(values, absent_is_missing))
    starts, columns, entries = values.indptr.astype(np.int64), values.indices, values.data
    # Entries that are 0 may be stored too.
    loops = np.flatnonzero(values.diagonal()) if entries.all() else np.arange(n)
    if loops.size:
        lengths = starts[loops + 1] - starts[loops]
        places = np.repeat(starts[loops + 1] - np.cumsum(lengths), lengths) + np.arange(
            lengths.sum()
        )
        places = places[columns[places] == np.repeat(loops, lengths)]
        starts -= np.searchsorted(places, starts)
        columns, entries = np.delete(columns, places), np.delete(entries, places)
    columns = np.ascontiguousarray(columns, np.int32)
    return Storage(readable(entries), starts, columns, absent_is_missing)


def readable(values: NDArray[Any]) -> NDArray[Any]:
    """The caller's own memory, unless the engine cannot read its element type."""
    dtype = values.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.require(values, dtype, "A")


def _as_array(rows: Any, absent_is_missing: bool) -> NDArray[Any]:
    """In the smallest type that holds the entries."""
    entries = rows.tocoo()
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.int8, np.float32, np.float64)[absent_is_missing:]:
            if np.array_equal(entries.data.astype(dtype), entries.data, equal_nan=True):
                break
    array = np.full(rows.shape, np.nan if absent_is_missing else 0, dtype)
    array[entries.coords] = entries.data
    return array
