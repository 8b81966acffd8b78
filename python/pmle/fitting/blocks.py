"""The block model of a graph with two groups. cpp/fitting/blocks.hpp has its likelihood."""

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpairs
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.search import GROUP_SIGNS, Maximum, Search, best_of

_ROWS_FOR_MORE_STARTS = 1500


def fit_blocks(residuals: PseudoLikelihood, search: Search) -> Maximum:
    """`residuals` is least squares around the mean, which `check` reads."""
    settings, n = search.settings, residuals.n
    graph = PseudoLikelihood(residuals.storage, residuals.pairs, residuals.threads)
    # Weights count as the number of edges that would vary as much, so their unit does not matter.
    graph = graph.scaled(residuals.gain)
    degrees = graph.row_sums()
    unit = float(graph.moments().squares.sum() / degrees.sum()) / residuals.gain
    theta = degrees / degrees.mean() if settings.null == "degree" else np.ones(n)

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
