"""What the plots share: axes to draw on, their scales, and their text."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pmle._files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED_ROWS = 40


def axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    _need_matplotlib()
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(6.4, 4.4), layout="constrained")[1]


def new_figure(width: float, height: float) -> "Figure":
    """For a file. Unlike pyplot's, it opens no window."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def save(figure: "Figure", path: Path, dpi: int) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=dpi)


def check_picture_name(path: Path) -> None:
    _need_matplotlib()
    from matplotlib.backend_bases import FigureCanvasBase

    kinds = FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}  # which needs TeX
    if path.suffix[1:].lower() not in kinds:
        raise ValueError(
            f"cannot draw to {path}: its name must end in .png, .pdf, .svg or the like"
        )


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
    """Text that matplotlib shows as it is."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text  # which a legend would leave out


def _need_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise ImportError("plots need matplotlib; install it with: pip install 'pmle[plot]'")
