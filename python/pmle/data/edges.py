"""From weighted edges to a sparse matrix."""

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import floats
from pmle.data.matrix import DataMatrix, Labels, check_shape, inspected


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
    from scipy.sparse import csr_array

    from pmle._native import search

    check_shape((n, n), sparse=True)
    try:
        given = floats(weights)  # None is NaN
    except (TypeError, ValueError) as error:
        raise TypeError(f"the weights of the edges must be real numbers ({error})") from None
    rows, columns = np.asarray(sources, dtype=np.int32), np.asarray(targets, dtype=np.int32)
    entries, indices, starts = search.compress_edges(n, rows, columns, given, not directed)
    # SciPy gives both index arrays one type.
    values = csr_array(
        (entries, indices, starts.astype(np.int32) if len(entries) < 2**31 else starts), (n, n)
    )
    loops = rows[rows == columns]
    repeats = (len(rows) - len(loops)) * (1 if directed else 2) - (
        values.nnz - len(np.unique(loops))
    )
    names = tuple(labels.tolist()) if isinstance(labels, np.ndarray) else labels
    return inspected(
        DataMatrix(values, labels=names, duplicates=repeats // 2), mirrored=not directed
    )
