"""The public calls: `ground_state`, and `maximize` beneath it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import checked_time_limit, finite_number, thread_count
from pmle._progress import Progress
from pmle.estimation._problem import Problem, checked_problem, checked_starts
from pmle.estimation.objective import Objective
from pmle.estimation.options import Method, SearchOptions, Windows
from pmle.estimation.result import SearchResult
from pmle.spaces import PLUS_MINUS_ONE, Space, as_space

_MAX_EXACT_BITS = 80
_MAX_EXACT_SITES = 1000
_MAX_BOUND_SITES = 20_000


def ground_state(
    J: ArrayLike,
    space: Space = PLUS_MINUS_ONE,
    effort: float = 1.0,
    seed: int = 0,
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
) -> SearchResult:
    """Maximise, over x with every entry in `space`,

        sum_{i<j} (J_ij x_i x_j - quartic_ij x_i^2 x_j^2) + field . x + ridge N mean(x)^2 / 2.

    Args:
        J: A symmetric matrix. It is read in place, and its diagonal is ignored.
        space: A `Finite` set or an `Interval`.
        effort: Scales the work in proportion, from about 0.01 upwards.
        seed: Without `time_limit`, one seed gives one answer for any number of threads.
        threads: None uses every core.
        time_limit: Seconds. The search hurries to finish within it, but always reads the
            matrix and scores one state. The work for `bound` is not counted.
        field: One number a site, or one for all.
        quartic: A number or a symmetric matrix. The likelihood's b3 term is b3 / (2 N).
        ridge: The paper's alpha. A negative one holds the mean near 0.
        size: The number of non-zero entries. On an interval it is an upper limit.
        windows: Ranges for the norm, the overlap with a given vector, and the mean.
        method: "exact" proves the maximum by branch and bound, on a small finite problem.
        starts: One vector or several rows, each moved to the nearest point of the space. Each
            adds a run that searches near it, and the result is no worse than a feasible start.
        restarts: The number of runs from random states. None lets `effort` decide.
        bound: Also compute a certified upper bound on the maximum, in O(N^3) time.
    """
    weighted = np.ndim(quartic) > 0
    objective = Objective(
        J,  # type: ignore[arg-type]
        field=field,
        quartic=1.0 if weighted else finite_number("quartic", quartic),
        quartic_matrix=quartic if weighted else None,  # type: ignore[arg-type]
        ridge=ridge,
    )
    options = SearchOptions(
        effort, seed, threads, time_limit, method, size, windows, starts, restarts, bound
    )
    return maximize(objective, space, options)


def maximize(
    objective: Objective, space: Space = PLUS_MINUS_ONE, options: SearchOptions | None = None
) -> SearchResult:
    """Maximise any `Objective`. It adds one or two bytes for each entry of each matrix."""
    from pmle._native import search

    options = options or SearchOptions()
    space = as_space(space)
    problem = checked_problem(objective, space, options)
    starts = checked_starts(options.starts, space, len(problem.matrix))
    if options.restarts == 0 and len(starts) == 0:
        raise ValueError("restarts=0 searches only near `starts`, but none were given")
    if options.method == "exact":
        _check_provable(problem, options)
    if options.bound and len(problem.matrix) > _MAX_BOUND_SITES:
        raise ValueError(
            f"bound=True takes at most {_MAX_BOUND_SITES} sites, not {len(problem.matrix)}"
        )
    threads = thread_count(options.threads)
    with Progress("Searching") as progress:
        x, value, status, states, values = search.maximize(
            problem,
            starts,
            float(options.effort),
            options.restarts,
            int(options.seed),
            threads,
            options.method == "exact",
            checked_time_limit(options.time_limit),
            progress,
        )
    bound = value if status == "optimal" else None
    if options.bound and bound is None:
        from pmle.estimation.bound import upper_bound

        bound = upper_bound(problem, x, value, threads)
    return SearchResult(x, value, status, states.reshape(-1, x.size), values, bound)


def _check_provable(problem: Problem, options: SearchOptions) -> None:
    if problem.interval:
        raise ValueError("method='exact' needs a finite space; on an interval use bound=True")
    n, choices, size = len(problem.matrix), problem.values.size, problem.size
    if n > _MAX_EXACT_SITES:
        raise ValueError(
            f"method='exact' takes at most {_MAX_EXACT_SITES} sites, not {n}; use bound=True"
        )
    states = choices**n if size is None else math.comb(n, size) * (choices - 1) ** size
    if states > 2**_MAX_EXACT_BITS and options.time_limit is None:
        raise ValueError(
            f"method='exact' would face 2^{math.log2(states):.0f} states, and the limit is "
            f"2^{_MAX_EXACT_BITS}; set time_limit to try anyway, or use bound=True"
        )
