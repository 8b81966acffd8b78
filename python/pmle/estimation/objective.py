"""The function that a search maximises."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, check_real, finite_number, finite_vector, floats
from pmle.data.convert import as_matrix, in_row_order, is_labelled
from pmle.data.matrix import MAX_NODES, Labels
from pmle.data.storage import Couplings, LowRank, Storage, canonical_rows, is_sparse, store

MAX_SITES = 50_000  #: of a dense matrix


@dataclass(frozen=True, eq=False)
class Objective:
    """With A = `matrix`, u = `null_vectors`, c = `null_weights`, K = `quartic_matrix` (all ones
    if None) and v = mean(x), this is

        sum_{i<j} (scale A_ij - offset - sum_k c_k u_ki u_kj) x_i x_j  +  field . x
          - quartic sum_{i<j} K_ij x_i^2 x_j^2  +  ridge N v^2 / 2
          + pair_square (sum_{i<j} x_i x_j)^2.

    A and K are symmetric up to round-off and finite off the diagonal. They are read in place, in
    any layout, if they hold bools, integers, float32 or float64. Either may be a frame, a SciPy
    sparse matrix, a graph or the result of `read_matrix`. Sparse data stay sparse.

    With `missing`, a NaN in A takes its pair out of the first sum, and out of the quartic one if
    K is None. The last two terms still run over all pairs.

    The likelihood's b3 term is quartic = b3 / (2 N). Fitting an offset jointly with x, once the
    couplings are centred, is pair_square = b3 / (N^2 (N - 1)).
    """

    matrix: Any  # (N, N)
    scale: float = 1.0
    offset: float = 0.0
    null_vectors: ArrayLike | None = None  # (rank, N)
    null_weights: ArrayLike | None = None  # (rank,), of either sign; None means ones
    field: ArrayLike | None = None  # (N,), or one number for every site
    quartic: float = 0.0
    quartic_matrix: Any = None  # (N, N)
    ridge: float = 0.0
    pair_square: float = 0.0
    missing: bool = False
    diagonal: bool = False  # whether sum_i scale A_ii x_i^2 / 2 counts too


class Terms(NamedTuple):
    """An objective once it is checked. `Objective` in cpp/search/search.hpp has the formula."""

    couplings: Couplings
    quartics: Couplings | None
    quartic: float
    field: FloatArray
    ridge: float
    pair_square: float
    diagonal: FloatArray | None = None  #: the weights of x_i^2
    labels: Labels | None = None
    truth: FloatArray | None = None  #: for a window on the overlap
    costs: FloatArray = np.empty(0)  #: a penalty, as `Space` there holds it


def checked_terms(objective: Objective) -> Terms:
    values, storage, labels = _square_matrix("the matrix", objective.matrix)
    scale = finite_number("scale", objective.scale)
    diagonal = floats(values.diagonal()) * (scale / 2) if objective.diagonal else None
    if diagonal is not None and not np.isfinite(diagonal).all():
        raise ValueError("the diagonal counts on this space, so it must be finite; 0 leaves it out")
    n, quartic = storage.n, finite_number("quartic", objective.quartic)
    vectors = checked_rows("null_vectors", objective.null_vectors, n, labels)
    weights = checked_vector("null_weights", objective.null_weights, len(vectors), default=1.0)
    null = LowRank(finite_number("offset", objective.offset), vectors, weights)
    missing = bool(objective.missing or storage.absent_is_missing)
    quartics = None
    if objective.quartic_matrix is not None:
        _, pairs, names = _square_matrix("the quartic matrix", objective.quartic_matrix)
        if pairs.n != n:
            raise ValueError(f"the quartic matrix must have {n} rows, not {pairs.n}")
        if labels and names and tuple(names) != tuple(labels):
            raise ValueError("the quartic matrix must name the matrix's rows, in the same order")
        quartics = Couplings(pairs, quartic)
    elif missing and quartic:
        quartics = Couplings(storage, 0.0, LowRank(-quartic), missing)
    return Terms(
        Couplings(storage, scale, null, missing),
        quartics,
        0.0 if quartics else quartic,
        checked_vector("field", objective.field, n, labels),
        finite_number("ridge", objective.ridge),
        finite_number("pair_square", objective.pair_square),
        diagonal,
        labels,
    )


def _square_matrix(name: str, matrix: Any) -> tuple[Any, Storage, Labels | None]:
    """Its array or compressed rows, the same for the engine, and the names of its rows."""
    if is_labelled(matrix) or hasattr(matrix, "loc"):
        named = as_matrix(matrix)
        return named.values, named.storage, named.labels
    if type(matrix) is not np.ndarray and np.ma.is_masked(matrix):
        raise ValueError(f"{name} has masked entries; pmle.fit takes missing data")
    sparse = is_sparse(matrix)
    array: Any = matrix if sparse else np.asarray(matrix)
    check_real(name, array)
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise ValueError(f"{name} must be square, not of shape {array.shape}")
    if array.shape[0] == 0:
        raise ValueError(f"{name} is empty")
    if array.shape[0] > (limit := MAX_NODES if sparse else MAX_SITES):
        raise ValueError(f"{name} has {array.shape[0]:,} rows, and the limit is {limit:,}")
    if sparse and not (array.format == "csr" and array.has_canonical_format):
        array = canonical_rows(array)
    return array, store(array), None


def checked_vector(
    name: str, values: Any, length: int, labels: Labels | None = None, default: float = 0.0
) -> FloatArray:
    if values is None or length == 0:
        return np.full(length, default)
    if np.ndim(values := in_row_order(name, values, length, labels)) == 0:
        return np.full(length, finite_number(name, values))
    vector = finite_vector(name, values)
    if vector.size != length:
        raise ValueError(f"{name} must have {length} entries, not {vector.size}")
    return vector


def checked_rows(name: str, values: Any, length: int, labels: Labels | None) -> FloatArray:
    if values is None or np.shape(values) == (0, length):
        return np.empty((0, length))
    rows = np.atleast_2d(np.asarray(in_row_order(name, values, length, labels)))
    if rows.ndim != 2 or rows.shape[1] != length:
        raise ValueError(f"{name} must be rows of {length} entries, not of shape {rows.shape}")
    return finite_vector(name, rows.ravel()).reshape(rows.shape)
