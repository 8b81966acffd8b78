"""A square table in a text file, with or without names for its rows and columns."""

import itertools
import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.inputs.cells import (
    NumberReader,
    Row,
    Sheet,
    as_labels,
    as_number,
    is_fraction,
    is_text,
    usual_width,
)
from pmle.inputs.matrix import (
    MAX_ROWS,
    DataMatrix,
    check_shape,
    check_size,
    checked_matrix,
    distinct_labels,
    positions,
)

_FEWEST_FOR_PANDAS = 1 << 22  # characters; fewer are read in less time than it takes to load
_TOTALS = ("total", "totals", "grand total", "sum", "all")


class _Layout(NamedTuple):
    first_line: int  # of the numbers
    first_column: int  # of the numbers; any row names stand just before it
    named_rows: bool
    header: list[str] | None


def read_table(sheet: Sheet) -> DataMatrix:
    layout = _layout(sheet.sample)
    check_size(len(layout.header or ()) or usual_width(sheet.sample) - layout.first_column)
    names, values = _read_body(layout, sheet)
    columns = None if layout.header is None else as_labels(layout.header)
    if columns is None and names is None:
        values = _without_padding(values)
        values, columns, names = _split_off_numbering(values)
    else:
        values = _without_empty_tail(values, len(columns or names or ()))
    if names and columns and len(columns) == values.shape[1]:
        names, columns, values = _without_totals(names, columns, values)
        _refuse_extra_names(names, columns)
    check_shape(values.shape)
    if columns is not None and len(columns) != len(values):
        raise ValueError(
            f"the header has {len(columns)} names for {len(values)} columns; name each column"
        )
    if names and columns and _folded(names) != _folded(columns):
        if type(names[0]) is not type(columns[0]) and any(map(_is_numbering, (names, columns))):
            names = columns if _is_numbering(names) else names  # one side was never named
        else:
            values = values[:, positions(distinct_labels(names), columns, "its columns")]
    return checked_matrix(values, labels=names or columns)


def _without_totals(
    names: list[Hashable], columns: list[Hashable], values: FloatArray
) -> tuple[list[Hashable], list[Hashable], FloatArray]:
    """Totals may close the rows, the columns or both."""
    n = max(len(names), len(columns)) - 1
    if min(len(names), len(columns)) < n:
        return names, columns, values
    totals = (names, values) if len(names) > n else (columns, values.T)
    if _ends_with_totals(*totals):
        return names[:n], columns[:n], values[:n, :n]
    return names, columns, values


def _refuse_extra_names(names: list[Hashable], columns: list[Hashable]) -> None:
    for kind, lack, own, other in (
        ("row", "column", names, columns),
        ("column", "row", columns, names),
    ):
        known = set(_folded(other))
        extra = [name for name in own if str(name).casefold() not in known]
        if extra and len(extra) == len(own) - len(other):
            raise ValueError(
                f"the table is not square: the {kind} {extra[0]!r} has no {lack}"
                + f", nor have {len(extra) - 1} more" * (len(extra) > 1)
                + ". Give one row and one column for each item, and nothing else"
            )


def _ends_with_totals(names: list[Hashable], values: FloatArray) -> bool:
    """As a pivot table does. The sums may have been rounded for print."""
    return str(names[-1]).casefold() in _TOTALS and bool(
        np.allclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-2)
    )


def _folded(labels: list[Hashable]) -> list[str]:
    return [str(label).casefold() for label in labels]


