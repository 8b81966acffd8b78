"""Sharing a pass over a large matrix among threads. NumPy's loops release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from pmle._arguments import thread_count
from pmle._parallel import run_all

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_SHARES = 16
_PIECES_PER_THREAD = 48  # at least, so that the threads' scratch stays small beside the matrix

_threads = ContextVar("threads", default=1)


@contextmanager
def sharing_passes(threads: int | None) -> Iterator[None]:
    token = _threads.set(thread_count(threads))
    try:
        yield
    finally:
        _threads.reset(token)


def in_shares(job: Callable[[Sequence[Piece]], Result], pieces: Sequence[Piece]) -> list[Result]:
    """`job` on each share of the pieces. The shares do not depend on the number of threads."""
    most = min(len(pieces) // _PIECES_PER_THREAD, _SHARES)
    if most < 2:
        return [job(pieces)]
    workers = min(_threads.get(), most)
    return run_all(lambda k: job(pieces[k::_SHARES]), _SHARES, workers, "Reading the matrix")
