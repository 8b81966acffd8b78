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
_FEWEST_PIECES = 32  # below this, starting threads costs more than they save
_PIECES_PER_THREAD = 48  # past two threads, so that their scratch stays small beside the matrix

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
    if len(pieces) < _FEWEST_PIECES:
        return [job(pieces)]
    workers = min(_threads.get(), max(len(pieces) // _PIECES_PER_THREAD, 2), _SHARES)
    return run_all(lambda k: job(pieces[k::_SHARES]), _SHARES, workers, "Reading the matrix")


def each_piece(job: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """`job` on each piece, in the order of the pieces."""
    shares = in_shares(lambda share: [job(piece) for piece in share], pieces)
    return [shares[k % len(shares)][k // len(shares)] for k in range(len(pieces))]
