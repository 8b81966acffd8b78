"""Reading a matrix or a table from a file of any supported kind."""

from __future__ import annotations

import io
import os
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pmle.data.contents import Graph, Table
from pmle.data.matrix import DataMatrix
from pmle.data.options import Options
from pmle.data.signatures import binary_format, text_format, zip_format
from pmle.data.streams import Text, naming_file, open_bytes
from pmle.data.table import DataTable

if TYPE_CHECKING:
    import pandas as pd

#: By name, since most of these modules load pandas. Text in columns is the default.
_TEXT_READERS = {
    "dimacs": "numbered:read_dimacs",
    "konect": "numbered:read_konect",
    "mtx": "numbered:read_matrix_market",
    "metis": "neighbours:read_metis",
    "phylip": "neighbours:read_phylip",
    "sif": "neighbours:read_sif",
    "gml": "networks:read_gml",
    "pajek": "networks:read_pajek",
}
_BINARY_READERS = {
    "graphml": "networks:read_graphml",
    "gexf": "networks:read_gexf",
    "excel": "frames:read_excel",
    "parquet": "frames:read_parquet",
    "npy": "arrays:read_npy",
    "npz": "arrays:read_npz",
    "mat": "arrays:read_mat",
}
_SHAPE_FAULTS = re.compile("is not square|no square matrix")


def read_matrix(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    encoding: str = "utf-8-sig",
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    key: str | None = None,
    columns: Sequence[str | int] | None = None,
    weight: str | int | None = "auto",
    direction: str | None = None,
    bipartite: bool = False,
) -> DataMatrix:
    """Read a graph or a square table, for `fit`. The result's `reading` says how it was read.

    Where a file is ambiguous, a ValueError names the option that settles it. It is spelled as on
    the command line: `--no-header` is `header=False`.

    Args:
        path: The file, which may be compressed by gzip, bzip2 or xz.
        format: One of `pmle.data.FORMATS`. By default the file's content tells.
        encoding: Of a text file.
        separator: The character between cells; " " stands for any run of spaces and tabs.
        decimal: "." or ",".
        header: Whether the first row, below any titles, names the columns.
        key: The sheet of a workbook, or the array of a .npz or MATLAB file.
        columns: The two that hold the ends of the edges, by name or by number from 1.
        weight: The column or attribute that holds the weights; None or "none" gives each edge 1.
        direction: How the two directions of a pair become one entry: "sum", "mean" or "max".
        bipartite: The two columns name different sets of nodes, even where their names coincide.
    """
    options = Options(
        square=True,
        format=format,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        key=key,
        columns=columns,
        weight="none" if weight is None else weight,
        direction=direction,
        bipartite=bipartite,
    )
    with naming_file(file := Path(path), encoding):
        contents = _read(file, options)
        try:
            return contents.to_matrix(direction)
        except ValueError as error:
            raise ValueError(_with_advice(str(error), contents)) from None


def read_table(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    encoding: str = "utf-8-sig",
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    key: str | None = None,
    row_names: bool | None = None,
) -> pd.DataFrame:
    """Read a table of numbers of any shape, such as items by features, with its names.

    The arguments are those of `read_matrix`, and `row_names` says whether the first column names
    the rows. NaN is missing, a sparse file gives sparse columns, and `attrs["reading"]` says how
    the file was read.
    """
    options = Options(False, format, encoding, separator, decimal, header, key, row_names)
    with naming_file(file := Path(path), encoding):
        return _read_table(file, options).to_frame()


def read_data(
    path: str | os.PathLike[str], table: bool | None = None, **options: Any
) -> DataMatrix | DataTable:
    """A table of items by features, a symmetric matrix or a graph: whichever the file holds.

    `options` are those of `read_matrix` and `read_table`. `table` says which it is. Otherwise it
    is a table if it cannot be a matrix, because it has clearly more rows or columns.
    """
    given = Options(**options)
    for_graphs = given.describe_edges or given.direction is not None
    table = True if table is None and given.row_names is not None else table
    if table and for_graphs:
        raise ValueError("the options for edges and their directions do not apply to a table")
    refusal = None
    if not table:
        try:
            return read_matrix(path, **{k: v for k, v in options.items() if k != "row_names"})
        except ValueError as error:
            if table is False or for_graphs:
                raise
            refusal = error
    try:
        with naming_file(file := Path(path), given.encoding):
            found = _read_table(file, replace(given, or_edges=refusal is not None)).to_table()
    except ValueError:
        # If the matrix was refused for its shape alone, this error is the one that helps.
        if refusal is None or _SHAPE_FAULTS.search(str(refusal)):
            raise
        raise refusal from None
    # A matrix with a stray line, or with numbers for names, is off by one.
    if refusal is not None and abs(found.shape[0] - found.shape[1]) <= 1:
        raise refusal
    return found


def _with_advice(message: str, contents: Graph | Table) -> str:
    """The last sentence of the matrix's own message is advice for arrays, and not for files."""
    if "not symmetric" in message:
        cause = message.rsplit(". ", 1)[0]
        message = f"{cause}. Merge the two directions with --direction sum, mean or max"
        if isinstance(contents, Table):
            message += "; if it is items by features, use pmle factorize, or cluster with --table"
    return message + (contents.advice if isinstance(contents, Table) else "")


def _read(file: Path, options: Options) -> Graph | Table:
    suffix = next((s for s in file.suffixes[::-1] if s.lower() not in (".gz", ".bz2", ".xz")), "")
    with open_bytes(file) as stream:
        name = options.format
        if name in (None, "table", "edges", "gset"):  # these three may be in Excel or Parquet
            name = binary_format(stream.peek()[:4096], suffix.lower()) or name
        if name == "zip" or name in _BINARY_READERS:
            with _seekable(file, stream) as binary:
                return _read_as(zip_format(binary) if name == "zip" else name, binary, options)
        try:
            text = Text(io.TextIOWrapper(stream, options.encoding))
        except LookupError as error:
            raise ValueError(error) from None
        return _read_as(name or text_format(text.head, suffix.lower()) or "edges", text, options)


def _read_table(file: Path, options: Options) -> Table:
    if isinstance(contents := _read(file, options), Graph):
        raise ValueError(f"it holds a graph ({contents.notes[0]}), not a table; use read_matrix")
    return contents


def _read_as(name: str, source: IO[bytes] | Text, options: Options) -> Graph | Table:
    options.check_used(name)
    reader = (_TEXT_READERS | _BINARY_READERS).get(name)
    path = f"formats.{reader}" if reader else "text_file:read_text"
    return pkgutil.resolve_name(f"pmle.data.{path}")(source, options)


def _seekable(file: Path, stream: io.BufferedReader) -> IO[bytes]:
    """The file itself, unless it is compressed or a pipe."""
    if file.is_file():
        if (direct := file.open("rb")).peek()[:8] == stream.peek()[:8]:
            return direct
        direct.close()
    return io.BytesIO(stream.read())
