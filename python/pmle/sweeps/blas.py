"""Holding BLAS to one thread, since its rounding depends on how many it has.

Dask gives its workers one, and a process pool or a plain call has every core.
"""

import threading
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

_lock = threading.Lock()


def single_threaded_blas() -> AbstractContextManager[object]:
    """Some libraries limit the process and others the thread, so sweeps and jobs both use this.

    A library that is at one thread already is left alone. Otherwise two threads that leave in the
    order in which they entered would keep it there for good.
    """
    with _lock:
        libraries = _libraries()
        threaded = [each["filepath"] for each in libraries.info() if each["num_threads"] != 1]
        return libraries.select(filepath=threaded).limit(limits=1)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController().select(user_api="blas")
