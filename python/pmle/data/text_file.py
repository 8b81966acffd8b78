"""Text in columns, handed to the reader of edge lists or to that of tables."""

from dataclasses import replace

from pmle.data.cells import is_text
from pmle.data.contents import Graph, Table
from pmle.data.edge_file import read_edges
from pmle.data.formats.gset import certain_counts
from pmle.data.layout import find_layout, holds_edges
from pmle.data.options import Options
from pmle.data.sheet import Sheet
from pmle.data.streams import Text
from pmle.data.table_file import read_cells, read_column


def read_text(text: Text, options: Options) -> Graph | Table:
    return read_sheet(Sheet(text, options), options)


def read_sheet(sheet: Sheet, options: Options) -> Graph | Table:
    by_name = any(not str(column).isdecimal() for column in options.columns or ())
    layout = find_layout(sheet.rows, True if by_name else options.header)
    if layout.width == 1 and not (
        options.square
        or options.describe_edges
        or options.row_names
        or is_text(sheet.rows[-1].cells[0])
    ):
        return read_column(sheet, options)
    if len(layout.used) < 2 or layout.width < layout.used[0] + 2:
        raise ValueError(f"line {layout.body[0].line} is not in columns; name the --separator")
    if options.format == "table" or not (
        options.square or options.or_edges or options.describe_edges
    ):
        return read_cells(sheet, layout, options)
    if options.describe_edges or certain_counts(layout, options) or holds_edges(layout):
        return read_edges(sheet, layout, options)
    advice = ". If it is an edge list, use --format edges" * (layout.width <= 8)
    try:
        return replace(read_cells(sheet, layout, options), advice=advice)
    except UnicodeError:
        raise
    except ValueError as error:
        raise ValueError(f"{error}{advice}") from None
