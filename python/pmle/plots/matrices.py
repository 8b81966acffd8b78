"""A data matrix in the order of its estimate, and the affinities of its groups."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, finite_vector, floats, whole_number
from pmle.clustering import Clustering
from pmle.data import DataMatrix, as_matrix
from pmle.data.convert import in_row_order
from pmle.data.storage import is_sparse
from pmle.fitting import Fit
from pmle.plots.canvas import MOST_NAMED_ROWS, axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 8


def sorted_matrix(Y: Any, fit: Any, *, pixels: int = 120, ax: Axes | None = None) -> Axes:
    """Y sorted by a fit, a clustering or a vector, with lines between the groups.

    A larger matrix is averaged down to `pixels` a side, which lifts a weak signal out of the
    noise. The diagonal and missing entries are left out. Rows with names are matched by name.
    """
    matrix = as_matrix(Y)
    pixels, most_groups = whole_number("pixels", pixels, 1), _MOST_GROUPS
    if isinstance(fit, Fit | Clustering):
        if fit.matrix is None:
            raise ValueError("these are the groups of a table; draw them with pmle.plots.factors")
        if is_sparse(matrix.values):
            matrix = as_matrix(matrix, fit.matrix.absent)
        if isinstance(fit, Clustering):
            most_groups = pixels // 2
        names, fit = fit.matrix.labels, fit.x if isinstance(fit, Fit) else fit.labels % (fit.k + 1)
        if names and matrix.labels:
            fit = dict(zip(names, fit, strict=True))
    elif not hasattr(fit, "index"):  # in a Series, x would be the row of that name
        fit = getattr(fit, "x", fit)
    x = finite_vector("fit", in_row_order("the fit", fit, matrix.n, matrix.labels))
    if x.size != matrix.n:
        raise ValueError(f"the fit has {x.size} entries, but the matrix has {matrix.n} rows")
    order = np.argsort(x, kind="stable")
    means = _block_means(matrix, order, min(pixels, matrix.n))

    ax = axes(ax)
    seen = means[~np.isnan(means)]
    centre = float(seen.mean()) if seen.size else 0.0
    # An outlier must not wash out the rest.
    spread = (float(np.quantile(np.abs(seen - centre), 0.99)) if seen.size else 0.0) or 1.0
    extent = (0, matrix.n, matrix.n, 0)
    image = ax.imshow(means, cmap="RdBu_r", extent=extent, interpolation="nearest")
    image.set_clim(centre - spread, centre + spread)
    ax.figure.colorbar(image, ax=ax, label="entry" if len(means) == matrix.n else "mean entry")
    ax.set(facecolor="lightgrey", xlabel="columns, sorted by the estimate", ylabel="rows")
    borders = np.flatnonzero(np.diff(x[order])) + 1
    for border in borders.tolist() if borders.size < most_groups else ():
        ax.axhline(border, color="black", linewidth=0.8)
        ax.axvline(border, color="black", linewidth=0.8)
    if matrix.labels is not None and matrix.n <= MOST_NAMED_ROWS:
        ticks = [literal(matrix.labels[row]) for row in order]
        ax.set_yticks(np.arange(matrix.n) + 0.5, ticks, fontsize="x-small")
    return ax


def affinities(clustering: Clustering, *, ax: Axes | None = None) -> Axes:
    """How strongly each two groups are tied. Red is more than by chance, and blue is less."""
    if not isinstance(clustering, Clustering):
        raise TypeError(f"expected the result of pmle.cluster, not {type(clustering).__name__}")
    if (table := clustering.affinities) is None:
        raise ValueError(f"groups that were found in {clustering.kind} have no affinities")
    ax = axes(ax)
    from matplotlib.colors import CenteredNorm, LogNorm

    if "graph" in clustering.kind:
        reach = max(float(np.nanmax(table)), 2.0)
        norm, label = LogNorm(1 / reach, reach), "edges, over those expected by chance"
    else:
        norm, label = CenteredNorm(), "mean score"  # type: ignore[assignment]
    ax.figure.colorbar(ax.imshow(table, cmap="RdBu_r", norm=norm), ax=ax, label=label)
    ax.set(facecolor="lightgrey", xlabel="group", ylabel="group (rows)")
    if clustering.k <= MOST_NAMED_ROWS:
        ticks = [f"{group} ({size})" for group, size in enumerate(clustering.sizes)]
        ax.set_xticks(range(clustering.k))
        ax.set_yticks(range(clustering.k), ticks)
    for (row, column), entry in np.ndenumerate(table) if clustering.k <= _MOST_GROUPS else ():
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0}
        ax.text(column, row, f"{entry:.2g}", ha="center", va="center", bbox=box)
    return ax


def _block_means(matrix: DataMatrix, order: NDArray[np.intp], pixels: int) -> FloatArray:
    """A few pairs at a time, so that no copy of the matrix is made."""
    firsts = np.arange(pixels + 1) * matrix.n // pixels
    pixel_of = np.searchsorted(firsts, np.argsort(order), side="right") - 1
    sums, seen, stored = np.zeros((3, pixels * pixels))
    for rows, columns, entries in matrix.pieces():
        places, observed = pixel_of[rows] * pixels + pixel_of[columns], ~np.isnan(entries)
        for totals, terms in (
            (sums, np.where(observed, entries, 0.0)),
            (seen, observed),
            (stored, 1.0),
        ):
            np.add.at(totals, places, floats(terms))
    sums, seen, stored = (
        table + table.T for table in np.reshape([sums, seen, stored], (3, pixels, -1))
    )
    if matrix.storage.implicit:
        sizes = np.diff(firsts)
        seen += np.outer(sizes, sizes) - np.diag(sizes) - stored
    return np.divide(sums, seen, out=np.full_like(sums, np.nan), where=seen > 0)
