"""Diagonal matrices D with D - C positive semidefinite, each certified by a factorisation."""

from collections.abc import Callable

import numpy as np

from pmle._arguments import FloatArray

_BLOCK = 256
_RANK = 24
_ROUNDS = 150


def dominating_diagonal(
    matrix: FloatArray, shape: FloatArray, progress: Callable[[float], None]
) -> FloatArray:
    """Nearly the least multiple of the positive `shape` that dominates the symmetric `matrix`."""
    n = len(matrix)
    weights = 1 / np.sqrt(shape)
    top = _top_eigenvalue(matrix, weights)
    margin = 1e-9 if n <= _BLOCK else 1e-4
    # The floor lets a zero matrix pass.
    while not _is_definite(matrix, weights, level := max(top, 1e-30) * (1 + margin), progress):
        margin *= 10
    # A factorisation that completes is exact for a matrix within (n + 1) eps trace of this one.
    return shape * level * (1 + 2 * (n + 1) * n * np.finfo(float).eps)


def relaxation_shape(matrix: FloatArray, progress: Callable[[float], None]) -> FloatArray:
    """The multipliers of max tr(C X) over correlation matrices X = V V', with V of low rank."""

    def unit_rows(vectors: FloatArray) -> FloatArray:
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    vectors = unit_rows(np.random.default_rng(0).standard_normal((len(matrix), _RANK)))
    earlier = vectors
    for done in range(_ROUNDS):
        progress(done / _ROUNDS)
        ahead = unit_rows(vectors + done / (done + 4) * (vectors - earlier))
        forces = matrix @ ahead
        sizes = np.linalg.norm(forces, axis=1, keepdims=True) + 1e-100
        earlier, vectors = vectors, unit_rows(1.5 * ahead + forces / sizes)
    sizes = np.linalg.norm(matrix @ vectors, axis=1)
    return np.maximum(sizes, 1e-12 * sizes.max() + 1e-100)


def _top_eigenvalue(matrix: FloatArray, weights: FloatArray) -> float:
    """An estimate for diag(weights) matrix diag(weights)."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    if len(matrix) <= _BLOCK:
        return float(np.linalg.eigvalsh(matrix * weights * weights[:, None])[-1])
    if not matrix.any():
        return 0.0
    scaled = LinearOperator(matrix.shape, lambda v: weights * (matrix @ (weights * v)), dtype=float)
    start = np.random.default_rng(0).standard_normal(len(matrix))
    return float(eigsh(scaled, 1, which="LA", tol=1e-3, v0=start, ncv=40)[0][0])


def _is_definite(
    matrix: FloatArray, weights: FloatArray, level: float, progress: Callable[[float], None]
) -> bool:
    """Cholesky of level I - scaled matrix, by blocks, so that it can be interrupted."""
    from scipy.linalg import solve_triangular

    n = len(matrix)
    factor = np.empty((n, n))  # only its lower half is ever touched
    for first in range(0, n, _BLOCK):
        progress(first / n)
        block = slice(first, min(first + _BLOCK, n))
        width = block.stop - first
        panel = -matrix[first:, block] * weights[first:, None] * weights[block]
        panel[:width] += level * np.eye(width)
        panel -= factor[first:, :first] @ factor[block, :first].T
        try:
            corner = np.linalg.cholesky(panel[:width])
        except np.linalg.LinAlgError:
            return False
        factor[block.stop :, block] = solve_triangular(corner, panel[width:].T, lower=True).T
    return True
