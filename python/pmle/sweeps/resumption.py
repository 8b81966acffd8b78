"""Taking a file's rows, once each is shown to be of the task that the family builds now."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from pmle._progress import Progress
from pmle.decisions.families import failure_text
from pmle.sweeps.executors import run_in_turn, run_on_threads
from pmle.sweeps.grids import shown
from pmle.sweeps.jobs import PREDICTED, Job, Outcome, Result
from pmle.sweeps.journal import Entry, Journal
from pmle.sweeps.migration import disagreement
from pmle.sweeps.plan import Plan
from pmle.sweeps.sketches import difference


def saved_results(journal: Journal, plan: Plan, threads: int) -> dict[int, Result]:
    """Rows of an earlier version, or without today's columns, are predicted again and updated."""
    entries = dict(journal.entries)
    jobs: dict[int, Job] = {}
    stale = journal.outdated

    with Progress("Checking saved rows") as progress:

        def predictions() -> Iterator[tuple[int, Job]]:
            for count, entry in enumerate(journal.entries.values()):
                job = _checked_job(journal, plan, entry)
                if entry.task is None or not entry.result.keys() >= set(PREDICTED):
                    jobs[entry.row] = job
                    yield entry.row, replace(job, described=True, runs_trials=False)
                progress(count / len(entries))

        run = run_in_turn if threads == 1 else run_on_threads
        with closing(run(predictions(), threads)) as finished:
            for row, fresh in finished:
                entries[row], stale = _updated(journal, entries[row], jobs.pop(row), fresh), True
    if stale:
        try:
            journal.rewrite(entries.values())
        except PermissionError:  # a finished sweep can still be read from a read-only folder
            if journal.outdated and len(entries) < len(plan):
                raise
    return {row: entry.result for row, entry in entries.items()}


def _checked_job(journal: Journal, plan: Plan, entry: Entry) -> Job:
    # Version 1 has no usable digest of the grid, so its rows' own points must show a change.
    if entry.task is None and difference(entry.point, point := shown(plan.point(entry.row)), "at"):
        raise journal.refuse(f"its row {entry.row} is at {entry.point}, and this one's at {point}")
    try:
        job = plan.job(entry.row)
        part = "" if entry.task is None else job.mismatch(entry.task)
    except Exception as error:
        cause = f"at {entry.point} the family now fails with {failure_text(error)}"
        raise journal.refuse(cause) from error
    if part:
        raise journal.refuse(f"at {entry.point} the family now gives another task ({part} differs)")
    return job


def _updated(journal: Journal, entry: Entry, job: Job, fresh: Outcome) -> Entry:
    """Every stored number is kept."""
    if entry.task is None:
        if failure := fresh.result["failure"]:
            raise journal.refuse(f"at {entry.point} the prediction now fails with {failure}")
        if name := disagreement(entry.result, fresh.result, job.task.signal):
            raise journal.refuse(
                f"at {entry.point} the family now gives another task, whose {name} is "
                f"{fresh.result[name]} and not {entry.result[name]} (if the task is the same, "
                f"delete the line of row {entry.row}, and its point will be computed again)"
            )
    return entry._replace(task=entry.task or fresh.task, result=fresh.result | entry.result)
