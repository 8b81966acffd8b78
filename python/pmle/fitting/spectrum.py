"""The extreme eigenvalues of a matrix of scores, and what they say of a spike."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pmle._arguments import FloatArray
from pmle._progress import Progress

#: Multiplies a symmetric matrix into each row of an array.
Product: TypeAlias = Callable[[FloatArray], FloatArray]


class Krylov(NamedTuple):
    """A matrix restricted to a subspace that holds its extreme eigenvectors."""

    basis: FloatArray  #: orthonormal rows
    projected: FloatArray

    @property
    def eigenvalues(self) -> FloatArray:
        """Ascending. Only those at either end have converged."""
        return np.linalg.eigvalsh(self.projected).astype(np.float64)


def krylov(times: Product, starts: FloatArray, depth: int | None = None) -> Krylov:
    """Block Lanczos with full reorthogonalisation, from the rows of `starts`.

    The default depth resolves the edge of a Wigner matrix, whose gaps are of order N^(-2/3).
    """
    n = starts.shape[1]
    most = min(len(starts) * (depth or round(10 + 3 * n ** (1 / 3))), n)
    basis, images = np.empty((most, n)), np.empty((most, n))
    count, pending = 0, starts
    with Progress("Finding eigenvalues") as progress:
        while count < most:
            first = count
            for vector in pending[: most - count]:
                length = np.linalg.norm(vector)
                for _ in range(2):
                    vector = vector - (basis[:count] @ vector) @ basis[:count]
                if np.linalg.norm(vector) > 1e-6 * length:
                    basis[count] = vector / np.linalg.norm(vector)
                    count += 1
            if count == first:
                break
            pending = images[first:count] = times(basis[first:count])
            progress(count / most)
    projected = basis[:count] @ images[:count].T
    return Krylov(basis[:count], (projected + projected.T) / 2)


def spike_strength(eigenvalue: float) -> float:
    """Invert eigenvalue = s + 1/s, for noise whose spectrum ends at 2. It is 1 inside that."""
    half = max(eigenvalue / 2, 1.0)
    return half + math.sqrt(half * half - 1)
