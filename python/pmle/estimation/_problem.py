"""Checks an objective, a space and constraints together, and puts them in the engine's form."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmle._arguments import FloatArray, finite_number, finite_vector
from pmle.estimation.objective import Objective
from pmle.estimation.options import SearchOptions, Windows
from pmle.spaces import Finite, Interval, Space

MAX_SITES = 50_000


class Problem(NamedTuple):
    """The fields of `Objective`, with none left out, then the space and the constraints."""

    matrix: NDArray[Any]
    scale: float
    offset: float
    null_vectors: FloatArray
    null_weights: FloatArray
    field: FloatArray
    quartic: float
    quartic_matrix: NDArray[Any] | None
    ridge: float
    pair_square: float
    missing: bool
    values: FloatArray  # sorted; the two ends of an interval
    interval: bool
    size: int | None
    truth: FloatArray  # empty without a window on the overlap
    windows: FloatArray  # (3, 2): the ranges of S, M and v, infinite where there is no window


def checked_problem(objective: Objective, space: Space, options: SearchOptions) -> Problem:
    matrix = _square_matrix("the matrix", objective.matrix)
    n = len(matrix)
    quartic_matrix = objective.quartic_matrix
    if quartic_matrix is not None:
        quartic_matrix = _square_matrix("the quartic matrix", quartic_matrix)
        if len(quartic_matrix) != n:
            raise ValueError(f"the quartic matrix must be {n} x {n}, not {quartic_matrix.shape}")
    null_vectors = _rows("null_vectors", objective.null_vectors, n)
    windows = options.windows or Windows()
    ranges = (windows.norm, windows.overlap, windows.mean)
    return Problem(
        matrix=matrix,
        scale=finite_number("scale", objective.scale),
        offset=finite_number("offset", objective.offset),
        null_vectors=null_vectors,
        null_weights=_vector("null_weights", objective.null_weights, len(null_vectors), 1.0),
        field=_vector("field", objective.field, n, 0.0),
        quartic=finite_number("quartic", objective.quartic),
        quartic_matrix=quartic_matrix,
        ridge=finite_number("ridge", objective.ridge),
        pair_square=finite_number("pair_square", objective.pair_square),
        missing=bool(objective.missing),
        values=np.array(space.values if isinstance(space, Finite) else (space.low, space.high)),
        interval=isinstance(space, Interval),
        size=_support_size(options.size, space, n),
        truth=_vector("truth", windows.truth, n, 0.0) if windows.overlap else np.empty(0),
        windows=np.array([window or (-math.inf, math.inf) for window in ranges]),
    )


def checked_starts(starts: ArrayLike | None, space: Space, n: int) -> FloatArray:
    rows = _rows("starts", starts, n)
    return space.project(rows) if len(rows) else rows


def _square_matrix(name: str, matrix: Any) -> NDArray[Any]:
    """The caller's own memory, unless the engine cannot read its element type."""
    if type(matrix) is not np.ndarray and np.ma.is_masked(matrix):
        raise ValueError(f"{name} has masked entries; pmle.fit takes missing data")
    sparse = hasattr(matrix, "toarray")
    array = matrix if sparse else np.asarray(matrix)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise ValueError(f"{name} must be square, not of shape {array.shape}")
    if array.shape[0] == 0:
        raise ValueError(f"{name} is empty")
    if array.shape[0] > MAX_SITES:
        raise ValueError(f"{name} has {array.shape[0]} rows, and the limit is {MAX_SITES}")
    if sparse:
        array = matrix.toarray()
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.require(array, dtype, "A")


def _vector(name: str, values: ArrayLike | None, length: int, default: float) -> FloatArray:
    if values is None or length == 0:
        return np.full(length, default)
    if np.ndim(values) == 0:
        return np.full(length, finite_number(name, values))
    vector = finite_vector(name, values)
    if vector.size != length:
        raise ValueError(f"{name} must have {length} entries, not {vector.size}")
    return vector


def _rows(name: str, values: ArrayLike | None, length: int) -> FloatArray:
    if values is None or np.shape(values) == (0, length):
        return np.empty((0, length))
    rows = np.atleast_2d(np.asarray(values))
    if rows.ndim != 2 or rows.shape[1] != length:
        raise ValueError(f"{name} must be rows of {length} entries, not of shape {rows.shape}")
    return finite_vector(name, rows.ravel()).reshape(rows.shape)


def _support_size(size: int | None, space: Space, n: int) -> int | None:
    if size is None:
        return None
    if size > n:
        raise ValueError(f"size must be at most N = {n}, not {size}")
    if space.project(0.0) != 0:
        raise ValueError(f"size counts the non-zero entries, so it needs 0 in the space {space}")
    if size > 0 and space.low == space.high:
        raise ValueError(f"size={size} needs a non-zero value in the space {space}")
    return int(size)
