"""The extreme eigenvalue of a symmetric operator, by SciPy's implicitly restarted Lanczos."""

import itertools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pmle._arguments import FloatArray
from pmle._progress import Progress

Product: TypeAlias = Callable[[FloatArray], FloatArray]

_USUAL_PRODUCTS = 100
_BASIS = 12  # vectors; on a large graph, more cost as much as the products do


def top_eigenpairs(
    times: Product, start: FloatArray, tolerance: float, count: int, both_ends: bool = False
) -> tuple[FloatArray, FloatArray]:
    """The largest eigenvalues, or with `both_ends` the largest in size, and their vectors as rows.

    The operator is of order one. The residual is at most `tolerance` times (|eigenvalue| + 1).
    The compiled bindings call this too, by name.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    n, counter = len(start), itertools.count()
    # ARPACK's tolerance is relative, so an eigenvalue near 0 is moved away from there.
    shift = 0.0 if both_ends else 1.0

    def product(x: FloatArray) -> FloatArray:
        done = next(counter)
        progress(done / (done + _USUAL_PRODUCTS))
        return times(x) + shift * x

    with Progress("Finding eigenvalues") as progress:
        image = times(start)
        if n == 1 or not image.any():
            return image[:1] / start[0], start[None] / np.linalg.norm(start)
        operator = LinearOperator((n, n), product, dtype=np.float64)
        values, vectors = eigsh(
            operator,
            count,
            which="LM" if both_ends else "LA",
            v0=start,
            ncv=min(n, _BASIS + 2 * count),
            tol=tolerance,
        )
    return values - shift, vectors.T
