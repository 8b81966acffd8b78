"""The part of a table that can be fitted, and the engine's operator on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, floats
from pmle.data.matrix import inspect_storage
from pmle.data.storage import Storage, is_sparse, readable, store
from pmle.data.table import DataTable

if TYPE_CHECKING:
    from pmle._native.search import Rectangular

#: One array for the rows (side 0), and one for the columns (side 1).
Pair: TypeAlias = tuple[FloatArray, FloatArray]
Places: TypeAlias = NDArray[np.intp]
SIDES = (0, 1)
SIDE_NAMES = ("row", "column")


def each_side(value: Callable[[int], FloatArray]) -> Pair:
    return value(0), value(1)


def inverse_root(square: FloatArray, least: float = 1e-28) -> FloatArray:
    """S^(-1/2), with no eigenvalue counted as less than `least` times the largest."""
    values, axes = np.linalg.eigh(square)
    root: FloatArray = (axes / np.sqrt(np.maximum(values, least * values[-1]))) @ axes.T
    return root


class Margin(NamedTuple):
    """Of each row or each column, over its observed entries."""

    counts: FloatArray
    sums: FloatArray
    least: FloatArray
    most: FloatArray


@dataclass(frozen=True, eq=False)
class Entries:
    """A table without its empty and constant rows and columns. A dense one is not copied."""

    table: DataTable
    engine: "Rectangular"
    kept: tuple[Places, Places]
    margins: tuple[Margin, Margin]  #: of those kept
    constants: Pair  #: for every row and column: its value if left out as constant, or NaN
    zeros: int
    whole: bool  #: whether all entries are whole numbers
    symmetric: bool

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.kept[0]), len(self.kept[1])

    @property
    def observed(self) -> float:
        return float(self.margins[0].counts.sum())

    def at(self, rows: Places, columns: Places) -> FloatArray:
        """Some of the entries, with NaN for missing ones."""
        places = self.kept[0][rows], self.kept[1][columns]
        values = floats(self.table.values[places])
        if self.table.hidden is not None:
            values[self.table.hidden[places]] = np.nan
        if self.symmetric:
            values[rows == columns] = np.nan
        return values

    def columns(self, places: Places) -> FloatArray:
        """The kept rows of the table's columns at `places`, with NaN for missing entries."""
        table = self.table
        hidden = None if table.hidden is None else table.hidden[:, places]
        return DataTable(table.values[:, places], hidden, absent=table.absent).dense()[self.kept[0]]


def usable_entries(table: DataTable, threads: int) -> Entries:
    """Leaving out a column can leave a row constant, so this repeats until none is."""
    symmetric = _is_symmetric(table, threads)
    kept = np.arange(table.shape[0]), np.arange(table.shape[1])
    constants = each_side(lambda side: np.full(table.shape[side], np.nan))
    while True:
        if min(map(len, kept)) < 2:
            raise ValueError(
                f"the table needs at least two rows and two columns that vary, but of its "
                f"{table.shape[0]} rows and {table.shape[1]} columns too many are constant or empty"
            )
        engine = _engine(table, kept, symmetric, threads)
        found = engine.summary()
        if found["infinite"]:
            raise infinite_entry(table, found["infinite"])
        margins = Margin(*found["margins"][0]), Margin(*found["margins"][1])
        varies = [margin.least < margin.most for margin in margins]
        if varies[0].all() and varies[1].all():
            zeros, whole = found["zeros"], found["whole"]
            return Entries(table, engine, kept, margins, constants, zeros, whole, symmetric)
        for side, margin in enumerate(margins):
            constant = margin.least == margin.most
            constants[side][kept[side][constant]] = margin.least[constant]
        kept = kept[0][varies[0]], kept[1][varies[1]]


def infinite_entry(table: DataTable, place: Any) -> ValueError:
    row, column = (table.labels(side)[place[side]] for side in SIDES)
    return ValueError(
        f"the entry in row {row!r} and column {column!r} is infinite; replace infinities by a "
        "finite value, or by NaN to leave them out"
    )


