"""Arrays as NumPy, SciPy and MATLAB store them."""

import inspect
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from pmle.data.contents import Table
from pmle.data.formats.extras import parsing
from pmle.data.matrix import check_shape, distinct_labels
from pmle.data.options import Options
from pmle.data.streams import check_expansion


def read_npy(stream: IO[bytes], options: Options) -> Table:
    shape = _stored_shape(stream)
    if options.square:
        check_shape(shape)
    stream.seek(0)
    with parsing("an array of numbers"):
        values = np.load(stream)
    return _table(values, "a NumPy array")


def read_npz(stream: IO[bytes], options: Options) -> Table:
    with parsing("a .npz file"):
        archive = zipfile.ZipFile(stream)
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    if "format" in members and "shape" in members:
        from scipy.sparse import load_npz

        check_archive(archive.infolist(), "save it with compressed=False")
        stream.seek(0)
        with parsing("a SciPy sparse matrix"):
            values = load_npz(stream)
        return _table(values, "a SciPy sparse matrix")
    with parsing("a .npz file"):
        shapes = {name: _stored_shape(archive.open(member)) for name, member in members.items()}
    name = _choose({name: shapes[name] for name in shapes if name != "labels"}, options)
    with parsing("a .npz file"):
        member = archive.open(members[name])
    table = read_npy(member, options)
    table.notes = [f"the NumPy array {name!r}"]
    if "labels" in members:
        check_archive([members["labels"]], "save it with numpy.savez")
        with parsing("a .npz file"):
            labels = np.load(archive.open(members["labels"])).ravel().tolist()
        if len(labels) != len(table.values):
            raise ValueError(f"it has {len(labels)} labels for {len(table.values)} rows")
        table.rows = distinct_labels(labels)
    return table


def read_mat(stream: Any, options: Options) -> Table:
    from scipy.io import loadmat, whosmat

    if stream.read(10) == b"MATLAB 7.3":
        raise ValueError("MATLAB's version 7.3 is not read; save the matrix with '-v7'")
    # SciPy 1.15 added this argument, and later versions warn unless it is given.
    has_spmatrix = "spmatrix" in inspect.signature(loadmat).parameters
    sparse: dict[str, Any] = {"spmatrix": False} if has_spmatrix else {}
    with parsing("a MATLAB file"):
        stored = whosmat(stream)
    for _, shape, kind in stored:
        if options.square and kind != "sparse" and shape == (shape[0],) * 2 and shape[0] > 1:
            check_shape(shape, sparse=kind == "logical")  # which may be either
    with parsing("a MATLAB file"):
        arrays = dict(_matrices(loadmat(stream, **sparse)))
    name = _choose({name: array.shape for name, array in arrays.items()}, options)
    return _table(arrays[name], f"the MATLAB variable {name!r}")


def check_archive(members: list[zipfile.ZipInfo], advice: str) -> None:
    packed = sum(member.compress_size for member in members)
    check_expansion(packed, sum(member.file_size for member in members), advice)


def _matrices(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The fields of a struct count too, such as SuiteSparse's Problem.A."""
    for name, value in variables.items():
        if not hasattr(value, "dtype"):
            continue
        if value.dtype.names and value.size == 1:
            yield from _matrices({f"{name}.{key}": value[key].item() for key in value.dtype.names})
        elif value.dtype.kind in "biufc":
            yield name, value


def _choose(shapes: dict[str, tuple[int, ...]], options: Options) -> str:
    """The array that is asked for, or the only one of a suitable shape."""
    tables = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    if options.square:
        tables = [name for name in tables if shapes[name][0] == shapes[name][1]]
    found = (tables or list(shapes)) if options.key is None else list(shapes.keys() & {options.key})
    if len(found) == 1:
        return found[0]
    held = ", ".join(f"{name} {shape}" for name, shape in shapes.items()) or "no array of numbers"
    if not tables:
        raise ValueError(f"it has no {'square matrix' if options.square else 'table'}: {held}")
    raise ValueError(f"it holds {held}; choose one, as in --key {tables[0]}")


def _stored_shape(stream: IO[bytes]) -> tuple[int, ...]:
    """From the header, so that an array that is too large is refused before it is allocated."""
    npy = np.lib.format
    with parsing("a NumPy array"):
        major, _ = npy.read_magic(stream)
        return (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)[0]


def _table(values: Any, kind: str) -> Table:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"the array must hold real numbers, not {values.dtype}")
    if hasattr(values, "check_format"):
        values.check_format()  # an index out of range would be followed unchecked
    return Table(values, notes=[kind])
