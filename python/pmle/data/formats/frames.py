"""Excel and Parquet, whose columns are then read as those of a text file are."""

import io
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import IO

import pandas as pd

from pmle._arguments import FloatArray
from pmle.data.cells import as_numbers
from pmle.data.contents import Graph, Table
from pmle.data.formats import workbook
from pmle.data.formats.extras import library, parsing
from pmle.data.options import Options
from pmle.data.sheet import SAMPLE, Row, Sheet
from pmle.data.streams import MOST_EXPANSION, Text, check_expansion
from pmle.data.text_file import read_sheet

_WORKBOOK_BYTES = 1 << 29  # of memory, for a workbook of any size


def read_excel(stream: IO[bytes], options: Options) -> Graph | Table:
    """A line's number is that of its row in the workbook."""
    library("python_calamine", "excel")
    data, keys = stream.read(), [] if options.key is None else [options.key]
    limit = _WORKBOOK_BYTES + MOST_EXPANSION * len(data)
    command = [sys.executable, "-P", workbook.__file__, str(limit), *keys]
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(command, input=data, capture_output=True, env=settings)
    if done.returncode not in (0, workbook.REFUSED):
        raise ValueError(workbook.TOO_LARGE)
    text = io.TextIOWrapper(io.BytesIO(done.stdout), "utf-8")
    if done.returncode:
        raise ValueError(text.read().strip())
    name = text.readline().rstrip("\n")
    sheet = Sheet(Text(text), replace(options, separator="\t"))
    sheet.notes[0] = f"in the sheet {name!r}"
    return read_sheet(sheet, options)


def read_parquet(stream: IO[bytes], options: Options) -> Graph | Table:
    return read_sheet(_ParquetSheet(stream), replace(options, header=True))


class _ParquetSheet(Sheet):
    """Line 1 is the header. An index that pandas stored comes first, as in its CSV files."""

    def __init__(self, stream: IO[bytes]) -> None:
        parquet = library("pyarrow.parquet", "parquet")
        with parsing("a Parquet file"):
            file = parquet.ParquetFile(stream)
        cells = file.metadata.num_rows * file.metadata.num_columns
        check_expansion(stream.seek(0, io.SEEK_END), 4 * cells, "save it as .npz or CSV")
        with parsing("a Parquet file"):
            frame = file.read().to_pandas()
        header = list(map(str, frame.columns))
        if not isinstance(frame.index, pd.RangeIndex) or frame.index.start:
            header = [str(name or "") for name in frame.index.names] + header
            frame = frame.reset_index(allow_duplicates=True)
        self._all = frame.set_axis(range(len(header)), axis=1).set_axis(range(2, len(frame) + 2))
        first = self._all.iloc[:SAMPLE].to_numpy(object, na_value="")
        rows = [Row(line, list(map(str, cells))) for line, cells in enumerate([header, *first], 1)]
        self.rows = [row for row in rows if row.filled]
        if len(self.rows) < 2:
            raise ValueError("the table is empty")
        self.decimal, self.notes = ".", ["in Parquet"]

    def frame(self, start: int, width: int, names: Sequence[int], needed: int) -> pd.DataFrame:
        return self._all.loc[start:].dropna(how="all")

    def table(
        self, start: int, first: int, needed: int, columns: Sequence[str], most: float
    ) -> tuple[pd.Series, FloatArray]:
        rows = self._all.loc[start:]
        return rows[first], as_numbers(
            rows.iloc[:, first + 1 :], self.decimal, "", columns[first + 1 :]
        )
