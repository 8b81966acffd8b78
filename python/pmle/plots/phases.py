"""Accuracy over two parameters."""

from typing import TYPE_CHECKING

import numpy as np

from pmle._arguments import FloatArray
from pmle.plots.canvas import axes, legend_above, literal, natural_scale
from pmle.plots.frames import check_axis, checked_frame, disagree, parameters, varied

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

#: The label, the cosine, and the colour and style of the line where that starts to be informative.
_BORDERS = (
    ("this estimator", "cosine", "tab:red", "solid"),
    ("Bayes optimum", "bayes_cosine", "white", "dashed"),
    ("message passing", "message_passing_cosine", "tab:orange", "dotted"),
)
_VISIBLE_GAIN = 1e-4


def phase_diagram(
    frame: "pd.DataFrame",
    x: str | None = None,
    y: str | None = None,
    value: str = "cosine",
    *,
    borders: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """The column `value` of a sweep over `x` and `y`, which default to the parameters that vary.

    The borders show where the estimator and its baselines start to beat a constant vector.
    A point with no value is grey.
    """
    frame = checked_frame(frame, x, y, value)
    free = [name for name in varied(frame) if name not in (x, y)]
    if len(free) < (x is None) + (y is None):
        raise ValueError("a phase diagram needs two parameters that vary; name them with x= and y=")
    x = free.pop(0) if x is None else x
    y = free.pop(0) if y is None else y
    if any(frame[name].dtype.kind not in "iuf" or frame[name].nunique() < 2 for name in (x, y)):
        raise ValueError(f"{x!r} and {y!r} must each take at least two numeric values")
    check_axis(frame, x)
    check_axis(frame, y)
    if frame[value].dtype.kind not in "iufb":
        raise ValueError(f"value must name a column of numbers, and {value!r} is not one")
    # A point repeats for each simulated size, and where joined sweeps overlap.
    distinct = frame[~frame[list({x, y, *parameters(frame)})].astype(str).duplicated()]
    if distinct.duplicated([x, y]).any() or disagree(frame, [x, y], value):
        raise ValueError(f"several rows share one {x} and {y}; select rows that fix the rest")
    frame = frame.sort_values(value).drop_duplicates([x, y])  # a failed row comes last
    table = frame.set_index([y, x])
    xs, ys = np.unique(frame[x]), np.unique(frame[y])

    def layer(column: str) -> FloatArray:
        return table[column].astype(float).unstack().to_numpy()

    ax = axes(ax)
    ax.set(xscale=natural_scale(xs), yscale=natural_scale(ys), facecolor="lightgrey")
    ax.set(xlabel=literal(x), ylabel=literal(y))
    mesh = ax.pcolormesh(_edges(xs), _edges(ys), layer(value), rasterized=True)
    if value.endswith("cosine"):
        mesh.set_clim(0, 1)
    ax.figure.colorbar(mesh, ax=ax, label=literal(value.replace("_", " ")))
    for label, column, colour, style in _BORDERS if borders else ():
        gains = layer(column) > layer("constant_cosine") + _VISIBLE_GAIN
        known = np.ma.masked_array(gains.astype(float), np.isnan(layer("constant_cosine")))
        if known.count() and known.min() < known.max():
            ax.contour(xs, ys, known, [0.5], colors=colour, linestyles=style, linewidths=1.6)
            ax.plot([], [], color=colour, linestyle=style, label=label)
    unconverged = frame[~frame["converged"].astype(bool) & frame["regime"].notna()]
    if len(unconverged):
        ax.plot(
            unconverged[x], unconverged[y], "x", color="red", markersize=4, label="not converged"
        )
    legend_above(ax, title="the onset of being informative", facecolor="0.75")
    return ax


def _edges(centres: FloatArray) -> FloatArray:
    if natural_scale(centres) == "log":
        return np.exp(_midway(np.log(centres)))
    return _midway(centres)


def _midway(centres: FloatArray) -> FloatArray:
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[:-1] + padded[1:]) / 2
