"""From weighted edges to a sparse matrix."""

import numpy as np
from numpy.typing import ArrayLike

from pmle.inputs.matrix import DataMatrix, Labels, check_shape, inspected


def matrix_from_edges(
    n: int,
    sources: ArrayLike,
    targets: ArrayLike,
    weights: ArrayLike,
    *,
    directed: bool,
    labels: Labels | None = None,
) -> DataMatrix:
    """Repeats of a pair add up, and an edge of weight 0 is still stored. Labels must be distinct.

    Directed edges set one entry each, so they must come in mirror images.
    """
    from scipy.sparse import coo_array

    check_shape((n, n), sparse=True)
    given = np.asarray(weights)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"the weights of the edges must be real numbers, not {given.dtype}")
    rows, columns = np.asarray(sources, dtype=np.int32), np.asarray(targets, dtype=np.int32)
    apart, given = rows != columns, given.astype(np.float64, copy=False)
    loops = len(np.unique(rows[~apart]))
    if not directed:
        given = np.r_[given, given[apart]]
        rows, columns = np.r_[rows, columns[apart]], np.r_[columns, rows[apart]]
    values = coo_array((given, (rows, columns)), shape=(n, n)).tocsr()
    duplicates = (np.count_nonzero(rows != columns) - (values.nnz - loops)) // 2
    names = tuple(labels.tolist()) if isinstance(labels, np.ndarray) else labels
    return inspected(DataMatrix(values, labels=names, duplicates=int(duplicates)))
