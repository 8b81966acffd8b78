"""From weighted edges to a dense matrix."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmle.inputs.matrix import DataMatrix, check_shape, checked_matrix


def matrix_from_edges(
    n: int,
    sources: ArrayLike,
    targets: ArrayLike,
    weights: ArrayLike,
    *,
    directed: bool,
    labels: Iterable[Hashable] | None = None,
) -> DataMatrix:
    """Repeats of a pair add up, and a pair with no edge is 0.

    Directed edges set one entry each, so they must come in mirror images.
    """
    check_shape((n, n))
    given = np.asarray(weights)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"the weights of the edges must be real numbers, not {given.dtype}")
    rows, columns = np.asarray(sources, dtype=np.int64), np.asarray(targets, dtype=np.int64)
    if not directed:
        rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    places, which = np.unique(rows * n + columns, return_inverse=True)
    totals = _narrowest(np.bincount(which, given.astype(np.float64), len(places)))
    values = np.zeros((n, n), dtype=totals.dtype)
    values.flat[places] = totals
    if not directed:
        values[places % n, places // n] = totals
    duplicates = np.count_nonzero(rows < columns) - np.count_nonzero(places // n < places % n)
    return checked_matrix(values, labels=labels, duplicates=int(duplicates))


def _narrowest(totals: NDArray[Any]) -> NDArray[Any]:
    """The same numbers in the smallest type that holds them, since the matrix will be dense."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.int8, np.float32):
            narrow = totals.astype(dtype)
            if np.array_equal(narrow, totals, equal_nan=True):
                return narrow
    return totals