def _layout(sample: list[Row]) -> _Layout:
    width = usual_width(sample)
    rows = list(itertools.dropwhile(lambda row: _is_title(row, width), sample))
    if not rows:
        raise ValueError("found no table of numbers; separate cells by commas, tabs or spaces")
    top, body = rows[0], rows[1:] or rows
    margin = min(next(i for i, cell in enumerate(row.cells) if cell.strip()) for row in body)
    named_rows = any(is_text(row.cells[margin]) for row in body[: len(body) // 2 + 1])
    corner, *header = top.cells[margin:] or [""]
    while header and not header[-1].strip():
        header.pop()
    if len(top.cells) == width - 1 and _could_be_names(top.cells):  # R leaves out the corner
        return _Layout(top.line + 1, 1, True, top.cells)
    if not header or not _is_header(top.line, corner, header, body, margin, named_rows):
        below_titles = max((row.line for row in sample[: -len(rows)]), default=0) + 1
        return _Layout(below_titles, margin + 1 if named_rows else 0, named_rows, None)
    first_cells = {row.cells[margin].strip() for row in body}
    repeats_header = len(first_cells) == len(body) and first_cells <= set(map(str.strip, header))
    if named_rows or not corner.strip() or repeats_header:
        return _Layout(top.line + 1, margin + 1, True, header)
    return _Layout(top.line + 1, margin, False, [corner, *header])


def _is_title(row: Row, width: int) -> bool:
    if not any(map(is_text, row.cells)):
        return False
    if not width - 1 <= len(row.cells) <= width + 1:
        return True
    has_numbers = any(cell.strip() and not is_text(cell) for cell in row.cells[1:])
    return row.filled < 2 or (not has_numbers and row.filled < width - 2)


def _distinct(cells: list[str]) -> bool:
    return len({cell.strip() for cell in cells} - {""}) == len(cells)


def _could_be_names(cells: list[str]) -> bool:
    return _distinct(cells) and not any(map(is_fraction, cells))


def _is_header(
    line: int, corner: str, header: list[str], body: list[Row], margin: int, named: bool
) -> bool:
    if sum(map(is_text, header)) > len(header) / 2:
        return True
    if named:
        return not corner.strip()
    if is_text(corner):
        return not any(map(is_fraction, header))
    if corner.strip():
        return False
    # Numbers after an empty corner: names, unless the whole diagonal is left empty.
    diagonal = [row.cells[margin + i : margin + i + 1] for i, row in enumerate(body, 1)]
    filled = [bool("".join(cell).strip()) for cell in diagonal]
    if all(filled) and _distinct(header):
        if any(map(is_fraction, header)) and _pass_for_entries(header, body, margin):
            raise ValueError(
                f"line {line}: the first cell is empty, so the numbers beside it could be names or "
                "entries. If they are entries, put 0 in that cell; if names, write them as words"
            )
        return True
    if any(filled):
        return _could_be_names(header)
    return _is_numbering(as_labels(header)) or (
        _could_be_names(header) and any(is_fraction(cell) for row in body for cell in row.cells)
    )


def _pass_for_entries(header: list[str], body: list[Row], margin: int) -> bool:
    """Numbers that serve as names, such as doses, are in order or unlike the entries in size."""
    if any(map(is_text, header)):
        return False
    numbers = np.array(list(map(as_number, header)))
    cells = (cell for row in body for cell in row.cells[margin + 1 :] if not is_text(cell))
    entries = np.fromiter(map(as_number, cells), np.float64)
    alike = (np.nanmin(entries, initial=np.inf) <= numbers) & (
        numbers <= np.nanmax(entries, initial=-np.inf)
    )
    return bool(alike.mean() > 0.5) and len(set(np.sign(np.diff(numbers)))) > 1


def _is_numbering(labels: list[Hashable]) -> bool:
    return any(labels == list(range(start, start + len(labels))) for start in (0, 1))


def _read_body(layout: _Layout, sheet: Sheet) -> tuple[list[Hashable] | None, FloatArray]:
    numbers = NumberReader()
    known = {name.strip() for name in layout.header or ()}
    bare = not layout.named_rows and layout.header is None
    names: list[str] = []
    body: list[FloatArray] = []

    def add(name: str, entries: FloatArray) -> None:
        if len(body) > MAX_ROWS:
            check_size(len(body), so_far=True)
        names.append(name)
        body.append(entries)

    def add_rows(rows: Iterable[Row]) -> None:
        for row in rows:
            cells = row.cells[layout.first_column :]
            name = "".join(row.cells[layout.first_column - 1 : layout.first_column]).strip()
            if row.line < layout.first_line or (not bare and _is_filler(row, name, known)):
                continue
            if body and len(cells) != len(body[0]):
                if not row.filled:
                    continue
                raise ValueError(
                    f"the table is not square: line {row.line} has {len(cells)} entries, and the "
                    f"first row has {len(body[0])}. Give every row in full, not a single triangle"
                )
            add(name, numbers.read(cells, itertools.repeat(row.line)))

    add_rows(sheet.head)
    if body and layout.first_column == layout.named_rows:
        shape = sheet.separator, layout.named_rows, len(body[0])
        for batch in sheet.in_bulk(lambda lines: _plain_rows(lines, *shape, numbers)):
            for name, entries in batch:
                add(name, entries)
    add_rows(sheet.rest())
    numbers.finish()
    return as_labels(names) if layout.named_rows else None, np.array(body, ndmin=2)


def _plain_rows(
    lines: list[str], separator: str, named: bool, width: int, numbers: NumberReader
) -> list[tuple[str, FloatArray]] | None:
    """Each row's name and entries; or None, unless every line is a full row of plain numbers."""
    if sum(map(len, lines)) < _FEWEST_FOR_PANDAS:
        return None
    mark = re.escape(separator)
    name = re.compile(f'(?:"([^"]*)"|([^ "#%{mark}][^{mark}]*)){mark}' if named else "()")
    names, entries = [], []
    for line in lines:
        if (start := name.match(line)) is None or line.count(separator, start.end()) != width - 1:
            return None
        names.append("".join(start.groups("")))
        entries.append(line[start.end() :].removesuffix("\n"))
    values = numbers.read_plain("\n".join(entries).replace(separator, "\n"))
    if values is None or np.isnan(values := values.reshape(-1, width)).all(axis=1).any():
        return None
    return list(zip(names, values, strict=True))


def _is_filler(row: Row, name: str, known: set[str]) -> bool:
    """An empty row, or a note such as the table's source."""
    filled = list(itertools.islice(filter(str.strip, row.cells), 2))
    return not filled or (
        len(filled) == 1 and bool(known) and name not in known and is_text(filled[0])
    )


def _without_empty_tail(values: FloatArray, n: int) -> FloatArray:
    """Spreadsheets pad rows with separators."""
    return values[:, :n] if np.isnan(values[:, n:]).all() else values


def _without_padding(values: FloatArray) -> FloatArray:
    """With no names, an empty row is an item only if its column is empty too."""
    missing = np.isnan(values)
    empty_rows, empty_columns = missing.all(axis=1), missing.all(axis=0)
    if np.array_equal(empty_rows, empty_columns):
        return values
    return values[~empty_rows][:, ~empty_columns]


def _split_off_numbering(
    values: FloatArray,
) -> tuple[FloatArray, list[Hashable] | None, list[Hashable] | None]:
    """A first row or column of distinct whole numbers that spoils the square holds names."""
    height, width = values.shape
    if height == width + 1 and _heads_square(values):
        return values[1:], values[0].astype(int).tolist(), None
    if width == height + 1 and _heads_square(values.T):
        return values[:, 1:], None, values[:, 0].astype(int).tolist()
    return values, None, None


def _heads_square(values: FloatArray) -> bool:
    """Whether the first row counts 0, 1, 2, ..., or holds identifiers above a symmetric table."""
    first, rest = values[0].tolist(), values[1:]
    identifiers = len(set(first)) == len(first) and all(number % 1 == 0 for number in first)
    return _is_numbering(first) or (identifiers and np.allclose(rest, rest.T, equal_nan=True))
