"""The public calls: `ground_state`, and `maximize` beneath it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import Seed, checked_seed, finite_number, thread_count
from pmle._progress import Progress
from pmle.estimation.bound import upper_bound
from pmle.estimation.objective import Objective, Terms, checked_terms, checked_vector
from pmle.estimation.options import Method, SearchOptions, Windows
from pmle.estimation.result import SearchResult
from pmle.penalties import Penalty, as_site
from pmle.spaces import PLUS_MINUS_ONE, Space, SpaceLike, as_space, one_modulus

NO_BOUND = 'bound=True takes no penalty; for a proof on a small problem, use method="exact"'


def ground_state(
    J: Any,
    space: SpaceLike = PLUS_MINUS_ONE,
    effort: float = 1.0,
    seed: Seed = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    *,
    field: ArrayLike | None = None,
    quartic: ArrayLike = 0.0,
    ridge: float = 0.0,
    size: int | None = None,
    windows: Windows | None = None,
    method: Method = "heuristic",
    starts: ArrayLike | None = None,
    restarts: int | None = None,
    bound: bool = False,
    penalty: Penalty | None = None,
) -> SearchResult:
    """Maximise, over x with every entry in `space`,

        sum_{i<j} (J_ij x_i x_j - quartic_ij x_i^2 x_j^2) + sum_i J_ii x_i^2 / 2
          + field . x + ridge N mean(x)^2 / 2 - sum_i penalty(x_i).

    So the QUBO of minimising x'Qx, for a symmetric Q, is `ground_state(-2 * Q, Finite([0, 1]))`.

    Args:
        J: A symmetric array, a SciPy sparse matrix, a frame, a graph, or the result of
            `read_matrix`. It is read in place, and sparse data stay sparse. The diagonal is left
            out on a space such as +-1, where it could only add a constant.
        space: A `Finite` set or an `Interval`.
        effort: Scales the work in proportion, from about 0.01 upwards.
        seed: Without `time_limit`, one seed gives one answer for any number of threads.
        threads: None uses the cores that the process may use.
        time_limit: Seconds. The search hurries to finish within it, but always reads the
            matrix and scores one state. The work for `bound` is not counted.
        field: One number a site, or one for all. A Series or a mapping is matched by name.
        quartic: A number or a symmetric matrix. The likelihood's b3 term is b3 / (2 N).
        ridge: The paper's alpha. A negative one holds the mean near 0.
        size: The number of non-zero entries. On an interval it is an upper limit.
        windows: Ranges for the norm, the overlap with a given vector, and the mean.
        method: "exact" proves the maximum by branch and bound, on a small finite problem.
        starts: One vector or several rows, each moved to the nearest point of the space. Each
            adds a run that searches near it, and the result is no worse than a feasible start.
        restarts: The number of runs from random states. None lets `effort` decide.
        bound: Also compute a certified upper bound on the maximum, in O(N^3) time.
        penalty: `L1(kappa)`, or on a finite space any function of one entry.
    """
    weighted, site = np.ndim(quartic) > 0, as_site(space, penalty)
    objective = Objective(
        J,
        field=field,
        quartic=1.0 if weighted else finite_number("quartic", quartic),
        quartic_matrix=quartic if weighted else None,
        ridge=ridge,
        diagonal=not one_modulus(as_space(space)),
    )
    options = SearchOptions(
        effort,
        checked_seed(seed),
        threads,
        time_limit,
        method,
        size,
        windows,
        starts,
        restarts,
        bound,
    )
    return search_terms(
        checked_terms(objective)._replace(costs=site.search_costs), site.space, options
    )


def maximize(
    objective: Objective, space: Space = PLUS_MINUS_ONE, options: SearchOptions | None = None
) -> SearchResult:
    """Maximise any `Objective`."""
    options, space = options or SearchOptions(), as_space(space)
    return search_terms(checked_terms(objective), space, options)


def search_terms(terms: Terms, space: Space, options: SearchOptions) -> SearchResult:
    from pmle._native import search

    n, threads = len(terms.field), thread_count(options.threads)
    if options.bound and terms.costs.size:
        raise ValueError(NO_BOUND)
    starts = options.checked_starts(space, n, terms.labels)
    if options.windows and options.windows.overlap:
        terms = terms._replace(
            truth=checked_vector("truth", options.windows.truth, n, terms.labels)
        )
    with Progress("Searching") as progress:
        x, value, status, states, values = search.maximize(
            terms, space, options, starts, threads, progress
        )
    bound = value if status == "optimal" else None
    if options.bound and bound is None:
        bound = max(upper_bound(terms, space, options.size, x, threads), value)
    return SearchResult(x, value, status, states.reshape(-1, n), values, bound, terms.labels)
