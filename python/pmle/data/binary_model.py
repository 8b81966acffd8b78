"""An Ising model or a QUBO, turned from an energy to minimise into a value to maximise."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, floats
from pmle.data.matrix import Labels
from pmle.spaces import PLUS_MINUS_ONE, Finite


class BinaryModel(NamedTuple):
    """The energy is -(sum_{i<j} couplings_ij x_i x_j + field . x), for x in the space."""

    labels: Labels
    couplings: Any  # SciPy's compressed rows
    field: FloatArray
    space: Finite

    @classmethod
    def from_terms(
        cls,
        labels: Labels,
        linear: ArrayLike,
        rows: ArrayLike,
        columns: ArrayLike,
        biases: ArrayLike,
        binary: bool,
    ) -> Self:
        """From the energy linear . x + sum_k biases_k x_{rows_k} x_{columns_k}, with no squares."""
        from scipy.sparse import csr_array

        from pmle._native import search

        n, field, weights = len(labels), -floats(linear), -floats(biases)
        if not (np.isfinite(field).all() and np.isfinite(weights).all()):
            raise ValueError("every bias of the model must be finite")
        sources, targets = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
        couplings = csr_array(search.compress_edges(n, sources, targets, weights, True), (n, n))
        return cls(labels, couplings, field, Finite([0, 1]) if binary else PLUS_MINUS_ONE)
