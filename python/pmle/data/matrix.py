"""A square symmetric matrix with names and missing entries, checked in one pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, floats, thread_count
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.data.objects import real_numbers
from pmle.data.storage import Storage, canonical_rows, is_sparse, store

MAX_ROWS = 30_000  #: of a dense matrix
MAX_NODES = 50_000_000  #: of a sparse one

Labels: TypeAlias = Sequence[Hashable]
Absent: TypeAlias = Literal["zero", "missing"]

_BLOCK_ENTRIES = 1 << 16
_EDGE_ADVICE = ". If the rows are edges, pass a networkx graph or a sparse matrix made from them"


@dataclass(frozen=True, eq=False)
class DataMatrix(Displayed):
    """Made by `read_matrix`, and accepted wherever a matrix is. The diagonal means nothing.

    Attributes:
        values: An array or SciPy's compressed rows; often the caller's, so never written to.
        hidden: A masked array's mask; NaN is missing as well.
        labels: The rows' names, if they have any.
        missing: Pairs i < j with no value.
        duplicates: Edges that repeated a pair, and were added to it.
        loops: Non-zero diagonal entries, all ignored.
        absent: What a pair is that a sparse matrix does not store.
        zeros: Observed pairs i < j that are 0.
        least: The lowest entry off the diagonal, or 0.
        peak: The largest size of an entry off the diagonal.
        weights: Where in an edge list's file they were found, in words.
        reading: How its file was read, in words.
    """

    values: Any
    hidden: NDArray[np.bool_] | None = None
    labels: Labels | None = None
    missing: int = 0
    duplicates: int = 0
    loops: int = 0
    absent: Absent = "zero"
    zeros: int = 0
    least: float = 0.0
    peak: float = 0.0
    weights: str | None = None
    reading: str | None = None

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.values.shape[0]

    @property
    def pairs(self) -> int:
        """The number of observed pairs i < j."""
        return self.n * (self.n - 1) // 2 - self.missing

    @property
    def mostly_zero(self) -> bool:
        """Whether it looks like a graph."""
        return 2 * self.zeros >= self.pairs

    @cached_property
    def storage(self) -> Storage:
        """The entries as the engines read them."""
        return store(self.values, self.hidden, self.absent == "missing")

    def dense(self, reason: str) -> DataMatrix:
        """The same matrix as an array, for work that `reason` says needs every pair."""
        if not is_sparse(self.values):
            return self
        if self.n > MAX_ROWS:
            raise ValueError(
                f"{reason}, so the work needs all N^2 pairs, and {self.n:,} rows are beyond the "
                f"limit of {MAX_ROWS:,} for that"
            )
        array = store(self.values, None, self.absent == "missing", dense=True).values
        return replace(self, values=array)

    def pieces(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp], FloatArray]]:
        """The rows, columns and values of the stored pairs i < j, some at a time."""
        values, starts, columns, _, mask, *_ = self.storage
        if starts is not None and columns is not None:
            for first in range(0, len(values), _BLOCK_ENTRIES):
                places = np.arange(first, min(first + _BLOCK_ENTRIES, len(values)))
                rows = np.searchsorted(starts, places, side="right") - 1
                upper = rows < columns[places]
                yield (
                    rows[upper],
                    columns[places[upper]].astype(np.intp),
                    floats(values[places[upper]]),
                )
            return
        step = max(_BLOCK_ENTRIES // self.n, 1)
        for top in range(0, self.n, step):
            block = np.s_[top : top + step, top:]
            upper = ~np.tri(*values[block].shape, dtype=np.bool_)
            entries = floats(values[block][upper])
            if mask is not None:
                entries[mask[block][upper]] = np.nan
            rows, others = np.nonzero(upper)
            yield rows + top, others + top, entries

    def name(self, row: int) -> Hashable:
        """A row's name, or its number."""
        return int(row) if self.labels is None else self.labels[row]


def check_shape(shape: Sequence[int], sparse: bool = False) -> None:
    """Call this before allocating anything of the given shape."""
    if 0 in shape:
        raise ValueError("the matrix is empty; it needs at least two rows and columns")
    if len(shape) != 2:
        raise ValueError(f"expected a square matrix, not an array of shape {tuple(shape)}")
    if shape[0] != shape[1]:
        raise ValueError(
            f"the table is not square: it has {shape[0]} rows and {shape[1]} columns. Give one "
            "row and one column for each item; for items by features, use pmle's factorize or "
            "cluster" + _EDGE_ADVICE * (shape[1] in (2, 3))
        )
    if shape[0] == 1:
        raise ValueError("the matrix has one row, so it holds no pair; it needs at least two")
    check_size(shape[0], sparse=sparse)


