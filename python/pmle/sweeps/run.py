"""The public call: plan the rows, take what a file already holds, and compute the rest."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pmle._arguments import Seed, positive_number, thread_count
from pmle._progress import Progress
from pmle.decisions.families import Family
from pmle.sweeps.blas import single_threaded_blas
from pmle.sweeps.executors import as_executor, run_in_turn, run_on, run_on_threads
from pmle.sweeps.grids import grid_digest, grid_points, shown
from pmle.sweeps.jobs import Job, Outcome, Result
from pmle.sweeps.journal import Entry, Journal
from pmle.sweeps.plan import Plan
from pmle.sweeps.resumption import saved_results
from pmle.tasks.simulation import Start
from pmle.theory.solver import DEFAULT_TOLERANCE

if TYPE_CHECKING:
    import pandas as pd

_FLAGS = ("informative", "converged", "symmetry_broken")


def sweep(
    family: Family,
    grid: Any,
    *,
    tol: float = DEFAULT_TOLERANCE,
    simulate: int | Sequence[int] | None = None,
    trials: int = 1,
    seed: Seed = 0,
    effort: float = 1.0,
    start: Start = "random",
    executor: Any = None,
    threads: int | None = None,
    file: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Predict the task `family(**point)` at each point of `grid`, with its baselines.

    `grid` is a dict of axes, a data frame of points or a list of dicts. `simulate` is a size N,
    or several, at which to run `trials` trials of each task as well.

    The work goes to `threads` local threads, or to `executor`, which is a Dask client or any
    `concurrent.futures` executor. The result is the same on all of them. With `file`, each
    finished point is saved at once, and the same call later computes only what is missing.

    A point that fails has the cause in the column `failure`, and a warning counts such points.
    """
    solving = {"tol": positive_number("tol", tol)}
    points = grid_points(grid)
    plan = Plan(family, points, solving, simulate, trials, seed, effort, start)
    pool, threads = as_executor(executor), thread_count(threads)
    results: dict[int, Result] = {}

    with single_threaded_blas(), ExitStack() as stack:
        journal = None
        if file is not None:
            journal = Journal(file, plan.settings(), grid_digest(points))
            stack.callback(journal.close)
            results = saved_results(journal, plan, threads)
        # Modules travel by name, which is cheap, until a worker turns out to hold other code.
        if not _complete(results, plan, pool, threads, journal, by_value=False):
            _complete(results, plan, pool, threads, journal, by_value=True)

    _warn_of_trouble(plan, results)
    return _frame(plan, results)


def _complete(
    results: dict[int, Result],
    plan: Plan,
    pool: Executor | None,
    threads: int,
    journal: Journal | None,
    by_value: bool,
) -> bool:
    """Add the missing rows. Unless `by_value`, give up when a worker builds another task."""
    jobs: dict[int, Job] = {}
    described = pool is not None or journal is not None

    def missing_jobs() -> Iterator[tuple[int, Job]]:
        for row in [row for row in range(len(plan)) if row not in results]:
            try:
                jobs[row] = replace(plan.job(row), described=described, by_value=by_value)
            except Exception as error:
                results[row] = Outcome.failed(error).result
            else:
                yield row, jobs[row]

    if pool is not None:
        finished = run_on(pool, missing_jobs())
    elif threads == 1 or not plan.suits_threads(threads):
        finished = run_in_turn(missing_jobs(), threads)
    else:
        finished = run_on_threads(missing_jobs(), threads)
    with closing(finished), Progress("Sweeping") as progress:
        for row, (result, task) in finished:
            job = jobs.pop(row)
            if pool is not None and task is not None and (part := job.mismatch(task)):
                if not by_value:
                    return False
                result = _refusal(f"{part} differs" if task else result["failure"])
            results[row] = result
            if journal is not None and not result["failure"]:
                journal.append(Entry(row, shown(plan.point(row)), task, result))
            progress(len(results) / len(plan))
    return True


def _refusal(cause: str) -> Result:
    return {
        "failure": f"the worker did not build the task that was sent ({cause}). Restart the "
        "workers, and give them the same code, data and libraries as this process"
    }


def _warn_of_trouble(plan: Plan, results: dict[int, Result]) -> None:
    if failed := [row for row in range(len(plan)) if results[row]["failure"]]:
        warnings.warn(
            f"{len(failed)} of {len(plan)} points failed; see the column 'failure'. The first is "
            f"{shown(plan.point(failed[0]))}: {results[failed[0]]['failure']}",
            RuntimeWarning,
            stacklevel=3,
        )
    if unconverged := sum(result.get("converged") is False for result in results.values()):
        warnings.warn(
            f"{unconverged} of {len(plan)} predictions did not converge; "
            "see the column 'converged'",
            RuntimeWarning,
            stacklevel=3,
        )


def _frame(plan: Plan, results: dict[int, Result]) -> pd.DataFrame:
    import pandas as pd

    rows = range(len(plan))
    columns = [*plan.simulation(0), *plan.columns]
    found = pd.DataFrame([plan.simulation(row) | results[row] for row in rows], columns=columns)
    found[list(_FLAGS)] = found[list(_FLAGS)].eq(True)  # a failed point has none of them
    found = found.rename(columns={name: f"{name}_result" for name in plan.names})
    return pd.concat([pd.DataFrame([plan.point(row) for row in rows]), found], axis=1)
