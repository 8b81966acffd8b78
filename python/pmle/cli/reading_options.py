"""The data file and the options on how to read it, for every command that takes one."""

import argparse
from pathlib import Path

from pmle.cli.common_options import fields_of
from pmle.data import FORMATS, DataMatrix, DataTable, read_data, read_matrix
from pmle.data.options import DIRECTIONS

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_OPTIONS = (
    *("format", "encoding", "separator", "decimal", "header", "key"),
    *("columns", "weight", "direction", "bipartite"),
)


def add_reading_options(
    parser: argparse.ArgumentParser, graphs: bool = True, tables: bool = False
) -> None:
    """For a command that takes graphs and symmetric matrices, or items by features, or both."""
    parser.add_argument("file", type=Path, metavar="FILE")
    add = parser.add_argument_group("reading FILE (by default, as its content shows)").add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    add("--encoding", default="utf-8-sig", help="of a text file (default: UTF-8)")
    add(
        "--separator",
        type=lambda text: _SEPARATORS.get(text, text),
        metavar="MARK",
        help="between cells: a character, tab or space",
    )
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--header", action=argparse.BooleanOptionalAction, help="the first row names the columns")
    add("--key", metavar="NAME", help="the sheet of a workbook, or the array of a .npz or .mat")
    if tables:
        add("--row-names", action=argparse.BooleanOptionalAction, help="column 1 names the rows")
    if tables and graphs:
        add("--table", action="store_true", default=None, help="it is items by features")
    if not graphs:
        return
    add(
        "--columns",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="the ends of the edges, by name or by number from 1",
    )
    add("--weight", default="auto", metavar="NAME", help="a column or an attribute, or none")
    add("--direction", choices=DIRECTIONS, help="how the two directions of a pair are merged")
    add("--bipartite", action="store_true", help="the two columns are different sets of nodes")


def read_matrix_file(arguments: argparse.Namespace) -> DataMatrix:
    return read_matrix(arguments.file, **fields_of(arguments, *_OPTIONS))


def read_matrix_or_table(arguments: argparse.Namespace) -> DataMatrix | DataTable:
    """For a command whose options were added with `tables`."""
    given = vars(arguments)
    options = {name: given[name] for name in (*_OPTIONS, "row_names") if name in given}
    return read_data(arguments.file, given.get("table", True), **options)


def read_second_file(option: str, path: str, encoding: str) -> DataMatrix:
    """A file that is given to an option, such as a null."""
    try:
        return read_matrix(path, encoding=encoding)
    except ValueError as error:
        raise ValueError(
            f"{error}. Of the reading options only --encoding applies to {option}, so save that "
            "file in a form that needs no other"
        ) from None


def describe_reading(source: DataMatrix | DataTable) -> str:
    weights = source.weights if isinstance(source, DataMatrix) else None
    return f"Read as {source.reading}" + (f"\nWeights: {weights}" if weights else "")
