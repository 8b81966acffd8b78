"""A table of numbers, with or without names for its rows and columns."""

import re

import numpy as np
import pandas as pd

from pmle.data.cells import as_labels, as_numbers, is_fraction, is_text
from pmle.data.contents import Table
from pmle.data.layout import TOTALS, Layout, header_in_doubt, heading_word
from pmle.data.matrix import check_size
from pmle.data.options import Options
from pmle.data.sheet import SAMPLE, Sheet

_CORNERS = ("", "id", "name", "index", "unnamed0")
_IDENTIFIER = re.compile(r"([\W_](?i:id)|[a-z]I[Dd])$")  # as in patient_id and SampleID


def read_cells(sheet: Sheet, layout: Layout, options: Options) -> Table:
    if options.square:
        check_size(len(layout.body[-1].filled) - 2, so_far=True)  # less a name and a total
    top, first = layout.body[0], layout.used[0]
    if not layout.header and options.header is None and _has_numeric_header(layout, options.square):
        layout = layout._replace(header=top, body=layout.body[1:])
    most = 4 * layout.width + 10_000 if options.square else np.inf
    columns = [f"column {name or place!r}" for place, name in enumerate(layout.names, 1)]
    leading, values = sheet.table(layout.body[0].line, first, layout.width, columns, most)
    filled, notes = ~np.isnan(values), []
    held = sorted({*layout.used, *(first + 1 + np.flatnonzero(filled.any(axis=0)))})
    if options.square and (gaps := set(range(first, held[-1])).difference(held)):
        raise ValueError(f"column {min(gaps) + 1} is empty; delete it, or write NA in its cells")
    if first or held[-1] + 1 < layout.width:
        notes.append("empty columns beside it ignored")
    # Text that stands alone below the table is a note, unless it names a column.
    while len(leading) > 1 and not filled[len(leading) - 1].any():
        if not is_text(name := str(leading.iloc[-1]).strip()) or name in layout.names:
            break
        notes.append(f"line {leading.index[-1]} skipped as a note")
        leading = leading.iloc[:-1]
    values = values[: len(leading), : held[-1] - first]

    named = options.row_names
    if named is None:
        named = _has_row_names(leading, values.shape[1], layout, options.square)
    if not named:
        advice = "" if layout.header else f". If line {top.line} names the columns, use --header"
        numbers = as_numbers(leading.to_frame(), sheet.decimal, advice, columns[first : first + 1])
        values = np.hstack([numbers, values])
    # If a square table has one row too many, a first row of distinct whole numbers holds names.
    one_too_many = options.square and len(values) == values.shape[1] + 1 and options.header is None
    if one_too_many and not layout.header and _are_identifiers(top.filled[named:]):
        layout, values, leading = layout._replace(header=top), values[1:], leading.iloc[1:]
    if named and (blank := leading.isna().to_numpy() & np.isnan(values).all(axis=1)).any():
        notes.append("lines with no name and no number skipped")
        leading, values = leading[~blank], values[~blank]
    table = Table(values)
    if layout.header:
        table.columns = as_labels(layout.names[first + named : held[-1] + 1])
        if "" in table.columns:
            raise ValueError(f"line {layout.header.line} leaves a column without a name; add one")
    if named:
        if leading.hasnans:
            raise ValueError(f"line {leading.isna().idxmax()} has no name, but other rows have one")
        table.rows = as_labels(leading)
    rows = f"row names in column {first + 1}" if named else "no row names"
    table.notes = ["a table", *sheet.notes, *layout.notes, rows, *notes]
    _drop_totals(table)
    return table


def read_column(sheet: Sheet, options: Options) -> Table:
    """One number a line, below any titles. The last of those is the column's name."""
    rows = sheet.rows
    start = next(place for place, row in enumerate(rows) if not any(map(is_text, row.cells)))
    start = max(start, int(bool(options.header) and len(rows) > 1))
    header = rows[start - 1] if start and options.header is not False else None
    layout = Layout(rows[: start - bool(header)], header, rows[start:], 1)
    table = Table(as_numbers(sheet.frame(rows[start].line, 1, (), 1), sheet.decimal))
    table.columns = as_labels([" ".join(header.cells)]) if header else None
    table.notes = ["a table of one column", *layout.notes, "empty lines skipped"]
    return table


def _are_identifiers(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(cell.lstrip("-").isdecimal() for cell in cells)


def _has_numeric_header(layout: Layout, square: bool) -> bool:
    """Whether a first row of distinct numbers holds the names of the columns."""
    (top, *below), (first, *_, last) = layout.body, layout.used
    corner, *names = (top.cells + [""] * last)[first : last + 1]
    if not below or len(top.cells) == layout.width - 1:  # as R writes it
        return bool(below)
    if len(set(names) - {""}) < len(names):
        return False
    whole = _are_identifiers(names)
    if heading_word(corner) in _CORNERS and (is_text(corner) or not corner):
        # A table without names may have an empty diagonal, or lack its first entry.
        diagonal = any("".join(row.cells[first + i :][:1]) for i, row in enumerate(below, 1))
        if corner or is_text(below[0].filled[0]) or (square and whole and diagonal):
            return True
    else:
        counts = whole and set(np.diff(list(map(int, names)))) == {1}
        fractions = any(is_fraction(cell) for row in below for cell in row.cells[:SAMPLE])
        if square or not (counts or (whole and fractions)):
            return False
    raise header_in_doubt(top, "or its numbers could be entries")


def _has_row_names(leading: pd.Series, width: int, layout: Layout, square: bool) -> bool:
    """Whether column 1 holds text, or numbers that the header or the shape show to be names."""
    cells = list(map(str, as_labels(leading.dropna().iloc[: width + SAMPLE])))
    if 2 * sum(map(is_text, cells)) > len(cells):
        return True
    corner = layout.names[layout.used[0]]
    if layout.header and heading_word(corner) in _CORNERS:
        return True
    numbers = [cell for cell in cells if heading_word(cell) not in TOTALS]
    fits = square and len(numbers) == width
    return bool(fits or _IDENTIFIER.search(corner)) and _are_identifiers(numbers)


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
