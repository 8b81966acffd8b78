"""Reading a matrix from a file of any supported kind."""

import gzip
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, TypeAlias, get_args

import numpy as np

from pmle._progress import Progress
from pmle.inputs.cells import Sheet
from pmle.inputs.convert import as_matrix
from pmle.inputs.edge_file import read_edges
from pmle.inputs.edge_layout import looks_like_edges
from pmle.inputs.matrix import DataMatrix, check_shape, checked_matrix
from pmle.inputs.table_file import read_table

Format: TypeAlias = Literal["table", "edges", "npy", "npz", "mtx"]
FORMATS: tuple[str, ...] = get_args(Format)

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".mat", ".parquet", ".gml", ".graphml", ".gexf", ".json")


def read_matrix(
    path: str | os.PathLike[str], format: Format | None = None, *, encoding: str = "utf-8-sig"
) -> DataMatrix:
    """Read a square table, an edge list, or a .npy, .npz or Matrix Market file, for `fit`.

    By default the suffix picks a binary format, and a text file's shape tells a table from
    an edge list. Text and Matrix Market files may be compressed as .gz.
    """
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    file = Path(path)
    if not file.exists():
        raise FileNotFoundError(f"there is no file {file}")
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    if format is None and suffix in _NOT_TEXT:
        raise ValueError(f"{file}: {suffix} files are not read; save it as CSV or an edge list")
    readers = {"npy": _read_npy, "npz": _read_npz, "mtx": _read_matrix_market}
    try:
        reader = readers.get(format or suffix[1:])
        return reader(file) if reader else _read_text(file, format, encoding)
    except UnicodeError:
        raise ValueError(
            f"{file} is not {encoding.removesuffix('-sig')} text; save it as UTF-8, or name "
            "its encoding (--encoding cp1252 or utf-16, for instance)"
        ) from None
    except (
        EOFError,
        tokenize.TokenError,
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
    ) as error:
        raise ValueError(f"{file} is damaged or cut short: {error}") from None
    except (ValueError, LookupError, OverflowError) as error:
        raise ValueError(f"{file}: {error}") from None


def _open_text(file: Path, encoding: str) -> IO[str]:
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, "rt", encoding=encoding)


def _lines(text: IO[str], file: Path, progress: Progress) -> Iterator[str]:
    size = file.stat().st_size if file.is_file() else 0
    while lines := text.readlines(1 << 20):
        yield from lines
        if size:  # a pipe has none
            progress(os.lseek(text.fileno(), 0, os.SEEK_CUR) / size)


def _read_text(file: Path, format: Format | None, encoding: str) -> DataMatrix:
    with _open_text(file, encoding) as text, Progress("Reading the file") as progress:
        sheet = Sheet(_lines(text, file, progress))
        if format == "edges" or (format is None and looks_like_edges(sheet.sample)):
            return read_edges(sheet)
        try:
            return read_table(sheet)
        except ValueError as error:
            if (
                format is None
                and len(sheet.sample[-1].cells) <= 5
                and not isinstance(error, UnicodeError)
            ):
                raise ValueError(f"{error}. If it is an edge list, use --format edges") from None
            raise


def _check_stored_shape(stream: IO[bytes]) -> None:
    """From the header of an array in NumPy's format."""
    major, _ = np.lib.format.read_magic(stream)
    read = (
        np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    )
    check_shape(read(stream)[0])


def _read_npy(file: Path) -> DataMatrix:
    with file.open("rb") as stream:
        _check_stored_shape(stream)
    return as_matrix(np.load(file))


def _read_npz(file: Path) -> DataMatrix:
    with zipfile.ZipFile(file) as archive:
        members = archive.namelist()
        if "format.npy" in members and "shape.npy" in members:
            from scipy.sparse import load_npz

            with archive.open("shape.npy") as stream:
                check_shape(np.load(stream).tolist())
            return as_matrix(load_npz(file))
        matrices = [member for member in members if member != "labels.npy"]
        if len(matrices) != 1:
            raise ValueError(
                f"it holds {len(matrices)} arrays ({', '.join(matrices)}); save the matrix "
                "alone, or beside an array called labels"
            )
        with archive.open(matrices[0]) as stream:
            _check_stored_shape(stream)
    with np.load(file) as arrays:
        values = arrays[matrices[0]]
        labels = arrays["labels"].ravel().tolist() if "labels" in arrays else None
    if labels is not None and len(labels) != len(values):
        raise ValueError(f"it has {len(labels)} labels for {len(values)} rows")
    return checked_matrix(values, labels=labels)


def _read_matrix_market(file: Path) -> DataMatrix:
    from scipy.io import mminfo, mmread

    rows, columns, *_ = mminfo(file)
    check_shape((rows, columns))
    return as_matrix(mmread(file))
