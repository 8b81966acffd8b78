"""The entries and the names inside an array, masked array, sparse matrix or frame."""

import math
import os
import sys
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import check_real
from pmle.data.storage import is_sparse


class Entries(NamedTuple):
    values: Any  #: an array or a sparse matrix, whose shape and type are not yet checked
    hidden: NDArray[np.bool_] | None = None
    rows: Sequence[Hashable] | None = None
    columns: Sequence[Hashable] | None = None


def is_instance(data: object, module: str, name: str) -> bool:
    """A library that nobody has imported has no instances, so it need not be loaded to ask."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def entries_of(data: Any, kind: str) -> Entries:
    """An array is not copied. `kind` is "matrix" or "table", for the errors."""
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"expected a {kind}; for a file, pass pmle.read_{kind}({str(data)!r})")
    if is_instance(data, "xarray", "DataArray") and data.ndim == 2:
        data = data.to_pandas()
    if is_instance(data, "pandas", "DataFrame"):
        return Entries(_frame_values(data), None, tuple(data.index), tuple(data.columns))
    if is_instance(data, "polars", "DataFrame"):
        return Entries(data.to_numpy(), columns=tuple(data.columns))
    if is_sparse(data):
        return Entries(data)
    if is_instance(data, "numpy.ma", "MaskedArray") and data.mask.ndim:
        return Entries(data.filled(0) if data.dtype == object else np.asarray(data.data), data.mask)
    try:
        values = np.asarray(data)
    except ValueError:
        fault = "is not square: its" if kind == "matrix" else "is ragged: its"
        raise ValueError(f"the table {fault} rows differ in length") from None
    if values.ndim == 0:
        raise TypeError(
            f"expected an array, sparse matrix, frame or graph, not {type(data).__name__}"
        )
    return Entries(values)


def real_numbers(values: Any, kind: str, names: Sequence[Hashable] | None = None) -> Any:
    """Two-dimensional `values`, with any text or Python objects converted. `names` are columns'."""
    if values.dtype.kind in "OUST":
        names = names or range(values.shape[1])
        return np.column_stack(list(map(_column_of_numbers, values.T, names)))
    check_real(f"the {kind}", values)
    return values


def sparse_fills(frame: Any) -> set[float]:
    """The values that a sparse frame does not store; empty if any column is dense."""
    fills = {getattr(dtype, "fill_value", None) for dtype in set(frame.dtypes)}
    return set() if None in fills else fills  # type: ignore[return-value]


def _frame_values(frame: Any) -> Any:
    fills, dtypes = sparse_fills(frame), set(frame.dtypes)
    if fills == {0}:
        return frame.sparse.to_coo().tocsr()
    if any(map(math.isnan, fills)):
        raise ValueError(
            "the frame is sparse and fills its gaps with NaN, which pandas also does for the zeros "
            "of a SciPy matrix. If the gaps are zeros, pass frame.fillna(0); if they are missing, "
            "pass frame.sparse.to_dense()"
        )
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return frame.to_numpy(np.result_type(*dtypes) if dtypes else None)
    values = np.empty(frame.shape, order="F")
    for place, (name, column) in enumerate(frame.items()):
        plain = column.dtype.kind in "biuf"
        cells = column.to_numpy(np.float64 if plain else object, na_value=np.nan)
        values[:, place] = _column_of_numbers(cells, name)
    return values


def _column_of_numbers(cells: NDArray[Any], name: Hashable) -> NDArray[Any]:
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"column {name!r} holds text or other things than real numbers ({error}). Drop it, or "
            "if it names the rows, make it the index of a frame; write missing entries as NaN"
        ) from None
