"""dimod's COO files: a line `i j bias` for each term of an energy, with i = j for a linear one."""

import io
import re
from pathlib import Path

import numpy as np

from pmle.data.binary_model import BinaryModel
from pmle.data.cells import as_numbers, is_text
from pmle.data.options import Options
from pmle.data.sheet import Sheet
from pmle.data.streams import Text, naming_file, open_bytes

_VARTYPE = re.compile(r"""^[ \t"']*#.*?vartype *[:=] *(\w*)""", re.MULTILINE | re.IGNORECASE)
_PROBLEMS = {"SPIN": "ising", "BINARY": "qubo"}


def is_coo(file: Path, encoding: str) -> bool:
    """Whether its name or its first lines say so. A pipe is not opened, since it reads once."""
    if ".coo" in map(str.lower, file.suffixes) or not file.is_file():
        return file.is_file()
    with naming_file(file, encoding), open_bytes(file) as stream:
        return bool(_VARTYPE.search(stream.read(4096).decode(encoding, "replace")))


def read_coo(file: Path, options: Options, problem: str | None) -> BinaryModel:
    """`problem` is "ising" or "qubo", or None if the file's header must tell.

    Terms that repeat a pair, in either order, add up.
    """
    with naming_file(file, options.encoding), open_bytes(file) as stream:
        text = Text(io.TextIOWrapper(stream, options.encoding))
        binary = _problem(text.head, problem) == "qubo"
        sheet = Sheet(text, options, comment='[#"](?:(?<=#)|#).*')
        # Titles, and the names of the columns, may stand above the terms.
        top = next((row for row in sheet.rows if not is_text(row.filled[0])), sheet.rows[0])
        width = max(3, *(len(row.cells) for row in sheet.rows if row.line >= top.line))
        cells = sheet.frame(top.line, width, (), needed=3)
        cells = cells.iloc[:, top.cells.index(top.filled[0]) :]
        numbers = as_numbers(cells, sheet.decimal)
        ends, biases = numbers[:, :2], numbers[:, 2:3].ravel()
        valid = ((ends >= 0) & (ends < 2**53) & (ends == ends.round())).all(axis=1)
        valid &= np.isfinite(numbers[:, 2:3]).any(axis=1) & np.isnan(numbers[:, 3:]).all(axis=1)
        if not valid.all():
            raise ValueError(
                f"line {cells.index[valid.argmin()]} should hold two variables, as whole numbers "
                "from 0, and then a finite bias"
            )
    labels, places = np.unique(ends.astype(np.int64), return_inverse=True)
    rows, columns = places.reshape(-1, 2).T
    pairs = rows != columns
    linear = np.bincount(rows[~pairs], biases[~pairs], len(labels))
    return BinaryModel.from_terms(
        labels.tolist(), linear, rows[pairs], columns[pairs], biases[pairs], binary
    )


def _problem(head: str, asked: str | None) -> str:
    if not (found := _VARTYPE.search(head)):
        if asked is None:
            raise ValueError(
                "it has no line '# vartype=SPIN' or '# vartype=BINARY'; use --problem ising or qubo"
            )
        return asked
    if (stated := _PROBLEMS.get(found[1].upper())) is None:
        raise ValueError(f"the vartype must be SPIN or BINARY, not {found[1]!r}")
    if asked not in (None, stated):
        raise ValueError(f"its header says vartype={found[1]}, which is not --problem {asked}")
    return stated
