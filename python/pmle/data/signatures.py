"""Telling a file's format: by how it begins, and only failing that by its suffix."""

import re
import zipfile
from typing import IO

from pmle.data.formats.extras import parsing

_BINARY = {
    rb"\x93NUMPY": "npy",
    rb"PK\x03\x04": "zip",
    rb"\xd0\xcf\x11\xe0": "excel",
    rb"PAR1[^\x20-\x7e]": "parquet",
    rb"MATLAB \d\.\d MAT-file": "mat",
    rb"\W*<.*?<graphml\b|\W*<graphml\b": "graphml",
    rb"\W*<.*?<gexf\b|\W*<gexf\b": "gexf",
}
_REFUSED = {
    rb".{257}ustar(\0|  \0)|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "an archive; unpack it first",
    rb"\s*(strict )?(di)?graph\b[^\n[]*\{": "DOT, which is not read; save it as GraphML",
    rb"\x89HDF": "HDF5, which is not read; save the matrix as .npy, .npz or CSV",
    rb"\W*<(\?xml|!DOCTYPE|html)": "XML or HTML, but not GraphML or GEXF; save it as one of those",
    rb'\W*\{\s*"[^"]*"\s*:|\s*\[\s*\[': "JSON, which is not read; save it as GraphML or CSV",
}
_TEXT = {
    r"(?i:[\s\"]*%+ ?matrixmarket)": "mtx",
    r"(?:.*\n){0,5}?\"?%\W?(sym|asym|bip)\b\W*\w*\W*?\n": "konect",
    r"(?:\s*[c#%].*+)*+\s*p[ \t,;]+[a-z]+[ \t,;]+\d+[ \t,;]+\d+": "dimacs",
    r"(?i:(?:\s*[%#].*+)*+\s*\*(network|vertices)\b)": "pajek",
    r"(?:\s*(?:#|Creator\b|Version\b|comment\b).*+)*+\s*graph\s*\[": "gml",
    r"(?:\s*[#%].*+)*+\s*\d+[ \t]*\n\s*[^\s\d,;][^,;\n]*\n": "phylip",
}
_TEXT_SUFFIXES = {".sif": "sif", ".phy": "phylip", ".phylip": "phylip", ".gml": "gml"}
_NEIGHBOURS = re.compile(
    r"(?:\s*[%#].*+)*+\s*(\d+)[ \t]+\d+(?:[ \t]+[01]{1,3}(?:[ \t]+\d+)?)?[ \t]*\n"
)


def binary_format(start: bytes, suffix: str) -> str | None:
    """Of those that are not decoded as text. "zip" needs `zip_format`."""
    for pattern, name in _BINARY.items():
        if re.match(pattern, start, re.DOTALL):
            return name
    for pattern, kind in _REFUSED.items():
        if re.match(pattern, start, re.DOTALL):
            raise ValueError(f"it is {kind}")
    return "mat" if suffix == ".mat" and b"\0" in start else None  # version 4 has no signature


def zip_format(stream: IO[bytes]) -> str:
    with parsing("a zip file"):
        members = zipfile.ZipFile(stream).namelist()
    stream.seek(0)
    if all(member.endswith(".npy") for member in members):
        return "npz"
    if "[Content_Types].xml" in members or "content.xml" in members:
        return "excel"
    raise ValueError("it is an archive; unpack it first")


def text_format(head: str, suffix: str) -> str | None:
    """None for plain columns, whose layout tells a table from an edge list."""
    for pattern, name in _TEXT.items():
        if re.match(pattern, head):
            return name
    if _is_metis(head, suffix):
        return "metis"
    return _TEXT_SUFFIXES.get(suffix)


def _is_metis(head: str, suffix: str) -> bool:
    """A line of counts, and then lines of whole numbers that differ in length."""
    if not (counts := _NEIGHBOURS.match(head)):
        return False
    lines = [line for line in head[counts.end() :].split("\n", 200)[:-1] if not {*line} & {*"%#"}]
    if not all(re.fullmatch(r"[\d \t]*", line) for line in lines):
        return False
    lengths = [len(line.split()) for line in lines if line.strip()]
    if suffix in (".graph", ".metis") and not set(lengths) <= {2, 3}:
        return True
    return len(set(lengths)) > 2 or (len(set(lengths)) == 2 and len(lengths) <= int(counts[1]))
