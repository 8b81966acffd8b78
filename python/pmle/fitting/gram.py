"""What the diagonal says of a matrix: whether it may hold inner products, or distances."""

import math

import numpy as np

from pmle._arguments import floats
from pmle.data import DataMatrix
from pmle.data.storage import is_sparse

_TESTED_ROWS, _SAMPLED_ROWS = 60, 400
_ROUND_OFF = 1e-6  # of the largest entry


def has_zero_diagonal(matrix: DataMatrix) -> bool:
    return not (
        matrix.loops and (np.abs(floats(matrix.values.diagonal())) > _ROUND_OFF * matrix.peak).any()
    )


def is_gram(matrix: DataMatrix) -> bool:
    """Whether the diagonal is given, and a sample of rows with it is positive semidefinite."""
    if is_sparse(matrix.values) or matrix.missing or matrix.loops < matrix.n / 2:
        return False
    diagonal, step = floats(matrix.values.diagonal()), matrix.n // _TESTED_ROWS + 1
    if not (diagonal.min() >= 0 and matrix.peak <= 1.01 * diagonal.max() < np.inf):
        return False
    sample = floats(matrix.values[::step, ::step]) / diagonal.max()
    return bool(np.linalg.eigvalsh(sample)[0] >= -1e-3 * sample.trace() / len(sample))


def implied_skewness(matrix: DataMatrix) -> float:
    """sqrt(N / samples), since the variance of the correlations is 1 / samples."""
    rows = np.flatnonzero(matrix.values.diagonal())[:: matrix.n // _SAMPLED_ROWS + 1]
    sample = floats(matrix.values[np.ix_(rows, rows)])
    roots = np.sqrt(sample.diagonal())
    correlations = (sample / roots / roots[:, None])[~np.eye(len(rows), dtype=np.bool_)]
    return math.sqrt(matrix.n * correlations.var())
