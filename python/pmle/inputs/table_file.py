"""A table of numbers, with or without names for its rows and columns."""

from typing import Any

import numpy as np
import pandas as pd

from pmle._arguments import FloatArray
from pmle.inputs.cells import as_labels, as_numbers, is_fraction, is_text
from pmle.inputs.contents import Table
from pmle.inputs.layout import Layout, heading_word
from pmle.inputs.matrix import check_size
from pmle.inputs.options import Options
from pmle.inputs.sheet import SAMPLE, Row, Sheet

_TOTALS = ("total", "totals", "grandtotal", "sum", "all")
_CORNERS = ("", "id", "name", "index", "unnamed0")


def read_cells(sheet: Sheet, layout: Layout, options: Options) -> Table:
    body = layout.body
    first = min(row.cells.index(row.filled[0]) for row in body)  # columns before it are empty
    if options.square:
        check_size(len(body[-1].filled) - 2, so_far=True)  # less a name and a total
    if not layout.header and options.header is None and _numbers_head(layout, first, options):
        layout = layout._replace(header=body[0], body=body[1:])
    header = layout.header.cells if layout.header else []
    if header and len(header) == layout.width - 1 and any(row.cells[-1] for row in layout.body):
        header = ["", *header]  # R leaves out the corner
    width = max(layout.width, len(header))
    leading, values = _read_body(sheet, layout, first, width, options)

    named = options.row_names
    if named is None:
        named = _names_rows(leading, header[first:], values, options.square)
    if not named:
        column = as_numbers(leading.to_frame(), sheet.decimal)
        values = np.hstack([np.full((len(values), first), np.nan), column, values])
    header = (header + [""] * (width - len(header)))[first + 1 if named else 0 :]
    table = _trimmed(values, leading if named else None, header, options.square)
    table.notes[:0] = [
        "a table",
        *sheet.notes,
        *layout.notes,
        f"row names in column {first + 1}" if named else "no row names",
    ]
    if options.square and table.columns is None and options.header is None:
        _split_off_header(table, body[0].filled)
    _drop_totals(table)
    return table


def _are_identifiers(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(cell.lstrip("-").isdecimal() for cell in cells)


def _numbers_head(layout: Layout, first: int, options: Options) -> bool:
    """Whether a first row of numbers holds the names of the columns."""
    top, *below = layout.body
    names = top.cells[first + 1 : first + 1 + len(top.filled[bool(top.cells[first]) :])]
    if not below or not names or len(set(names) - {""}) < len(names):
        return False
    corner = top.cells[first]
    named = 2 * sum(is_text(row.filled[0]) for row in below) >= len(below)
    if len(top.cells) == layout.width - 1 or (not corner if named else is_text(corner)):
        return True
    whole = _are_identifiers(names)
    counts = whole and len(names) > 1 and set(np.diff(list(map(int, names)))) == {1}
    if not corner:
        # A table without names starts with an empty cell too, if its diagonal is left empty.
        hollow = not any("".join(row.cells[first + i :][:1]) for i, row in enumerate(below, 1))
        if counts or whole != hollow:
            return whole
    elif (
        options.square
        or not whole
        or (not counts and not any(is_fraction(x) for row in below for x in row.cells[:SAMPLE]))
    ):
        return False
    raise ValueError(
        f"line {top.line}: its numbers could be names or entries; use --header or --no-header"
    )


def _read_body(
    sheet: Sheet, layout: Layout, first: int, width: int, options: Options
) -> tuple[pd.Series, FloatArray]:
    """The column `first`, which may hold names, and the numbers after it."""
    leading, blocks = [], []
    start = max(row.line for row in (*layout.titles, layout.header or Row(0, []))) + 1
    for frame in sheet.frames(start, width, [first], layout.width):
        if (stray := frame.iloc[:, :first].notna().any(axis=1)).any():
            raise ValueError(f"line {stray.idxmax()} starts further left than the rows above it")
        leading.append(frame[first])
        blocks.append(as_numbers(frame.iloc[:, first + 1 :], sheet.decimal))
        if options.square and sum(map(len, blocks)) > 4 * width + 10_000:
            raise ValueError(f"the table is not square: it has far more rows than {width} columns")
    return pd.concat(leading), np.concatenate(blocks)


def _names_rows(leading: pd.Series, header: list[str], values: FloatArray, square: bool) -> bool:
    """Whether the first column holds text, or numbers that the corner or the shape give away."""
    filled = ~np.isnan(values)
    cells = list(map(str, leading[filled.any(axis=1)].dropna()))
    if 2 * sum(map(is_text, cells)) > len(cells):
        return True
    if header and heading_word(header[0]) in _CORNERS:
        return True
    columns = len(list(filter(None, header[1:]))) or filled.any(axis=0).sum()
    labels = list(map(str, as_labels(cells)))
    return square and len(cells) == columns and _are_identifiers(labels)


def _trimmed(values: FloatArray, names: Any, header: list[str], square: bool) -> Table:
    """Without the empty rows and columns that have no name, and without notes below."""
    missing = np.isnan(values)
    rows, columns = ~missing.all(axis=1), ~missing.all(axis=0)
    notes = []
    labels = as_labels(filter(None, header)) if any(header) else None
    if labels:
        if (columns & ~np.array(header, np.bool_)).any():
            raise ValueError("a column of numbers has no name in the header; name each column")
        columns = np.array(header, np.bool_)
    if names is not None:
        if (unnamed := names.isna() & rows).any():
            raise ValueError(f"line {unnamed.idxmax()} has no name, but other rows have one")
        # A name with no entries is an item if it has a column too, or stands among the others.
        known = np.isin(list(map(str, as_labels(names))), list(map(str, labels or ())))
        among = np.logical_or.accumulate(rows[::-1])[::-1] & (not square or labels is None)
        rows |= names.notna().to_numpy() & (known | among)
        notes = [f"line {line} skipped as a note" for line in names[~rows].dropna().index[:5]]
    elif square and len(rows) == columns.sum() + (labels is None) * (~columns).sum():
        if labels or np.array_equal(rows, columns):  # an item of which every entry is missing
            rows, columns = np.ones_like(rows), columns | (labels is None)
    if not (rows.all() and columns.all()):
        values = values[np.ix_(rows, columns)]
    return Table(values, None if names is None else as_labels(names[rows]), labels, notes)


def _split_off_header(table: Table, top: list[str]) -> None:
    """A first row of distinct whole numbers that spoils the square holds names."""
    height, width = table.values.shape
    if height == width + 1 and _are_identifiers(top[-width:]):
        table.values, table.columns = table.values[1:], as_labels(top[-width:])
        table.rows = table.rows and as_labels(table.rows[1:])
        table.notes[table.notes.index("no header")] = "a header of numbers"


def _drop_totals(table: Table) -> None:
    """A last row or column that is named as a total, and is one up to rounding for print."""
    for side, axis in (("rows", 0), ("columns", 1)):
        names, values = getattr(table, side), table.values.swapaxes(0, axis)
        if not names or heading_word(str(names[-1])) not in _TOTALS:
            continue
        if np.allclose(np.nansum(values[:-1], axis=0), np.nan_to_num(values[-1]), rtol=1e-2):
            table.values = values[:-1].swapaxes(0, axis)
            setattr(table, side, as_labels(names[:-1]))
            table.notes.append(f"the totals in {side[:-1]} {names[-1]!r} skipped")
