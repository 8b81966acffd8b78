"""Running Python jobs side by side on threads."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from pmle._progress import Progress

T = TypeVar("T")

# Once glibc has freed a block this large, it keeps the temporaries of work done in blocks. Until
# then it hands them back to the system, and fresh pages make such work up to three times slower.
np.empty(1 << 24, np.uint8)

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def keeping_threads(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Calls of `run_all` within this share their threads, which start when first needed."""
    pool = ThreadPoolExecutor(max(workers - 1, 1), "pmle")
    token, finished = _pool.set(pool), False
    try:
        yield pool
        finished = True
    finally:
        _pool.reset(token)
        pool.shutdown(wait=finished, cancel_futures=True)


def run_all(job: Callable[[int], T], count: int, workers: int, description: str) -> list[T]:
    """job(0), job(1), ... on this thread and `workers - 1` others, with a progress bar.

    A failure cancels the jobs that have not begun, and the first in order is raised. Ctrl-C also
    stops those that have, at their next step, if they call `run_all` themselves.
    """
    results: dict[int, T] = {}
    failures: dict[int, Exception] = {}
    waiting, lock = iter(range(count)), threading.Lock()
    outer, abandoned = _abandoned.get(), threading.Event()
    settings = np.geterr()  # another thread does not inherit these

    def work(report: Callable[[float], None]) -> None:
        while not (failures or abandoned.is_set()):
            with lock:
                index = next(waiting, None)
            if index is None:
                return
            try:
                if outer and outer.is_set():
                    raise CancelledError
                results[index] = job(index)
            except Exception as error:
                failures[index] = error
            report(len(results) / count)

    def assist() -> None:
        _abandoned.set(abandoned)
        with np.errstate(**settings):
            work(lambda _: None)

    kept = _pool.get()
    with nullcontext(kept) if kept else keeping_threads(workers) as pool:
        try:
            others = [pool.submit(assist) for _ in range(min(workers, count) - 1)]
            with Progress(description) as progress:
                work(progress)
            for other in others:
                if not other.cancel():
                    other.result()
        finally:
            abandoned.set()
    if failures:
        raise failures[min(failures)]
    return [results[index] for index in range(count)]
