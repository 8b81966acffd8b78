"""The block model of a graph with two groups. cpp/fitting/blocks.hpp has its likelihood."""

from dataclasses import replace

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpairs
from pmle.data import DataMatrix
from pmle.data.storage import LowRank
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.robust import capped
from pmle.fitting.row_effects import even_rows_fit
from pmle.fitting.scale import standardised
from pmle.fitting.search import GROUP_SIGNS, Maximum, Search, best_of
from pmle.spaces import one_modulus

_ROWS_FOR_MORE_STARTS = 1500


def block_obstacle(matrix: DataMatrix, search: Search) -> str | None:
    """What the block model needs and this fit lacks."""
    space, null, alpha, *_ = search.settings
    if matrix.missing:
        return "a matrix with no missing entry"
    if not (one_modulus(space) and space.low < 0 < space.high):
        return "the space {-1, 1}"
    if null not in ("auto", "mean", "degree"):
        return 'the null "auto", "mean" or "degree"'
    if alpha != "auto" or search.options.method == "exact":
        return "the default alpha and method"
    return None


def fit_blocks(data: PseudoLikelihood, matrix: DataMatrix, search: Search) -> Maximum:
    """The result's target is least squares around the mean, which `check` reads."""
    # A Poisson likelihood would sooner isolate one huge weight than find the groups.
    residuals = standardised(*capped(data, matrix), "mean")[0]
    graph, search = replace(residuals, centre=0.0), search.using(scaled="blocks")
    degrees = graph.row_sums()
    if search.settings.null != "auto":
        return _fit_graph(residuals, degrees, search)
    even = even_rows_fit(
        residuals,
        lambda: replace(graph, null=LowRank().plus(0.0, degrees, 1 / degrees.sum())),
        search.settings.groups,
        lambda: _fit_graph(residuals, degrees, search.using(null="mean")),
    )
    return even or _fit_graph(residuals, degrees, search.using(null="degree"))


def _fit_graph(residuals: PseudoLikelihood, degrees: FloatArray, search: Search) -> Maximum:
    settings, graph = search.settings, replace(residuals, centre=0.0)
    # Weights count as the number of edges that would vary as much, so their unit does not matter.
    unit = float(graph.moments().squares.sum() / degrees.sum()) / graph.gain
    theta = degrees / degrees.mean() if settings.null == "degree" else np.ones(graph.n)

    def fit(sign: float) -> Maximum:
        options, starts = search.options_now(), np.where(search.starts < 0, -1.0, 1.0)
        orderings = _orderings(graph, degrees, sign) if options.restarts != 0 else np.empty(0)
        found = graph.run(
            lambda passes: passes.fit_blocks(options, starts, theta, unit, sign, orderings),
            "Searching",
        )
        found["x"] *= settings.space.high
        found["restarts"] *= settings.space.high
        return Maximum(residuals.scaled(sign), settings, loss=None, **found)

    return best_of([fit(sign) for sign in GROUP_SIGNS[settings.groups]])


def _orderings(graph: PseudoLikelihood, degrees: FloatArray, sign: float) -> FloatArray:
    """The leading eigenvectors of the regularised, normalised modularity matrix.

    Each is also divided by the degrees' profile, as in SCORE, which evens out a group's entries.
    """
    times, weights, n = graph.product(), (degrees + degrees.mean()) ** -0.5, graph.n
    shares = degrees / degrees.sum()

    def modularity(x: FloatArray) -> FloatArray:
        x = weights * x
        return sign * weights * (times(x) - degrees * (shares @ x))

    count = min(3, n - 1) if n <= _ROWS_FOR_MORE_STARTS else 1
    vectors = top_eigenpairs(modularity, np.random.default_rng(0).standard_normal(n), 3e-3, count)[
        1
    ]
    profile = weights * np.maximum(degrees, 1e-3 * degrees.mean())
    return np.array([*vectors, *(vectors / profile)])
