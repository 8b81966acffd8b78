"""Reading a sweep's frame, which may have been cut down, joined, or saved and read back."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from pmle.decisions.assessment import COLUMNS

if TYPE_CHECKING:
    import pandas as pd

_INVISIBLE = 1e-3  # a share of the scale that is thinner than a line
#: What pandas calls row numbers that have become a column, by `to_csv` or `reset_index`.
_ROW_NUMBERS = re.compile(r"Unnamed: \d+(\.\d+)?|index|level_0")
#: What stands in for a result that was dropped from the frame.
_FILLERS: dict[str, Any] = {
    **{name: np.nan for name in COLUMNS if name.endswith("_cosine")},
    "converged": True,
    "regime": "",
    "start": "",
    "simulated_cosine_error": np.nan,
}


def checked_frame(frame: "pd.DataFrame", *needed: str | None) -> "pd.DataFrame":
    """With the `needed` columns, NumPy's number types, and a filler for each dropped result."""
    if not hasattr(frame, "columns") or "cosine" not in frame:
        raise TypeError("expected the data frame that pmle.sweep returns")
    if frame.empty:
        raise ValueError("the frame has no rows")
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    for name in (*needed, "n" if "simulated_cosine" in frame else None):
        if name is not None and name not in frame:
            raise ValueError(f"the frame has no column {name!r}; it has {', '.join(frame.columns)}")
    nullable = {
        name: np.float64 if frame[name].hasnans else dtype.numpy_dtype
        for name, dtype in frame.dtypes.items()
        if hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf"
    }
    absent = {name: filler for name, filler in _FILLERS.items() if name not in frame}
    return frame.astype(nullable).assign(**absent)


def check_axis(frame: "pd.DataFrame", name: str) -> None:
    if frame[name].dtype.kind not in "iuf":
        raise ValueError(f"an axis must be a column of numbers, and {name!r} is not one")
    if np.isinf(frame[name]).any():
        raise ValueError(f"an axis must be finite; select the rows where {name} is")


def disagree(frame: "pd.DataFrame", place: list[str], column: str) -> bool:
    """Whether rows at one `place` differ in `column` visibly, and by more than their errors."""
    values = frame[column].astype(float)
    scale = 1.0 if column.endswith("cosine") else values[np.isfinite(values)].abs().max()
    errors = (
        frame["cosine_error"].fillna(0) if column == "cosine" and "cosine_error" in frame else 0
    )
    points = [frame[name].map(str).to_numpy() for name in place]
    gaps = (values - errors).groupby(points).max() - (values + errors).groupby(points).min()
    return bool((gaps > _INVISIBLE * scale).any())


def varied(frame: "pd.DataFrame") -> list[str]:
    """The parameters that take several values."""
    return [name for name in parameters(frame) if frame[name].astype(str).nunique() > 1]


def parameters(frame: "pd.DataFrame") -> list[str]:
    """They come first, so a frame that has been through a CSV file still shows them."""
    names = list(frame.columns)
    names = names[: names.index("n" if "simulated_cosine" in frame else "cosine")]
    return [name for name in names if not _ROW_NUMBERS.fullmatch(name)]
