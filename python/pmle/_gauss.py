"""Gauss rules for a measure on many points."""

import math
import threading

import numpy as np

from pmle._arguments import FloatArray


class GaussRules:
    """By the Lanczos recurrence, which goes on only as far as it is needed, and then the method of
    Golub and Welsch. The points must be positive."""

    _lock = threading.Lock()

    def __init__(self, points: FloatArray, weights: FloatArray) -> None:
        self._points, self._mass = points, weights.sum()
        self._vectors = np.zeros_like(points), np.sqrt(weights / self._mass)
        self._diagonal: list[float] = []
        self._off_diagonal = [0.0]

    def __call__(self, size: int) -> tuple[FloatArray, FloatArray]:
        """At most `size` nodes, and their weights, with the measure's first 2 `size` moments."""
        diagonal, off = self._diagonal, self._off_diagonal
        with self._lock:
            while len(diagonal) < size and (not diagonal or off[-1] > 1e-9 * diagonal[-1]):
                previous, current = self._vectors
                following = self._points * current - off[-1] * previous
                diagonal.append(float(np.einsum("i,i", following, current)))
                following -= diagonal[-1] * current
                off.append(math.sqrt(np.einsum("i,i", following, following)))
                self._vectors = current, following / (off[-1] or 1.0)
            size = min(size, len(diagonal))
        nodes, vectors = np.linalg.eigh(np.diag(diagonal[:size]) + np.diag(off[1:size], -1))
        masses = self._mass * vectors[0] ** 2
        return nodes[masses > 1e-30], masses[masses > 1e-30]
