"""The numbers and the names that cells hold."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pmle._arguments import FloatArray

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null", "None", "-", ".")

_WORDS = {mark.lower(): "nan" for mark in MISSING} | {"true": "1", "false": "0"}
_MINUS_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}", "---")
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])d(?=[-+]\d)")
#: As programs write a whole number that they hold as a float: 2.0, 2,0, 1e+05 or 2.50E+01.
_WHOLE_FLOAT = re.compile(
    r"\0(-?(?:0|[1-9]\d{0,14})(?:\.0+|,00?)|-?\d(?:[.,]\d+)?[eE]\+(?:0\d|1[0-4]))(?=\0)"
)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")


def as_number(cell: object, decimal: str | None = None) -> float | None:
    """NaN for a missing value, and None for text. Without `decimal`, either mark will do."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int | float) else None
    text = cell.strip().lower().translate(_MINUS_SIGNS)
    text = _FORTRAN_EXPONENT.sub("e", _WORDS.get(text, text))
    if "_" in text or {".": ",", ",": "."}.get(decimal or "", "_") in text:  # float reads 1_2 as 12
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def is_text(cell: str) -> bool:
    return as_number(cell) is None


def is_fraction(cell: str) -> bool:
    return (as_number(cell) or 0) % 1 > 0


def as_numbers(
    cells: pd.DataFrame, decimal: str, advice: str = "", columns: Sequence[str] = ()
) -> FloatArray:
    """The frame's index holds the line of each row. `columns` are what an error calls those."""
    if all(dtype.kind in "biuf" for dtype in set(cells.dtypes)):
        return cells.to_numpy(np.float64, na_value=np.nan)
    codes, spellings = pd.factorize(cells.to_numpy(object, na_value="").ravel())
    numbers = [as_number(cell, decimal) for cell in spellings]
    if None in numbers:
        cell = str(spellings[code := numbers.index(None)])
        row, column = divmod(int(np.argmax(codes == code)), cells.shape[1])
        place = (f"{columns[column]}, " if columns else "") + f"line {cells.index[row]}"
        if not is_text(cell):
            raise ValueError(
                f"{place}: the mark in {cell!r} could be for decimals or thousands. Save the "
                "numbers with no thousands separator, and use --decimal , for decimal commas"
            )
        if columns and all(numbers[each] is None for each in codes[column :: cells.shape[1]]):
            advice = f". Delete this column of text, or put it first if it names the rows{advice}"
        raise ValueError(
            f"{place}: {cell[:40]!r} is not a number; write plain numbers, and leave a "
            f"missing one empty{advice}"
        )
    return np.array(numbers, np.float64)[codes].reshape(cells.shape)


def as_labels(names: Iterable[object]) -> list[Any]:
    """Integers if all are written as such, and otherwise text. 2.0 is 2, but 002 is not."""
    joined = unicodedata.normalize("NFC", "\0".join(["", *map(str.strip, map(str, names)), ""]))
    joined = _WHOLE_FLOAT.sub(lambda found: f"\0{as_number(found[1]):.15g}", joined)
    labels = joined.replace("\N{NO-BREAK SPACE}", " ").split("\0")[1:-1]
    return list(map(int, labels)) if all(map(_INTEGER.fullmatch, labels)) else labels
