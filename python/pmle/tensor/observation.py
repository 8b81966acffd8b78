"""Checks a user's tensor and puts it in the form that the core reads."""

import math
from typing import Any

import numpy as np

from pmle._arguments import FloatArray
from pmle.tensor.limits import check_entries

_SAFE_EXPONENT = 800  # leaves room for sums, and for a unit 2^-62 of the largest entry


def checked_tensor(tensor: Any) -> tuple[FloatArray, float]:
    """Row-major float64 entries, and the power of two by which they fall short of the tensor's.

    That factor is 1, and nothing is copied, for a row-major float64 array of ordinary size.
    """
    if hasattr(tensor, "filled") and np.ma.is_masked(tensor):  # numpy.ma is slow to import
        raise ValueError("Y has masked entries, but the model needs all of them: fill them in")
    is_sparse = hasattr(tensor, "toarray")
    array = tensor if is_sparse else np.asarray(tensor)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Y must hold real numbers, not {array.dtype}")
    if array.ndim < 2 or len(set(array.shape)) > 1 or array.shape[0] == 0:
        raise ValueError(
            f"Y must have two or more axes of one positive length, not the shape {array.shape}"
        )
    check_entries(array.shape[0], array.ndim)
    with np.errstate(over="ignore"):
        entries = np.require(tensor.toarray() if is_sparse else array, np.float64, ["C", "A"])
    largest = max(entries.max(), -entries.min())
    if not math.isfinite(largest):
        where = tuple(map(int, np.unravel_index(np.isfinite(entries).argmin(), entries.shape)))
        raise ValueError(f"Y must be finite in float64, but Y{list(where)} is {entries[where]}")
    exponent = math.frexp(largest)[1]
    excess = exponent - min(max(exponent, -_SAFE_EXPONENT), _SAFE_EXPONENT)
    return (np.ldexp(entries, -excess) if excess else entries), 2.0**excess
