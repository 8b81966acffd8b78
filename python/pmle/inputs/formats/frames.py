"""Excel and Parquet, whose columns are then read as those of a text file are."""

import csv
import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

import pandas as pd

from pmle._arguments import FloatArray
from pmle.inputs.cells import as_numbers
from pmle.inputs.formats.arrays import check_archive
from pmle.inputs.formats.extras import library, parsing
from pmle.inputs.options import Options
from pmle.inputs.sheet import SAMPLE, Row, Sheet
from pmle.inputs.streams import Text, check_expansion


def excel_sheet(stream: IO[bytes], options: Options) -> Sheet:
    """A line's number is that of its row in the workbook."""
    calamine = library("python_calamine", "excel")
    if zipfile.is_zipfile(stream):
        check_archive(zipfile.ZipFile(stream).infolist(), "save the sheet as CSV")
    stream.seek(0)
    with parsing("a workbook"):
        book = calamine.CalamineWorkbook.from_filelike(stream)
        names = [name for name in book.sheet_names if options.key in (None, name)]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]  # and not a note
    if len(sheets) != 1:
        held = ", ".join(map(repr, book.sheet_names))
        raise ValueError(f"it has the sheets {held}; choose one that holds data with --key")
    height, width = sheets[0].total_height + 1, sheets[0].total_width + 1
    check_expansion(stream.seek(0, io.SEEK_END), 8 * height * width, "delete any far-off cell")
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(_excel_cell, row) for row in sheets[0].to_python(skip_empty_area=False))
    text.seek(0)
    sheet = Sheet(Text(text), replace(options, separator="\t"))
    sheet.notes[0] = f"in the sheet {sheets[0].name!r}"
    return sheet


def _excel_cell(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer():  # Excel has no integers
        return int(cell)
    return " ".join(cell.split()) if isinstance(cell, str) else cell


class ParquetSheet(Sheet):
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

    def entries(
        self, start: int, first: int, needed: int, width: int
    ) -> Iterator[tuple[pd.Series, FloatArray]]:
        rows = self._all.loc[start:]
        yield rows[first], as_numbers(rows.iloc[:, first + 1 :], self.decimal)
