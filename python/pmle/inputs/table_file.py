"""A table of numbers, with or without names for its rows and columns."""

from typing import Any

import numpy as np
import pandas as pd

from pmle._arguments import FloatArray
from pmle.inputs.cells import as_labels, as_numbers, is_fraction, is_text
from pmle.inputs.contents import Table
from pmle.inputs.layout import TOTALS, Layout, heading_word
from pmle.inputs.matrix import check_size
from pmle.inputs.options import Options
from pmle.inputs.sheet import SAMPLE, Sheet

_CORNERS = ("", "id", "name", "index", "unnamed0")


def read_cells(sheet: Sheet, layout: Layout, options: Options) -> Table:
    top, first = layout.body[0], layout.margin
    if not layout.header and options.header is None and _numbers_head(layout, first, options):
        layout = layout._replace(header=top, body=layout.body[1:])
    leading, blocks = _read_body(sheet, layout, first, options.square)
    named = options.row_names
    if named is None:
        named = _names_rows(leading, layout, first, options.square)
    margin = 0 if named else first + 1
    values = np.full((len(leading), margin + blocks[0].shape[1]), np.nan)
    np.concatenate(blocks, out=values[:, margin:])
    del blocks
    if not named:
        values[:, [first]] = as_numbers(leading.to_frame(), sheet.decimal)
    table = _trimmed(values, leading if named else None, layout, options.square)

    # Where the shape is known, a first row of distinct whole numbers that spoils it holds names.
    height, width = table.values.shape
    unknown = options.square and not layout.header and options.header is None
    names = top.filled[-width:]
    if unknown and height - 1 == width == len(names) and _are_identifiers(names):
        table = Table(table.values[1:], table.rows and as_labels(table.rows[1:]), as_labels(names))
        layout = layout._replace(header=top)
    rows = f"row names in column {first + 1}" if named else "no row names"
    table.notes[:0] = ["a table", *sheet.notes, *layout.notes, rows]
    _drop_totals(table)
    return table


def _are_identifiers(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(cell.lstrip("-").isdecimal() for cell in cells)


def _numbers_head(layout: Layout, first: int, options: Options) -> bool:
    """Whether a first row of numbers holds the names of the columns."""
    top, *below = layout.body
    corner, *names = (top.cells + [""] * first)[first:]
    names = names[: len(top.filled) - bool(corner)]
    if not below or not names or len(set(names) - {""}) < len(names):
        return False
    named = 2 * sum(is_text(row.filled[0]) for row in below) >= len(below)
    if len(top.cells) == layout.width - 1 or (not corner if named else is_text(corner)):
        return True
    whole = _are_identifiers(names)
    counts = whole and set(np.diff(list(map(int, names)))) == {1}
    if corner:
        fractions = any(is_fraction(cell) for row in below for cell in row.cells[:SAMPLE])
        if options.square or not (counts or (whole and fractions)):
            return False
    else:  # as in a table without names whose diagonal is left empty
        hollow = not any("".join(row.cells[first + i :][:1]) for i, row in enumerate(below, 1))
        if counts or whole != hollow:
            return whole
    raise ValueError(
        f"line {top.line}: its numbers could be names or entries; use --header or --no-header"
    )


def _read_body(
    sheet: Sheet, layout: Layout, first: int, square: bool
) -> tuple[pd.Series, list[FloatArray]]:
    """The column `first`, which may hold names, and the numbers after it."""
    if square:
        check_size(len(layout.body[-1].filled) - 2, so_far=True)  # less a name and a total
    start = 1 + max((row.line for row in (*layout.titles, layout.header) if row), default=0)
    leading, blocks = [], []
    for names, block in sheet.entries(start, first, layout.width, len(layout.names)):
        leading.append(names)
        blocks.append(block)
        if square and sum(map(len, blocks)) > 4 * layout.width + 10_000:
            raise ValueError("the table is not square: it has far more rows than columns")
    return pd.concat(leading), blocks


def _names_rows(leading: pd.Series, layout: Layout, first: int, square: bool) -> bool:
    """Whether the first column holds text, or numbers that the corner or the shape give away."""
    cells = list(map(str, as_labels(leading.dropna())))
    if 2 * sum(map(is_text, cells)) > len(cells):
        return True
    if layout.header and heading_word(layout.names[first]) in _CORNERS:
        return True
    rows = [layout.header] if layout.header else layout.body
    columns = max(len(row.filled) for row in rows) - 1
    numbers = [cell for cell in cells if not is_text(cell)]  # without a note or a total
    return square and len(numbers) == columns and _are_identifiers(numbers)


def _trimmed(values: FloatArray, names: pd.Series | None, layout: Layout, square: bool) -> Table:
    """Without the empty rows and columns that have no name, and without notes below."""
    filled: Any = ~np.isnan(values)
    rows, columns = filled.any(axis=1), filled.any(axis=0)
    table, header = Table(values), layout.names[-values.shape[1] :]
    if layout.header and any(header):
        if (columns & ~np.array(header, np.bool_)).any():
            raise ValueError(
                f"line {layout.header.line} leaves a column without a name; give it one"
            )
        columns, table.columns = np.array(header, np.bool_), as_labels(filter(None, header))
    if names is not None:
        if (unnamed := names.isna() & rows).any():
            raise ValueError(f"line {unnamed.idxmax()} has no name, but other rows have one")
        # A name with no entries is an item if it has a column too, or stands above other items.
        items = np.logical_or.accumulate((rows | names.isin(header).to_numpy())[::-1])[::-1]
        rows = items & names.notna().to_numpy()
        table.rows = as_labels(names[rows])
        table.notes = [f"line {k} skipped as a note" for k in names[~rows].dropna().index[:5]]
    elif square and any(header) and len(rows) == columns.sum():
        rows[:] = True  # an item may have no entry at all
    elif square and np.array_equal(rows, columns) and not rows.all():
        rows[:] = columns[:] = True
        table.notes = ["an empty row and column taken as an item"]
    if not (rows.all() and columns.all()):
        table.values = values[np.ix_(rows, columns)]
    return table


def _drop_totals(table: Table) -> None:
    """A last row or column that is named as a total, and is one up to rounding for print."""
    for side, axis in (("rows", 0), ("columns", 1)):
        names, values = getattr(table, side), table.values.swapaxes(0, axis)
        if not names or heading_word(str(names[-1])) not in TOTALS:
            continue
        if np.allclose(np.nansum(values[:-1], axis=0), np.nan_to_num(values[-1]), rtol=1e-2):
            table.values = values[:-1].swapaxes(0, axis)
            setattr(table, side, as_labels(names[:-1]))
            table.notes.append(f"the totals in {side[:-1]} {names[-1]!r} skipped")
