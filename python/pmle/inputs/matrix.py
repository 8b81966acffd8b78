"""A square symmetric matrix with names and missing entries, checked in one pass."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.inputs.passes import SMALL_PIECE, Passes, runs

MAX_ROWS = 30_000
MAX_NODES = 100_000_000

Labels: TypeAlias = tuple[Hashable, ...]

# Asymmetry up to this share of an entry's size is round-off. It admits a matrix that was
# computed in single precision, or printed with six digits.
_ROUND_OFF = 2e-5


@dataclass(frozen=True, eq=False)
class DataMatrix:
    """Made by `read_matrix`, and accepted wherever a matrix is. The diagonal means nothing."""

    values: NDArray[Any]  #: of any real type; often the caller's memory, so never written to
    hidden: NDArray[np.bool_] | None = None  #: a masked array's mask; NaN is missing as well
    labels: Labels | None = None
    missing: int = 0  #: pairs i < j with no value
    duplicates: int = 0  #: edges that repeated a pair, and were added to it
    loops: int = 0  #: non-zero diagonal entries, all ignored
    rough: bool = False  #: the triangles differ by more than double precision's round-off
    weights: str | None = None  #: where in an edge list's file they were found, in words
    reading: str | None = None  #: how its file was read, in words

    @property
    def n(self) -> int:
        return len(self.values)

    def block(self, rows: Any, columns: Any = slice(None)) -> FloatArray:
        """A float64 copy of `values[rows, columns]`, with NaN where an entry is missing."""
        block = np.array(self.values[rows, columns], dtype=np.float64, order="C")
        if self.hidden is not None:
            block[self.hidden[rows, columns]] = np.nan
        return block

    def name(self, row: int) -> Hashable:
        return int(row) if self.labels is None else self.labels[row]


def row_blocks(n: int) -> Iterator[slice]:
    """Runs of rows small enough that temporaries stay in cache and cost no memory."""
    return iter(runs(n, max(SMALL_PIECE // n, 1)))


def check_shape(shape: Sequence[int], sparse: bool = False) -> None:
    """Call this before allocating anything of the given shape."""
    if 0 in shape:
        raise ValueError("the matrix is empty; it needs at least two rows and columns")
    if len(shape) != 2:
        raise ValueError(f"expected a square matrix, not an array of shape {tuple(shape)}")
    if shape[0] != shape[1]:
        raise ValueError(
            f"the table is not square: it has {shape[0]} rows and {shape[1]} columns. Give one "
            "row and one column for each item; for items by features, fit their correlations"
        )
    if shape[0] == 1:
        raise ValueError("the matrix has one row, so it holds no pair; it needs at least two")
    if not sparse:
        check_size(shape[0])
    elif shape[0] > MAX_NODES:
        raise ValueError(
            f"the graph is too large: it has {shape[0]:,} nodes, and the limit is {MAX_NODES:,}"
        )


def check_size(n: int, so_far: bool = False) -> None:
    """`so_far` says that more rows may follow."""
    if n > MAX_ROWS:
        raise ValueError(
            f"the matrix is too large: it has {'at least ' * so_far}{n:,} rows, and the limit is "
            f"{MAX_ROWS:,} because the search is dense. Fit a subset of the rows"
        )


def distinct_labels(labels: Iterable[Hashable]) -> Labels:
    names = tuple(labels)
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(
            f"duplicate label: {name!r} is used {count} times; give each row its own name"
        )
    return names


def positions(wanted: Labels, labels: Iterable[Hashable], owner: str) -> NDArray[np.intp]:
    """Where each of the `wanted` names stands among the `labels` of `owner`."""
    place = {label: index for index, label in enumerate(distinct_labels(labels))}
    absent = [name for name in wanted if name not in place]
    if absent:
        raise ValueError(
            f"the labels do not match: {len(absent)} of the matrix's rows, such as "
            f"{absent[0]!r}, are not among those of {owner}. Use the same names in both"
        )
    return np.array([place[name] for name in wanted], dtype=np.intp)


def checked_matrix(
    values: NDArray[Any],
    hidden: NDArray[np.bool_] | None = None,
    labels: Iterable[Hashable] | None = None,
    duplicates: int = 0,
) -> DataMatrix:
    """Refuse anything but a real symmetric matrix, and count what will be left out."""
    check_shape(values.shape)
    if values.dtype.kind not in "biuf":
        raise TypeError(
            f"the matrix must hold real numbers, not {values.dtype}; move any names to the "
            "index of a frame, and write missing entries as NaN"
        )
    names = None if labels is None else distinct_labels(labels)
    if hidden is not None and _hides_only_nan(values, hidden):
        hidden = None  # the search reads NaN in place, but not a mask
    unchecked = DataMatrix(values, hidden, names)
    n = unchecked.n
    passes = Passes(n)
    tiles = passes.each(lambda tile: _compare_with_mirror(unchecked, *tile), passes.upper_squares)
    missing, rough = sum(count for count, _ in tiles), any(rough for _, rough in tiles)
    if missing == n * (n - 1) // 2:
        raise ValueError("the matrix is empty: every entry off the diagonal is missing")
    loops = np.count_nonzero(np.abs(unchecked.block(np.arange(n), np.arange(n))) > 0)
    if values.flags.f_contiguous:  # it equals its transpose, whose rows are contiguous
        values, hidden = values.T, None if hidden is None else hidden.T
    return DataMatrix(values, hidden, names, missing, duplicates, int(loops), rough)


def _hides_only_nan(values: NDArray[Any], hidden: NDArray[np.bool_]) -> bool:
    return not any(
        (hidden[rows] > np.isnan(values[rows])).any() for rows in row_blocks(len(values))
    )


def _compare_with_mirror(matrix: DataMatrix, rows: slice, columns: slice) -> tuple[int, bool]:
    """The number of missing pairs in a tile, and whether it is rough."""
    copies = 2 if rows == columns else 1
    if matrix.hidden is None:
        stored, opposite = matrix.values[rows, columns], matrix.values[columns, rows].T
        sound = (stored == opposite) & np.isfinite(stored)
        if rows == columns:
            np.fill_diagonal(sound, True)
        if sound.all():
            return 0, False
        if (sound | (np.isnan(stored) & np.isnan(opposite))).all():
            return (sound.size - int(np.count_nonzero(sound))) // copies, False
    tile, mirror = matrix.block(rows, columns), matrix.block(columns, rows).T
    if rows == columns:
        np.fill_diagonal(tile, 0)
        np.fill_diagonal(mirror, 0)
    infinite = np.isinf(tile) | np.isinf(mirror)
    if infinite.any():
        i, j = np.argwhere(infinite)[0] + (rows.start, columns.start)
        raise ValueError(
            f"the entry for {matrix.name(i)!r} and {matrix.name(j)!r} is infinite; "
            "replace infinities by a finite value, or by NaN to leave them out"
        )
    absent = np.isnan(tile)
    differs = absent != np.isnan(mirror)
    gap = np.abs(tile / 2 - mirror / 2)
    rough = False
    if (gap > 0).any():
        pairs = ~absent & ~np.eye(len(tile), dtype=np.bool_) if rows == columns else ~absent
        allowed = _tolerance(matrix, tile[pairs], tile) / 2
        differs |= gap > allowed
        rough = bool((gap > 1e-4 * allowed).any())
    if differs.any():
        _refuse_asymmetry(matrix, *(np.argwhere(differs)[0] + (rows.start, columns.start)))
    return int(np.count_nonzero(absent)) // copies, rough


def _tolerance(matrix: DataMatrix, observed: FloatArray, tile: FloatArray) -> FloatArray | float:
    """Round-off follows an entry's size, or that of its neighbours where terms cancelled."""
    if matrix.values.dtype.kind != "f":
        return 0.0
    precision = 8 * float(np.finfo(matrix.values.dtype).eps)
    sample = observed[:: len(observed) // 512 | 1]
    # A large constant in every entry must not hide asymmetry in what is left.
    centre = np.median(sample)
    spread = np.median(np.abs(sample - centre))
    if not spread and (others := observed[observed != centre]).size:  # as in a sparse graph
        spread = np.median(np.abs(others - centre)) * others.size / observed.size
    size = np.abs(tile)
    return precision * (size + spread) + _ROUND_OFF * (np.minimum(size, 100 * spread) + spread)


def _refuse_asymmetry(matrix: DataMatrix, i: int, j: int) -> NoReturn:
    above = below = False
    for rows in row_blocks(matrix.n):
        filled = np.abs(matrix.block(rows)) > 0
        above |= bool(np.triu(filled, rows.start + 1).any())
        below |= bool(np.tril(filled, rows.start - 1).any())
    if above != below:
        raise ValueError(
            f"the matrix is not symmetric: only its {'upper' if above else 'lower'} triangle "
            "is filled. Mirror it, as with Y + Y.T once the other triangle is zero"
        )
    first, second = matrix.name(i), matrix.name(j)
    raise ValueError(
        f"the matrix is not symmetric: the entry for ({first!r}, {second!r}) is "
        f"{matrix.block(i, j):.9g}, but for ({second!r}, {first!r}) it is "
        f"{matrix.block(j, i):.9g}. If direction does not matter, use (Y + Y.T) / 2"
    )
