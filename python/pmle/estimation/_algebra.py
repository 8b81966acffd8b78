"""The bound's work on whole matrices, shared among threads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pmle._arguments import FloatArray
from pmle._native import search
from pmle._parallel import run_all
from pmle._progress import Progress
from pmle.inputs.passes import runs

_TILE = 256


@dataclass(frozen=True)
class Algebra:
    """Each matrix is symmetric and has contiguous rows. cpp/search/certificate.hpp has more."""

    threads: int
    progress: Progress

    def relaxation_shape(self, matrix: FloatArray) -> FloatArray:
        return search.relaxation_shape(matrix, self.threads, self.progress)

    def dominating_diagonal(self, matrix: FloatArray, shape: FloatArray) -> FloatArray:
        return search.dominating_diagonal(matrix, shape, self.threads, self.progress)

    def fill(self, target: FloatArray, tile: Callable[[slice, slice], FloatArray]) -> float:
        """Make `target` hollow and symmetric, from the tiles of its upper triangle.

        Returns the largest size of an entry.
        """
        sides = runs(len(target), _TILE)

        def fill_band(band: int) -> float:
            rows, peak = sides[band], 0.0
            for columns in sides[band:]:
                entries = tile(rows, columns)
                if columns == rows:
                    entries = np.triu(entries, 1) + np.triu(entries, 1).T
                target[rows, columns], target[columns, rows] = entries, entries.T
                peak = max(peak, entries.max(), -entries.min())
            return float(peak)

        return max(run_all(fill_band, len(sides), self.threads, "Bounding"))