def _is_symmetric(table: DataTable, threads: int) -> bool:
    n, values = table.shape[0], table.values
    if table.shape != (n, n) or n < 2 or (n >= 2**16 and not is_sparse(values)):
        return False
    found = inspect_storage(store(values, table.hidden, table.absent == "missing"), threads)
    return not (found["asymmetric"] or found["infinite"])


def _engine(
    table: DataTable, kept: tuple[Places, Places], symmetric: bool, threads: int
) -> "Rectangular":
    from pmle._native import search

    values, mask = table.values, table.hidden
    every = np.empty(0, np.int32)
    parts = [kept[side] if len(kept[side]) < table.shape[side] else every for side in SIDES]
    if not is_sparse(values):
        values = readable(values)
        if mask is not None:  # the engine reads both along the table's shorter stride
            by_column = abs(values.strides[0]) < abs(values.strides[1])
            mask = np.asarray(mask, order="F" if by_column else "C")
        return search.Rectangular(
            Storage(values, mask=mask), table.shape, symmetric, parts, threads
        )
    if any(map(len, parts)):
        values = values[kept[0]][:, kept[1]]
    if symmetric and values.diagonal().any():
        entries = values.tocoo()
        off = entries.row != entries.col
        values = type(values)(
            (entries.data[off], (entries.row[off], entries.col[off])), values.shape
        )
    missing = table.absent == "missing"
    storage = Storage(readable(values.data), values.indptr, values.indices, missing)
    return search.Rectangular(storage, values.shape, symmetric, (every, every), threads)


@dataclass(frozen=True, eq=False)
class Operator:
    """W = diag(scales[0]) R diag(scales[1]) + low_rank[0]' low_rank[1].

    R is whatever the engine holds when this is used. Vectors are the rows of an array.
    """

    engine: "Rectangular"
    scales: Pair
    low_rank: Pair

    @classmethod
    def scaled(cls, engine: "Rectangular", scales: Pair) -> Self:
        return cls(engine, scales, each_side(lambda side: np.empty((0, len(scales[side])))))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.scales[0]), len(self.scales[1])

    def times(self, side: int, vectors: FloatArray) -> FloatArray:
        """Vectors for `side`, from vectors for the other."""
        return self.engine.times(self.scales, self.low_rank, bool(side), vectors)

    def plus(self, left: FloatArray, right: FloatArray) -> Self:
        extra = left, right
        return replace(
            self, low_rank=each_side(lambda side: np.vstack([self.low_rank[side], extra[side]]))
        )

    def power_sums(self, side: int, power: int) -> FloatArray:
        """Along each row or column, without the low-rank term."""
        sums = self.engine.power_sums(bool(side), power, self.scales[1 - side] ** power)
        return sums * self.scales[side] ** power

    def deflated(self, directions: Pair) -> tuple[Self, float]:
        """Projected off orthonormal vectors on each side, and then its sum of squares."""
        rest, total = self, float(self.power_sums(0, 2).sum())
        for side in SIDES:
            if len(directions[side]):
                images = rest.times(1 - side, directions[side])
                terms = -directions[side], images
                rest, total = rest.plus(terms[side], terms[1 - side]), total - np.sum(images**2)
        return rest, total

    def singular_vectors(
        self, count: int, tolerance: float, random: np.random.Generator, known: Pair | None = None
    ) -> tuple[FloatArray, Pair]:
        """The largest singular values, with their vectors. The search starts from those `known`."""
        if not count:
            return np.empty(0), each_side(lambda side: np.empty((0, self.shape[side])))
        n = min(self.shape)
        start = np.empty((0, n)) if known is None else known[self.short_side]
        start = np.vstack([start, random.standard_normal((max(count - len(start), 0), n))])
        return self.engine.singular_vectors(self.scales, self.low_rank, start, count, tolerance)

    @property
    def short_side(self) -> int:
        return int(self.shape[1] <= self.shape[0])
