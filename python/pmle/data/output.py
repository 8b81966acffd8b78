"""CSV files that are safe to open in a spreadsheet."""

import csv
import math
import numbers
import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from pmle._files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write all of the file or none of it. Text stays text, and NaN leaves its cell empty."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        # Quoted text is not split at a semicolon by a spreadsheet that expects those.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(header)
        writer.writerows([_cell(item) for item in row] for row in rows)


def write_columns(
    path: str | os.PathLike[str], labels: Iterable[object], columns: Mapping[str, NDArray[Any]]
) -> None:
    """A row for each label."""
    rows = zip(labels, *(column.tolist() for column in columns.values()), strict=True)
    write_csv(path, ["label", *columns], rows)


def _cell(item: object) -> object:
    if isinstance(item, float):
        return "" if math.isnan(item) else item
    if isinstance(item, (int, numbers.Integral)):  # int alone is far quicker to check
        return item
    text = str(item)
    # Some spreadsheets take the full-width forms of these signs for formulas too.
    plain = unicodedata.normalize("NFKC", text).lstrip()
    formula = plain.startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if formula else text
