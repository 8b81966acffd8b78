"""What the plots share: axes to draw on, and the reading of a sweep's frame."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

#: What pandas calls row numbers that have become a column, by `to_csv` or `reset_index`.
_ROW_NUMBERS = re.compile(r"Unnamed: \d+(\.\d+)?|index|level_0")


def axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    _need_matplotlib()
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(6.4, 4.4), layout="constrained")[1]


def check_picture_name(path: Path) -> None:
    _need_matplotlib()
    from matplotlib.backend_bases import FigureCanvasBase

    kinds = FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}  # which needs TeX
    if path.suffix[1:].lower() not in kinds:
        raise ValueError(
            f"cannot draw to {path}: its name must end in .png, .pdf, .svg or the like"
        )


def varied(frame: "pd.DataFrame", *needed: str | None) -> list[str]:
    """The parameters of a sweep that take several values in `frame`, which must have `needed`."""
    if not hasattr(frame, "columns") or "cosine" not in frame:
        raise TypeError("expected the data frame that pmle.sweep returns")
    for name in needed:
        if name is not None and name not in frame:
            raise ValueError(f"the frame has no column {name!r}; it has {', '.join(frame.columns)}")
    return [name for name in parameters(frame) if frame[name].astype(str).nunique() > 1]


def parameters(frame: "pd.DataFrame") -> list[str]:
    """They come first, so a frame that has been through a CSV file still shows them."""
    names = list(frame.columns)
    names = names[: names.index("n" if "simulated_cosine" in frame else "cosine")]
    return [name for name in names if not _ROW_NUMBERS.fullmatch(name)]


def natural_scale(values: ArrayLike) -> Literal["linear", "log"]:
    """Logarithmic for positive values that span a decade and are spaced more evenly so."""
    points = np.unique(np.asarray(values, dtype=np.float64))
    if points.size < 3 or not 0 < 10 * points[0] <= points[-1]:
        return "linear"
    linear, log = (gaps.max() / gaps.sum() for gaps in (np.diff(points), np.diff(np.log(points))))
    return "log" if log < linear else "linear"


def legend_above(ax: "Axes", **style: Any) -> None:
    """For a picture that fills its axes, where a legend inside would hide some of it."""
    if labels := ax.get_legend_handles_labels()[1]:
        style |= {"ncols": min(len(labels), 3), "fontsize": "small"}
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), **style)


def literal(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def _need_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise ImportError("plots need matplotlib; install it with: pip install 'pmle[plot]'")
