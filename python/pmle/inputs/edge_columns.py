"""Which columns of an edge list hold the ends, and which the weights."""

import itertools
import re
from collections.abc import Sequence

import pandas as pd

from pmle.inputs.layout import Layout, heading_word, named_ends
from pmle.inputs.options import Options

_WEIGHTS = ("weight", "value", "sign", "count")  # in order of preference
_TIMES = ("t", "ts", "time", "timestamp", "date", "datetime", "year")
_IDENTIFIERS = re.compile(r"id|edgeid|key|index|level0|unnamed0")
_DOUBTFUL = re.compile(r"time|date|year|day|id$|label|type|layer|class|^p(val|adj|$)")
#: Forms that will be refused, such as 50%, 4 km and +, count too: they must not be ignored.
_AMOUNT = re.compile(
    r"(?!\d{1,4}([-/.])\d\d?\1\d)\W*\d.*|(?i:\++|true|false|yes|no|pos|neg|positive|negative)"
)
_UNIX_TIMES = (6e8, 4e9)  # the years 1989 to 2096, in seconds
_ROWS_COMPARED = 10_000


def describe(names: list[str], places: Sequence[int]) -> str:
    listed = ", ".join(repr(names[j] or j + 1) for j in places)
    return f"columns {listed}" if len(places) > 1 else f"column {listed}"


def end_columns(layout: Layout, options: Options) -> tuple[list[int], bool]:
    """The two columns, and whether their names or the user said so."""
    names = layout.names
    if options.columns:
        if len(set(ends := [_place(column, names) for column in options.columns])) < 2:
            raise ValueError("--columns must name two different columns")
        return ends, True
    if named := named_ends(names, layout.body):
        return named, True
    if layout.header:
        others = ("", *_WEIGHTS, *_TIMES)
        places = [j for j, name in enumerate(names) if heading_word(name) not in others]
    else:
        places = [j for j, cell in enumerate(layout.body[len(layout.body) // 2].cells) if cell]
    if len(places) < 2:
        raise ValueError(
            f"line {(layout.header or layout.body[0]).line}: found no two columns of names; name "
            "them with --columns, or the mark between them with --separator"
        )
    if len(places) > 2 and _IDENTIFIERS.fullmatch(heading_word(names[places[0]])):
        raise _unclear_ends(names, places[:2], places[1:3])
    return places[:2], False


def check_unnamed_ends(frame: pd.DataFrame, names: list[str], ends: list[int]) -> None:
    """The two ends draw on one set of nodes, so no other two columns should be far more alike."""
    others = [j for j, name in enumerate(names[:5]) if heading_word(name) not in _WEIGHTS]
    cells = {j: set(frame[j].iloc[:_ROWS_COMPARED].dropna()) for j in {*ends, *others}}

    def likeness(i: int, j: int) -> float:
        return len(cells[i] & cells[j]) / max(len(cells[i] | cells[j]), 1)

    # A few small numbers may well be both weights and nodes, unless larger ones, as times, lead.
    first, second = (frame[end] for end in ends)
    numbers = not any(names) and first.dtype.kind == second.dtype.kind == "i"
    by_chance = 9 if numbers and first.min() <= second.max() else 2
    for pair in itertools.combinations(others, 2):
        shared = len(cells[pair[0]] & cells[pair[1]])
        if shared > by_chance and likeness(*pair) > max(2 * likeness(*ends), 0.3):
            raise _unclear_ends(names, ends, pair)
    items, classes = (cells[end] for end in ends)
    if len(items) == len(first) > 9 * len(classes) > 9 and not items & classes:
        raise ValueError(
            f"{describe(names, ends[1:])} seems to give each item's class, and not an edge; if "
            f"these are edges, use --columns {ends[0] + 1},{ends[1] + 1}"
        )


def _unclear_ends(names: list[str], first: Sequence[int], second: Sequence[int]) -> ValueError:
    either, other = (",".join(str(j + 1) for j in pair) for pair in (first, second))
    return ValueError(
        f"cannot tell whether the ends of the edges are {describe(names, first)} or "
        f"{describe(names, second)}; use --columns {either} or --columns {other}"
    )


def weight_column(
    frame: pd.DataFrame, names: list[str], ends: list[int], weight: str | int
) -> int | None:
    """The column that is named for the weights, or else the only other one that holds amounts."""
    if weight != "auto":
        return None if weight == "none" else _place(weight, names)
    words = {j: heading_word(name) for j, name in enumerate(names) if j not in ends}
    for wanted in _WEIGHTS:
        if wanted in words.values():
            found = [j for j, word in words.items() if word == wanted]
            break
    else:
        found = [
            j
            for j, word in words.items()
            if word not in _TIMES and not _IDENTIFIERS.fullmatch(word)
            if (word or j > min(ends) or not any(names))  # an empty corner heads row numbers
            and _holds_amounts(frame[j], word, expected=not word and j > max(ends))
        ]
    doubt = len(found) > 1 or any(
        _DOUBTFUL.search(words[j]) if words[j] else j < max(ends) for j in found
    )
    times = len(found) == 1 and words[found[0]] != "weight" and _holds_times(frame[found[0]])
    if doubt or times:
        raise ValueError(
            f"cannot tell whether the weights are in {describe(names, found)}"
            + ", which could hold Unix times" * times
            + f"; name their column, as in --weight {found[-1] + 1}, or use --weight none"
        )
    return found[0] if found else None


def _holds_amounts(column: pd.Series, word: str, expected: bool) -> bool:
    """Where they are `expected`, anything counts, so that a faulty weight is reported."""
    if word == "label" and column.dtype.kind == "i" and column.is_unique:  # as Gephi numbers them
        return False
    cells = column.dropna().iloc[:_ROWS_COMPARED]
    return any(expected or _AMOUNT.fullmatch(str(cell)) for cell in cells.unique())


def _holds_times(column: pd.Series) -> bool:
    low, high = _UNIX_TIMES
    return column.dtype.kind in "iuf" and any(
        low * unit <= column.min() and column.max() <= high * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _place(column: str | int, names: list[str]) -> int:
    """By name, or else by number from 1."""
    if column in names:
        return names.index(str(column))
    words = list(map(heading_word, names))
    if str(column).isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    if (word := heading_word(str(column))) and word in words:
        return words.index(word)
    raise ValueError(f"there is no column {column!r}; it has {describe(names, range(len(names)))}")
