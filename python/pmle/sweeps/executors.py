"""Running jobs on this machine's cores or on a user's executor, and collecting them as they end."""

from collections.abc import Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeAlias

from pmle.sweeps.jobs import Job, Outcome

Outcomes: TypeAlias = Generator[tuple[int, Outcome], None, None]

_MOST_IN_FLIGHT = 4096  # enough to feed a large cluster, and a bound on memory


def as_executor(executor: Any) -> Executor | None:
    if hasattr(executor, "get_executor"):  # a Dask client, which reruns what a lost worker held
        return executor.get_executor(pure=False)
    if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
        raise TypeError(
            f"executor must be a Dask client or a concurrent.futures executor, not {executor!r}"
        )
    return executor


def run_in_turn(jobs: Iterable[tuple[int, Job]], threads: int) -> Outcomes:
    """Each job on all the threads. It stays in the caller's thread, where Ctrl-C reaches it."""
    for index, job in jobs:
        yield index, job(threads)


def run_on_threads(jobs: Iterable[tuple[int, Job]], threads: int) -> Outcomes:
    with ThreadPoolExecutor(threads) as pool:
        yield from run_on(pool, jobs, 4 * threads)


def run_on(
    executor: Executor, jobs: Iterable[tuple[int, Job]], most_in_flight: int = _MOST_IN_FLIGHT
) -> Outcomes:
    """A job that the executor loses or refuses is a failed point like any other."""
    pending: dict[Future[Outcome], int] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()

    def collect() -> tuple[int, Outcome]:
        future = finished.get()
        index = pending.pop(future)
        try:
            return index, future.result()
        except Exception as error:
            return index, Outcome.failed(error)

    try:
        for index, job in jobs:
            try:
                future = executor.submit(job)
            except Exception as error:
                yield index, Outcome.failed(error)
                continue
            pending[future] = index
            future.add_done_callback(finished.put)
            while len(pending) >= most_in_flight or not finished.empty():
                yield collect()
        while pending:
            yield collect()
    finally:
        for future in pending:
            future.cancel()
