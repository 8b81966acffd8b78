"""A table's singular values against the noise, and its rows in two factors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pmle._arguments import whole_number
from pmle.data.convert import in_row_order
from pmle.factorizing import Factorization
from pmle.plots.canvas import MOST_NAMED_ROWS, axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 20
_MARKERS = "o^"  # the colours repeat after ten


def singular_values(result: Factorization, *, count: int = 30, ax: Axes | None = None) -> Axes:
    """The largest singular values of the evened table, with the bulk that noise alone would give.

    Values above the shaded bulk are factors. Where the rest follow the line, the noise fits.
    """
    values, noise = _checked(result).spectrum(count)
    places, rank = np.arange(1, len(values) + 1), result.rank
    ax = axes(ax)
    ax.plot(places[:rank], values[:rank], "o", label="factors")
    ax.plot(places[rank:], values[rank:], "o", color="grey", markersize=4, label="the rest")
    ax.plot(places, noise, color="black", linewidth=1, label="independent noise")
    if values[0] > 5:
        ax.set_yscale("log")
    bottom = ax.get_ylim()[0]
    ax.axhspan(bottom, 1, color="lightgrey", alpha=0.5, zorder=0, label="the noise's bulk")
    ax.set(xlabel="place", ylabel="singular value, over the bulk's edge", ylim=(bottom, None))
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.legend()
    return ax


def factors(
    result: Factorization,
    groups: Any = None,
    *,
    which: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """The rows in two factors, numbered from 1. Rows that were left out are not shown.

    `groups` colours them: a class for each row, or a Series or mapping by label.
    """
    if _checked(result).rank < 2:
        raise ValueError(f"this plot needs two factors, but the rank is {result.rank}")
    first, second = (whole_number("a factor", k, 1, result.rank) for k in which)
    n, labels = len(result.rows), result.row_labels
    named = None if isinstance(labels, range) else labels
    classes = np.zeros(n) if groups is None else in_row_order("groups", groups, n, named)
    if np.shape(classes) != (n,):
        raise ValueError(f"groups must have {n} entries, one for each row")
    names, codes = np.unique(np.asarray(classes).astype(str), return_inverse=True)
    if len(names) > _MOST_GROUPS:
        raise ValueError(f"groups has {len(names)} classes, and a plot can show {_MOST_GROUPS}")

    ax = axes(ax)
    points, shown = result.rows[:, [first - 1, second - 1]], ~np.isnan(result.row_noise)
    for code, name in enumerate(names):
        x, y = points[shown & (codes == code)].T
        size, marker = float(np.clip(6000 / n, 2, 25)), _MARKERS[code // 10]
        ax.scatter(x, y, size, marker=marker, linewidths=0, label=literal(name))
    for row in np.flatnonzero(shown) if named and n <= MOST_NAMED_ROWS else ():
        ax.annotate(literal(labels[int(row)]), tuple(points[row]), fontsize="x-small")
    ax.set(xlabel=_title(result, first), ylabel=_title(result, second))
    if groups is not None:
        ax.legend(fontsize="small", markerscale=2, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _checked(result: object) -> Factorization:
    if not isinstance(result, Factorization):
        raise TypeError(f"expected the result of pmle.factorize, not {type(result).__name__}")
    return result


def _title(result: Factorization, factor: int) -> str:
    cosine = result.row_cosines[factor - 1]
    return f"factor {factor}" + ("" if np.isnan(cosine) else f" (expected cosine {cosine:.2f})")
