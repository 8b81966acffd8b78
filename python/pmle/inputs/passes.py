"""Cutting a pass over a large matrix into pieces, and sharing them among threads."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, TypeVar

from pmle._arguments import thread_count
from pmle._parallel import keeping_threads, run_all

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Tile: TypeAlias = tuple[slice, slice]  #: rows and columns

# NumPy's loops release the GIL, but handing it over takes as long as a loop on a small piece.
SMALL_PIECE, _SHARED_PIECE, _LARGE_PIECE = 1 << 16, 1 << 17, 1 << 18
_LEAN_PIECES, _ROOMY_PIECES = 100, 16  # to a matrix, at least
_TILE_COLUMNS, _MOST_TILE_ROWS = 2048, 256
_SHARES = 16
_PIECES_PER_THREAD = 24  # past two threads, so that their scratch stays small beside the matrix

_threads = ContextVar("threads", default=1)


@contextmanager
def sharing_passes(threads: int | None) -> Iterator[None]:
    token = _threads.set(thread_count(threads))
    try:
        with keeping_threads(_threads.get()):
            yield
    finally:
        _threads.reset(token)


def runs(n: int, length: int) -> list[slice]:
    return [slice(start, min(start + length, n)) for start in range(0, n, length)]


@dataclass(frozen=True)
class Passes:
    """The pieces of an n x n matrix. Neither they nor any result depend on the threads."""

    n: int
    roomy: bool = False  #: spend memory on larger pieces, so that smaller matrices can be shared

    @cached_property
    def _entries(self) -> int:
        wanted = self.n**2 // (_ROOMY_PIECES if self.roomy else _LEAN_PIECES)
        return min(max(wanted, SMALL_PIECE), _LARGE_PIECE)

    @cached_property
    def row_runs(self) -> list[slice]:
        return runs(self.n, max(self._entries // self.n, 1))

    @cached_property
    def upper_tiles(self) -> list[Tile]:
        """The first tile of each run of rows starts on the diagonal, and holds its whole square."""
        tiles, top, n = [], 0, self.n
        while top < n:
            across = math.ceil((n - top) / _TILE_COLUMNS)
            width = math.ceil((n - top) / across)
            rows = slice(top, top + min(self._entries // width, _MOST_TILE_ROWS, width))
            tiles += [(rows, slice(left, min(left + width, n))) for left in range(top, n, width)]
            top = rows.stop
        return tiles

    @cached_property
    def upper_squares(self) -> list[Tile]:
        """Tiles whose mirror images are as quick to read."""
        sides = runs(self.n, math.isqrt(self._entries))
        return list(itertools.combinations_with_replacement(sides, 2))

    def in_shares(
        self, job: Callable[[Sequence[Piece]], Result], pieces: Sequence[Piece]
    ) -> list[Result]:
        """`job` on each of a few interleaved shares of the pieces."""
        shares = min(len(pieces), _SHARES)
        if self._entries < _SHARED_PIECE or shares < 2:
            return [job(pieces)]
        workers = min(_threads.get(), max(len(pieces) // _PIECES_PER_THREAD, 2), shares)
        return run_all(lambda k: job(pieces[k::shares]), shares, workers, "Reading the matrix")

    def each(self, job: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
        """`job` on each piece, in the order of the pieces."""
        shares = self.in_shares(lambda share: [job(piece) for piece in share], pieces)
        return [shares[k % len(shares)][k // len(shares)] for k in range(len(pieces))]
