"""Inputs that the search benchmarks share."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def goe(n: int, seed: int = 0) -> Matrix:
    """Symmetric Gaussian couplings of variance 1 / n, built with no second n x n array."""
    matrix = np.random.default_rng([n, seed]).standard_normal((n, n))
    matrix /= np.sqrt(n)
    for i, row in enumerate(matrix):
        row[:i] = matrix[:i, i]
        row[i] = 0
    return matrix
