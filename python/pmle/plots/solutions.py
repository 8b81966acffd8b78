"""The variational problem: psi over its domain, and the order parameter at a maximum."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pmle.plots.canvas import axes, legend_above
from pmle.theory.results import OrderParameter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pmle.theory import Landscape

_LEVELS = 24


def landscape(surface: "Landscape", *, ax: "Axes | None" = None) -> "Axes":
    """psi and its local maxima, from `pmle.landscape`. Where the domain is a line, a curve."""
    if not hasattr(surface, "domain"):
        raise TypeError(f"expected the result of pmle.landscape, not {type(surface).__name__}")
    ax = axes(ax)
    peaks = sorted(surface.local_maxima, key=lambda peak: -peak.value)
    if min(surface.value.shape) == 1:
        along = "overlap" if np.ptp(surface.norm) == 0 else "norm"
        ax.plot(getattr(surface, along).ravel(), surface.value.ravel(), linewidth=2)
        ax.set(xlabel="overlap M" if along == "overlap" else "norm S", ylabel=r"$\psi$")
        places = [(getattr(peak, along), peak.value) for peak in peaks]
    else:
        _draw_surface(ax, surface)
        places = [(peak.overlap, peak.norm) for peak in peaks]
    highest = [bool(np.isclose(peak.value, peaks[0].value, rtol=1e-9, atol=0)) for peak in peaks]
    for top, marker, size, label in ((True, "*", 14, "maximum"), (False, "o", 6, "local maximum")):
        chosen = [place for place, flag in zip(places, highest, strict=True) if flag == top]
        if chosen:
            style: dict[str, Any] = {"color": "tab:red", "markeredgecolor": "white", "zorder": 3}
            ax.plot(
                *np.transpose(chosen), marker, markersize=size, label=label, clip_on=False, **style
            )
    legend_above(ax, frameon=False)
    return ax


def _draw_surface(ax: "Axes", surface: "Landscape") -> None:
    from matplotlib.colors import BoundaryNorm

    values = np.ma.masked_invalid(surface.value)
    # psi is flat near its maxima and steep far from them, so each band holds an equal share.
    levels = np.unique(np.quantile(values.compressed(), np.linspace(0, 1, _LEVELS + 1)))
    if levels.size < 2:
        levels = levels[0] + np.array([-0.5, 0.5])
    colours = BoundaryNorm(levels, 256)
    bands = ax.contourf(surface.overlap, surface.norm, values, levels, norm=colours)
    ax.figure.colorbar(bands, ax=ax, label=r"$\psi$", format="%.4g")
    norm, overlap = np.vstack([surface.domain.boundary, surface.domain.boundary[:1]]).T
    ax.plot(overlap, norm, color="black", linewidth=1)
    ax.set(xlabel="overlap M", ylabel="norm S")


def order_parameter(solution: Any, *, label: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """m(t) of a prediction, a maximiser or an `OrderParameter`; on a log scale if it is steep."""
    gamma = getattr(solution, "order_parameter", solution)
    if not isinstance(gamma, OrderParameter):
        raise TypeError(f"expected a prediction or its order_parameter, not {solution!r}")
    ax = axes(ax)
    ax.stairs(gamma.heights, gamma.breaks, baseline=None, linewidth=2, label=label)
    positive = gamma.heights[gamma.heights > 0]
    if positive.size and positive.max() > 30 * positive.min():
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(positive.min())))
    ax.set(xlabel="t", ylabel="m(t)")
    if label is not None:
        ax.legend(frameon=False)
    return ax
