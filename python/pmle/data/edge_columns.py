"""Which columns of an edge list hold the ends, and which the weights."""

import itertools
import re
from collections.abc import Sequence

import pandas as pd

from pmle.data.cells import as_numbers
from pmle.data.contents import Graph
from pmle.data.layout import Layout, heading_word, named_ends
from pmle.data.options import Options

_WEIGHTS = ("weight", "value", "sign", "count")  # in order of preference
_TIMES = ("t", "ts", "time", "timestamp", "date", "datetime", "year")
_IDENTIFIERS = ("id", "edgeid", "key", "index", "level0", "unnamed0")
_DOUBTFUL = re.compile(r"time|date|year|day|id$|label|type|layer|class|^p(val|adj|$)")
#: Forms that will be refused, such as 50%, 4 km and +, count too: they must not be ignored.
_AMOUNT = re.compile(
    r"(?!\d{1,4}([-/.])\d\d?\1\d)\W*\d.*|(?i:\++|true|false|yes|no|pos|neg|positive|negative)"
)
_UNITS = (1, 1e3, 1e6, 1e9)  # of Unix times, in a second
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
    others = ("", *_WEIGHTS, *_TIMES) if layout.header else ()
    places = [j for j in layout.used if heading_word(names[j]) not in others]
    if len(places) < 2 or (len(places) > 2 and heading_word(names[places[0]]) in _IDENTIFIERS):
        raise _unclear_ends(names, places[1:3] if len(places) > 2 else [0, 1], layout.body[0].line)
    return places[:2], False


def check_unnamed_ends(frame: pd.DataFrame, names: list[str], ends: list[int]) -> None:
    """The two ends draw on one set of nodes, so no other two columns should be far more alike."""
    others = [j for j, name in enumerate(names[:5]) if heading_word(name) not in _WEIGHTS]
    cells = {j: set(frame[j].iloc[:_ROWS_COMPARED].dropna()) for j in {*ends, *others}}

    def likeness(i: int, j: int) -> float:
        return len(cells[i] & cells[j]) / max(len(cells[i] | cells[j]), 1)

    for i, j in itertools.combinations(others, 2):
        if len(cells[i] & cells[j]) > 3 and likeness(i, j) > max(2 * likeness(*ends), 0.3):
            raise _unclear_ends(names, [i, j], frame.index[0])
    # A first column that never repeats may list items with their classes, or number the rows.
    after = [j for j in others if j > ends[1] and not names[j] and frame[j].dtype.kind == "i"]
    distinct = len(cells[ends[0]]) == min(len(frame), _ROWS_COMPARED) > 9
    if distinct and (after or not likeness(*ends)):
        raise _unclear_ends(names, [ends[1], after[0]] if after else ends, frame.index[0])


def _unclear_ends(names: list[str], likely: list[int], line: int) -> ValueError:
    return ValueError(
        f"line {line}: cannot tell which of {describe(names, range(len(names)))} hold the ends "
        f"of edges; name them, as in --columns {likely[0] + 1},{likely[1] + 1}"
    )


def add_weights(
    graph: Graph,
    frame: pd.DataFrame,
    names: list[str],
    ends: list[int],
    weight: str | int,
    decimal: str,
) -> int | None:
    """Returns the column that they came from, if any. `names` may be empty."""
    if weight == "none":
        return None
    names = names or [""] * frame.shape[1]
    place = _weight_column(frame, names, ends) if weight == "auto" else _place(weight, names)
    if place is not None:
        graph.weight_source = describe(names, [place])
        advice = f". If {graph.weight_source} does not hold the weights, use --weight none"
        graph.weights = as_numbers(frame[[place]], decimal, advice).ravel()
    return place


def _weight_column(frame: pd.DataFrame, names: list[str], ends: list[int]) -> int | None:
    """The column that is named for the weights, or else the only other one that holds amounts."""
    words = {j: heading_word(name) for j, name in enumerate(names) if j not in ends}

    def holds_amounts(j: int) -> bool:
        if words[j] in _TIMES + _IDENTIFIERS or (any(names) and not words[j] and j < min(ends)):
            return False
        if words[j] == "label" and frame[j].dtype.kind == "i" and frame[j].is_unique:  # from Gephi
            return False
        expected = not words[j] and j > max(ends)  # then a faulty weight must be reported
        cells = frame[j].dropna().iloc[:_ROWS_COMPARED].unique()
        return any(expected or _AMOUNT.fullmatch(str(cell)) for cell in cells)

    best = next((word for word in _WEIGHTS if word in words.values()), None)
    if not (found := [j for j in words if (words[j] == best if best else holds_amounts(j))]):
        return None
    column, word = frame[place := found[-1]], words[found[-1]]
    # As Unix times, 6e8 and 4e9 are the years 1989 and 2096.
    span = (column.min(), column.max()) if column.dtype.kind in "iuf" else (0, 0)
    times = word != "weight" and any(6e8 <= span[0] / k <= span[1] / k <= 4e9 for k in _UNITS)
    if len(found) > 1 or times or (_DOUBTFUL.search(word) if word else place < max(ends)):
        raise ValueError(
            f"cannot tell whether the weights are in {describe(names, found)}"
            + ", which could hold Unix times" * times
            + f"; name their column, as in --weight {place + 1}, or use --weight none"
        )
    return place


def _place(column: str | int, names: list[str]) -> int:
    """By name, or else by number from 1."""
    if column in names:
        return names.index(str(column))
    if str(column).isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    raise ValueError(f"there is no column {column!r}; it has {describe(names, range(len(names)))}")
