"""Checks a user's tensor and puts it in the form that the core reads."""

import math
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, check_real
from pmle.tensor.limits import check_entries

_SAFE_EXPONENT = 800  # leaves room for sums, and for a unit 2^-62 of the largest entry
_SLAB_ENTRIES = 2**17  # handled at a time, so that they stay in cache and Ctrl-C is heard


def checked_tensor(tensor: Any) -> tuple[FloatArray, float]:
    """Row-major float64 entries, and the power of two by which they fall short of the tensor's.

    That factor is 1, and nothing is copied, for a row-major float64 array of ordinary size.
    """
    if hasattr(tensor, "filled") and np.ma.is_masked(tensor):  # numpy.ma is slow to import
        raise ValueError("Y has masked entries, but the model needs all of them: fill them in")
    if hasattr(tensor, "iloc") and tensor.ndim == 2:  # so are pandas and xarray
        tensor = _frame_entries(tensor)
    elif hasattr(tensor, "isel"):
        tensor = _data_array_entries(tensor)
    is_sparse = hasattr(tensor, "toarray")
    array = tensor if is_sparse else np.asarray(tensor)
    check_real("Y", array)
    if array.ndim < 2 or len(set(array.shape)) > 1 or array.shape[0] == 0:
        raise ValueError(
            f"Y must have two or more axes of one positive length, not the shape {array.shape}"
        )
    check_entries(array.shape[0], array.ndim)
    entries, largest = _row_major(tensor.toarray() if is_sparse else array)
    exponent = math.frexp(largest)[1]
    excess = exponent - min(max(exponent, -_SAFE_EXPONENT), _SAFE_EXPONENT)
    return (np.ldexp(entries, -excess) if excess else entries), 2.0**excess


def _order(first: list[Any], other: list[Any]) -> list[int] | slice:
    """The places along an axis that put it in the first's order, if it has the same labels."""
    # A file gives a frame numbers for its rows and the same names as text for its columns.
    for wanted, labels in ((first, other), (list(map(str, first)), list(map(str, other)))):
        places = {label: place for place, label in enumerate(labels)}
        same = len(wanted) == len(labels) == len(places) and set(wanted) == set(places)
        if same and wanted != labels:
            return [places[label] for label in wanted]
    return slice(None)


def _data_array_entries(array: Any) -> Any:
    if not hasattr(array, "dtype"):
        raise TypeError("Y must be one array, not an xarray Dataset: pick one of its variables")
    labels = {axis: list(array.indexes[axis]) for axis in array.dims if axis in array.indexes}
    first = next(iter(labels.values()), [])
    return array.isel({axis: _order(first, other) for axis, other in labels.items()}).to_numpy()


def _frame_entries(frame: Any) -> Any:
    frame = frame.iloc[:, _order(list(frame.index), list(frame.columns))]
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):  # nullable and mixed ones too
        return frame.to_numpy(np.float64, na_value=np.nan)
    return frame


def _row_major(array: Any) -> tuple[FloatArray, float]:
    """The entries as the core reads them, and the largest modulus, which must be finite."""
    ready = array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned
    entries = array if ready else np.empty(array.shape)
    rows = max(_SLAB_ENTRIES // entries[0].size, 1)
    largest = 0.0
    for first in range(0, len(entries), rows):
        slab = entries[first : first + rows]
        if not ready:
            with np.errstate(over="ignore"):
                slab[...] = array[first : first + rows]
        largest = max(float(slab.max()), -float(slab.min()), largest)  # a NaN comes first, and wins
        if not math.isfinite(largest):
            place = first * entries[0].size + np.isfinite(slab).argmin()
            where = tuple(map(int, np.unravel_index(place, entries.shape)))
            raise ValueError(f"Y must be finite in float64, but Y{list(where)} is {entries[where]}")
    return entries, largest