def check_size(n: int, so_far: bool = False, sparse: bool = False) -> None:
    """`so_far` says that more rows may follow."""
    if n > (limit := MAX_NODES if sparse else MAX_ROWS):
        advice = "" if sparse else ", or give a graph as a sparse matrix or an edge list"
        raise ValueError(
            f"the matrix is too large: it has {'at least ' * so_far}{n:,} rows, and the limit is "
            f"{limit:,} for a {'sparse' if sparse else 'dense'} one. "
            f"Fit a subset of the rows{advice}"
        )


def check_absent(absent: Absent | None, values: Any) -> None:
    if absent not in (None, *get_args(Absent)):
        raise ValueError(f'absent must be "zero" or "missing", not {absent!r}')
    if absent == "missing" and not is_sparse(values):
        raise ValueError(
            'absent="missing" is for sparse matrices, graphs and edge lists; in a dense array, '
            "write the missing entries as NaN"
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
            f"the labels do not match: {len(absent)} of the data's own, such as "
            f"{absent[0]!r}, are not among those of {owner}. Use the same names in both"
        )
    return np.array([place[name] for name in wanted], dtype=np.intp)


def checked_matrix(
    values: Any,
    hidden: NDArray[np.bool_] | None = None,
    labels: Iterable[Hashable] | None = None,
    threads: int | None = None,
) -> DataMatrix:
    """Refuse anything but a real symmetric array or sparse matrix, and count what is left out."""
    check_shape(values.shape, is_sparse(values))
    values = real_numbers(values, "matrix")
    values = canonical_rows(values) if is_sparse(values) else values
    names = None if labels is None else distinct_labels(labels)
    return inspected(DataMatrix(values, hidden, names), threads)


def inspect_storage(
    storage: Storage, threads: int | None = None, mirrored: bool = False
) -> dict[str, Any]:
    """One pass over the pairs. cpp/operator/symmetry.hpp has the rule for round-off."""
    from pmle._native import search

    with Progress("Reading the matrix") as progress:
        return search.inspect(storage, mirrored, thread_count(threads), progress)


def inspected(matrix: DataMatrix, threads: int | None = None, mirrored: bool = False) -> DataMatrix:
    """With its counts filled in."""
    storage, n = matrix.storage, matrix.n
    found = inspect_storage(storage, threads, mirrored)
    if found["infinite"]:
        first, second = map(matrix.name, sorted(found["infinite"]))
        raise ValueError(
            f"the entry for {first!r} and {second!r} is infinite; "
            "replace infinities by a finite value, or by NaN to leave them out"
        )
    if found["asymmetric"] and found["upper"] != found["lower"]:
        raise ValueError(
            f"the matrix is not symmetric: only its {'upper' if found['upper'] else 'lower'} "
            "triangle is filled. Mirror it, as with Y + Y.T once the other triangle is zero"
        )
    if found["asymmetric"]:
        i, j = found["asymmetric"]
        first, second = matrix.name(i), matrix.name(j)
        raise ValueError(
            f"the matrix is not symmetric: the entry for ({first!r}, {second!r}) is "
            f"{_entry(matrix, i, j)}, but for ({second!r}, {first!r}) it is "
            f"{_entry(matrix, j, i)}. If it is a directed graph and direction does not matter, "
            "use (Y + Y.T) / 2; if it is a table of items by features, pass pmle.as_table(Y) to "
            "cluster or factorize"
        )
    missing = found["missing"] if storage.implicit else n * (n - 1) // 2 - found["observed"]
    if missing == n * (n - 1) // 2:
        raise ValueError("the matrix is empty: every entry off the diagonal is missing")
    loops = np.abs(floats(matrix.values.diagonal())) > 0
    if matrix.hidden is not None:
        loops &= ~matrix.hidden.diagonal()
    zeros = n * (n - 1) // 2 - missing - (found["observed"] - found["zeros"])
    checked = replace(
        matrix,
        missing=missing,
        loops=int(loops.sum()),
        zeros=zeros,
        least=found["least"],
        peak=found["peak"],
    )
    vars(checked)["storage"] = storage  # keeps the cached value, which may be a copy
    return checked


def _entry(matrix: DataMatrix, i: int, j: int) -> str:
    hidden = matrix.hidden is not None and matrix.hidden[i, j]
    unstored = matrix.absent == "missing" and j not in matrix.values[[i]].indices
    return "missing" if hidden or unstored else f"{float(matrix.values[i, j]):.9g}"
