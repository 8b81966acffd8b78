"""Accuracy against one parameter."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pmle.plots.canvas import axes, literal, natural_scale
from pmle.plots.frames import check_axis, checked_frame, disagree, parameters, varied

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_BASELINES: dict[str, dict[str, Any]] = {
    "bayes_cosine": {"label": "Bayes optimum", "linestyle": "--"},
    "message_passing_cosine": {"label": "message passing", "linestyle": "-."},
    "eigenvector_cosine": {"label": "top eigenvector", "linestyle": ":"},
    "constant_cosine": {"label": "constant vector", "linestyle": (0, (1, 4))},
}
_SAME = 1e-6


def accuracy(
    frame: "pd.DataFrame",
    x: str | None = None,
    by: str | None = None,
    *,
    simulated: "pd.DataFrame | None" = None,
    baselines: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """The predicted cosine of a sweep against `x`, a curve for each value of `by`.

    Both default to the parameters that vary. Simulated points, with one standard error, come from
    `frame`, or from `simulated`, which may be a sweep over fewer points.
    """
    frame = checked_frame(frame, x, by)
    x, by = _roles(frame, x, by)
    points = frame if simulated is None else _trials_of(frame, simulated, x, by)
    ax = axes(ax)
    curves, colours = _groups(frame, x, by), {}
    for name, rows in curves.items():
        (line,) = ax.plot(rows[x], rows["cosine"], linewidth=2, label=literal(name))
        colours[name] = line.get_color()
        unconverged = rows[~rows["converged"].astype(bool) & rows["cosine"].notna()]
        if len(unconverged):
            ax.plot(unconverged[x], unconverged["cosine"], "x", color="red", label="not converged")
    if baselines:
        _draw_baselines(ax, curves, x, colours)
    if "simulated_cosine" in points:
        for name, rows in _groups(points, x, by).items():
            _draw_trials(ax, rows, x, colours.get(name, "grey"))
    ax.set(xlabel=literal(x), ylabel="cosine with the planted vector", ylim=(-0.02, 1.02))
    ax.set_xscale(natural_scale(frame[x]))
    _legend(ax)
    return ax


def _roles(frame: "pd.DataFrame", x: str | None, by: str | None) -> tuple[str, str | None]:
    free = [name for name in varied(frame) if name not in (x, by)]
    if x is None:
        numeric = [name for name in free if frame[name].dtype.kind in "iuf"]
        if not numeric:
            raise ValueError("no numeric parameter varies in the frame; name a column with x=")
        x = max(numeric, key=lambda name: frame[name].nunique())
        free.remove(x)
    check_axis(frame, x)
    # A parameter that moves in step with the chosen ones needs no curve of its own.
    chosen = [x] if by is None else [x, by]
    distinct = len(frame[chosen].astype(str).drop_duplicates())
    free = [
        name
        for name in free
        if len(frame[[*chosen, name]].astype(str).drop_duplicates()) > distinct
    ]
    if len(free) > (by is None):
        raise ValueError(f"too many parameters vary; select rows that fix {' or '.join(free)}")
    by = free[0] if free else by
    if disagree(frame, [x] if by is None else [x, by], "cosine"):
        raise ValueError(f"several cosines share one {x}; name the column that parts them with by=")
    return x, by


def _trials_of(
    frame: "pd.DataFrame", simulated: "pd.DataFrame", x: str, by: str | None
) -> "pd.DataFrame":
    """The rows of `simulated` that agree with `frame` on the parameters which that holds fixed."""
    simulated = checked_frame(simulated, x, by, "simulated_cosine")
    free = [name for name in varied(simulated) if name not in (x, by)]
    if unknown := [name for name in free if name not in frame]:
        raise ValueError(f"select the rows of simulated that fix {' and '.join(unknown)}")
    for name in parameters(frame):
        if name in simulated and name not in (x, by, *varied(frame)):
            values, fixed = simulated[name], frame[name].iloc[0]
            if values.dtype.kind in "iuf" and frame[name].dtype.kind in "iuf":
                simulated = simulated[np.isclose(values, fixed, 1e-9, 0, equal_nan=True)]
            else:
                simulated = simulated[values.map(str) == str(fixed)]
            if simulated.empty:
                raise ValueError(f"the curves are at {name} = {fixed}, but no simulated point is")
    return simulated


def _groups(frame: "pd.DataFrame", x: str, by: str | None) -> dict[str, "pd.DataFrame"]:
    if by is None:
        return {"predicted": frame.sort_values(x)}
    numeric = frame[by].dtype.kind in "iuf"
    names = [f"{by} = {value:.10g}" if numeric else str(value) for value in frame[by]]
    return {
        str(name): rows.sort_values(x) for name, rows in frame.groupby(np.array(names), sort=False)
    }


def _draw_baselines(
    ax: "Axes", curves: dict[str, "pd.DataFrame"], x: str, colours: dict[str, Any]
) -> None:
    """In black where all the curves share one. A baseline that would add nothing is left out."""
    for column, style in _BASELINES.items():
        drawn = {name: rows for name, rows in curves.items() if _adds_something(rows, column)}
        lines = [rows[[x, column]].to_numpy() for rows in drawn.values()]
        shared = len(drawn) == len(curves) and all(
            line.shape == lines[0].shape and np.allclose(line, lines[0], 0, _SAME, equal_nan=True)
            for line in lines
        )
        for name, line in zip(drawn, lines[:1] if shared else lines, strict=False):
            ax.plot(*line.T, color="black" if shared else colours[name], linewidth=1.1, **style)


def _adds_something(rows: "pd.DataFrame", column: str) -> bool:
    other = rows["bayes_cosine"] if column == "message_passing_cosine" else 0.0
    return bool(((rows[column] - other).abs() > _SAME).any())


def _draw_trials(ax: "Axes", rows: "pd.DataFrame", x: str, colour: Any) -> None:
    for index, (n, trials) in enumerate(rows.groupby("n")):
        informed = ", started at the truth" if trials["start"].eq("truth").any() else ""
        ax.errorbar(
            trials[x],
            trials["simulated_cosine"],
            trials["simulated_cosine_error"].fillna(0),
            fmt="osD^v"[index % 5],
            color=colour,
            markerfacecolor="white",
            markersize=4.5,
            elinewidth=1,
            label=f"simulated, N = {n}{informed}",
        )


def _legend(ax: "Axes") -> None:
    handles, labels = ax.get_legend_handles_labels()
    first = {label: handles[labels.index(label)] for label in labels}
    ax.legend(first.values(), first.keys(), frameon=False)
