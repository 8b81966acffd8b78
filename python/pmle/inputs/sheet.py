"""Text in columns: which marks it uses, its first rows, and all its rows through pandas."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmle.inputs.cells import MISSING, is_text
from pmle.inputs.options import Options
from pmle.inputs.streams import Text

SAMPLE = 50  #: rows, and cells of each, from which a layout is told

_COMMENT = r"[#%](?:[#% \t].*)?"  # "#tag" is a name
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2},\d{3}")
_SPACED_NUMBERS = re.compile(r"[\d.-]+( +[\d.-]+)+")
_ATTRIBUTES = re.compile(r"\{(?:.*?'(?:[wW]eight|value)': (?:np\.\w+\()?([^,)}]+).*|'.*|)\}(?=\n)")
_LEADING_ZERO = re.compile(rb"0(?<![\w.:/-]0)\d")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


class Sheet:
    """`rows` are the first that hold anything. `notes` say how the file is being read."""

    def __init__(self, text: Text, options: Options, comments: str = "") -> None:
        """A line that starts with one of the characters `comments` is a comment too."""
        self._text = text
        self._marks = "#%" + comments
        comment = f"[{comments}].*|{_COMMENT}" if comments else _COMMENT
        self._comment = re.compile(rf"\n[ \t]*(?:{comment})(?=\n)")
        self._has_attributes = bool(re.search(r"\{(?:'.*)?\}\n", text.head[:1000]))
        content = re.finditer(r"\n(?=[ \t,;|]*[^\s,;|])(.*)", head := self._rewritten(text.head))
        found = list(itertools.islice(content, SAMPLE))
        if not found:
            raise ValueError("the file is empty; it should hold a table or an edge list")
        self.separator = options.separator or _separator([m[1] for m in found[len(found) // 2 :]])
        rows = (self._split(head.count("\n", 0, m.start(1)), m[1]) for m in found)
        self.rows = [row for row in rows if row.filled] or [Row(1, [found[0][1]])]
        self.decimal = options.decimal or _decimal(self.rows)
        self.notes = [f"separated by {_SEPARATORS.get(self.separator, repr(self.separator))}"]
        if self.decimal == ",":
            self.notes.append("decimal commas")

    def frames(
        self, start: int, width: int, names: Sequence[int] = (), needed: int = 0
    ) -> Iterator[pd.DataFrame]:
        """The rows from line `start` on, a block at a time, indexed by line.

        The columns `names` hold whole numbers, or else text as it is written. A row has at most
        `width` cells, and at least `needed` unless it holds only a note.
        """
        first = 1
        for block in self._text:
            data = self._rewritten(block).encode()
            visible = data.translate(None, b" " if self.separator == "\t" else b" \t")
            lengths = np.diff(np.flatnonzero(np.frombuffer(visible, np.uint8) == ord("\n")))
            lines = first + np.flatnonzero(lengths > 1)
            if start > first:
                data, lines = (
                    b"\n" + data.split(b"\n", start - first + 1)[-1],
                    lines[lines >= start],
                )
            if len(lines):
                yield self._frame(data, max(first, start), lines, width, names, needed)
            first += len(lengths)

    def _frame(
        self, data: bytes, first: int, lines: Any, width: int, names: Sequence[int], needed: int
    ) -> pd.DataFrame:
        """`data` is a line break and then the lines from `first`, of which `lines` are not blank."""

        def check(suspects: Any) -> None:
            texts = data.decode().split("\n")
            for line in suspects:
                _check_width(self._split(line, texts[line - first + 1], strict=True), needed, width)

        try:
            # pandas pads short rows, so a few of them under a wide header could fill the memory.
            frame = self._parse(data, width, names) if len(lines) * width < 9 * len(data) else None
        except pd.errors.ParserError:
            frame = None
        if frame is None or len(frame) != len(lines):
            check(lines)
            raise ValueError(f"the rows from line {first} on do not have {width} cells each")
        frame.index = pd.Index(lines)
        if needed and len(suspects := lines[frame[needed - 1].isna()]):
            check(suspects)
        return frame

    def _parse(self, data: bytes, width: int, names: Sequence[int]) -> pd.DataFrame:
        def parse(as_text: Iterable[int]) -> pd.DataFrame:
            return pd.read_csv(
                io.BytesIO(self.separator.join("0" * width).encode() + data),  # sets the width
                sep=r"\s+" if self.separator == " " else self.separator,
                decimal=self.decimal,
                header=None,
                dtype=dict.fromkeys(as_text, object) or None,
                na_values={j: [""] if j in names else list(MISSING) for j in range(width)},
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
            ).iloc[1:]

        frame = parse(())
        # Names such as 007 or 1.10, or of many digits, do not survive as numbers.
        numeric = [frame[j].dropna().to_numpy() for j in names if frame[j].dtype.kind in "iuf"]
        exact = all(((abs(x) < 2**53) & (x == x.round())).all() for x in numeric)
        return parse(names) if numeric and (not exact or _LEADING_ZERO.search(data)) else frame

    def _rewritten(self, block: str) -> str:
        """With a line break in front, since a pattern that begins with one is found fast."""
        block = "\n" + block
        if any(mark in block for mark in self._marks):
            block = self._comment.sub("\n", block)
        if self._has_attributes:  # networkx's {'weight': 2, 'colour': 'red'}, or {} for weight 1
            block = _ATTRIBUTES.sub(lambda found: found[1] or "1", block)
        return block

    def _split(self, line: int, text: str, strict: bool = False) -> Row:
        if self.separator == " ":
            text = text.replace("\t", " ").strip()
        try:
            reader = csv.reader([text], delimiter=self.separator, skipinitialspace=True)
            cells = list(map(str.strip, next(reader)))
        except csv.Error:
            raise ValueError(f"line {line} has a very long cell; name the --separator") from None
        if strict and text.count('"') % 2:
            raise ValueError(
                f"line {line}: a quote is left open; close or delete it, and keep each cell on "
                "one line"
            )
        return Row(line, cells)


def _check_width(row: Row, least: int, most: int) -> None:
    if len(row.cells) > most:
        raise ValueError(
            f"line {row.line} has {len(row.cells)} cells, but other rows have {most}; give each "
            "row the same columns, and quote any name or number that holds the separator"
        )
    if len(row.cells) < least and len(row.filled) > 1:
        raise ValueError(
            f"line {row.line} has {len(row.cells)} cells, but other rows have {least}; give every "
            "row in full, not a single triangle, and start a note with '# '"
        )


def _separator(lines: list[str]) -> str:
    """Of the marks that split most lines, the one that leaves the most text as numbers."""
    lines = [_QUOTED.sub("x", line[: 40 * SAMPLE]) for line in lines]
    marks = [mark for mark in "\t;,|" if sum(mark in line for line in lines) > 0.6 * len(lines)]
    cells = {mark: [cell.strip() for x in lines for cell in x.split(mark)] for mark in marks}
    words = [word for line in lines for word in line.split() if "," in word]
    if all(map(_DECIMAL_COMMA.fullmatch, words)) and all(len(x.split()) > 1 for x in lines):
        cells.pop(",", None)
    if any(map(_SPACED_NUMBERS.fullmatch, cells.get("\t", ()))):  # tabs and spaces are mixed
        del cells["\t"]
    numbers = {mark: [cell for cell in cells[mark] if not is_text(cell)] for mark in cells}
    return max(cells, key=lambda mark: len(mark.join(numbers[mark])), default=" ")


def _decimal(rows: list[Row]) -> str:
    """A comma, if it stands in a number where it cannot mark thousands, and no point does."""
    numbers = [cell for row in rows for cell in row.cells[:SAMPLE] if not is_text(cell)]
    commas = any("," in cell and not _THOUSANDS.fullmatch(cell) for cell in numbers)
    return "," if commas and not any("." in cell.strip(".") for cell in numbers) else "."
