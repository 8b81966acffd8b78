"""Running Python jobs side by side on threads."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from pmle._progress import Progress

T = TypeVar("T")

# Once glibc has freed a block this large, it keeps the temporaries of work done in blocks. Until
# then it hands them back to the system, and fresh pages make such work up to three times slower.
np.empty(1 << 24, np.uint8)

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def run_all(job: Callable[[int], T], count: int, workers: int, description: str) -> list[T]:
    """job(0), job(1), ... in order, with a progress bar. A failure or Ctrl-C cancels the rest.

    Jobs that have begun stop at their next step, if they call `run_all` themselves.
    """
    results, outer, abandoned = [], _abandoned.get(), threading.Event()
    job = np.errstate(**np.geterr())(job)  # a new thread does not inherit these settings
    pool = (
        ThreadPoolExecutor(workers, "pmle", _abandoned.set, (abandoned,)) if workers > 1 else None
    )
    try:
        with Progress(description) as progress:
            for result in (pool.map if pool else map)(job, range(count)):
                if outer and outer.is_set():
                    raise CancelledError
                results.append(result)
                progress(len(results) / count)
    finally:
        abandoned.set()
        if pool:
            pool.shutdown(wait=len(results) == count, cancel_futures=True)
    return results
