"""Text in columns: its first rows, and all its rows through pandas."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle.inputs.cells import MISSING, as_numbers
from pmle.inputs.marks import find_decimal, find_separator
from pmle.inputs.options import Options
from pmle.inputs.streams import Text

SAMPLE = 50  #: rows, and cells of each, from which a layout is told

_MOST_COLUMNS = 200
_COMMENT = r"[#%](?:[#% \t].*)?"  # "#tag" is a name
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_ATTRIBUTES = re.compile(r"\{(?:.*?'(?:[wW]eight|value)': (?:np\.\w+\()?([^,)}]+).*|'.*|)\}(?=\n)")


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
        later = [match[1] for match in found[len(found) // 2 :]]  # titles stand above these
        self.separator = options.separator or find_separator(later)
        rows = (self._split(head.count("\n", 0, m.start(1)), m[1]) for m in found)
        self.rows = [row for row in rows if row.filled] or [Row(1, [found[0][1]])]
        cells = (cell for row in self.rows for cell in row.cells[:SAMPLE])
        self.decimal = options.decimal or find_decimal(cells)
        self.notes = [f"separated by {_SEPARATORS.get(self.separator, repr(self.separator))}"]
        if self.decimal == ",":
            self.notes.append("decimal commas")
        if self._has_attributes:
            self.notes.append("of networkx's attributes only the weight kept")

    def frame(self, start: int, width: int, names: Sequence[int], needed: int) -> pd.DataFrame:
        """A few columns from line `start` on, indexed by line.

        The columns `names` hold whole numbers, or else text as it is written. A row has at most
        `width` cells, and at least `needed`.
        """
        if width > _MOST_COLUMNS:
            raise ValueError(f"line {start} has {width:,} cells, which is too many for an edge")
        frames = []
        for first, block in self._blocks(start):
            data = block.encode()
            visible = data.translate(None, b" " if self.separator == "\t" else b" \t")
            breaks = np.flatnonzero(np.frombuffer(visible, np.uint8) == ord("\n"))
            lines = first + np.flatnonzero(np.diff(breaks) > 1)  # pandas skips the blank ones
            try:
                frame = self._parse(data, width, names).set_axis(lines)
            except ValueError:
                for line, text in enumerate(block.split("\n"), first - 1):
                    _check_width(self._split(line, text, strict=True), 0, width)
                raise ValueError(f"line {first} or one below it has a stray quote") from None
            if frame[needed - 1].hasnans:  # pandas pads a short row in silence
                frame = frame.dropna(how="all") if width > 1 else frame
                short = frame.index[_widths(data, self.separator)[frame.index - first] < needed]
                for line in short[:1]:
                    row = self._split(line, block.split("\n")[line - first + 1])
                    _check_width(row, needed, width)
            if len(frame):
                frames.append(frame)
        return pd.concat(frames)

    def entries(
        self, start: int, first: int, needed: int, width: int
    ) -> Iterator[tuple[pd.Series, FloatArray]]:
        """Of a table from line `start` on: the text in column `first`, and the numbers after it.

        pandas is slow on thousands of columns, so it gets the numbers as one long column.
        """
        mark = re.escape(self.separator)
        plain = re.compile(rf'{mark}{{{first}}}(?:"([^"]*)"|([^"{mark}]*)){mark}')
        notes = 0  # such as the table's source, which need not fill the row
        for top, block in self._blocks(start):
            names, numbers = {}, []
            for line, text in enumerate(block.split("\n"), top - 1):
                if not text:
                    continue
                if self.separator == " " and ("  " in text or "\t" in text) and '"' not in text:
                    text = " ".join(text.split())
                text = text.strip(" ")
                found = plain.match(text)
                rest = text[found.end() :] if found else '"'
                if found and '"' not in rest and rest.count(self.separator) == width - first - 2:
                    name, rest = "".join(found.groups("")), rest.replace(self.separator, "\n")
                elif (row := self._split(line, text, strict=True)).filled:
                    notes += (is_note := len(row.filled) == 1 and notes < SAMPLE)
                    _check_width(row, 0 if is_note else needed, width, first)
                    name, *cells = (row.cells + [""] * width)[first:width]
                    rest = "\n".join(cells)
                else:
                    continue
                names[line] = name.strip() or None
                numbers.append(rest)
            if names:
                yield pd.Series(names, dtype=object), self._numbers(numbers, list(names))

    def _numbers(self, rows: list[str], lines: list[int]) -> FloatArray:
        """Each of the rows has a cell on each of its lines."""
        text = "\n".join(["0", *rows, ""])  # the first line sets the width
        try:
            column = pd.read_csv(
                io.BytesIO(text.encode()),
                sep="\x1f",
                decimal=self.decimal,
                header=None,
                dtype=np.float64,
                na_values=list(MISSING),
                keep_default_na=False,
                skip_blank_lines=False,
                quoting=csv.QUOTE_NONE,
                low_memory=False,
            )
            return column.to_numpy()[1:].reshape(len(rows), -1)
        except ValueError:
            cells = np.array(text.split("\n")[1:-1], object).reshape(len(rows), -1)
            return as_numbers(pd.DataFrame(cells, lines, dtype=object), self.decimal)

    def _parse(self, data: bytes, width: int, names: Sequence[int]) -> pd.DataFrame:
        missing: Any = {j: [""] if j in names else list(MISSING) for j in range(width)}

        def parse(as_text: Iterable[int]) -> pd.DataFrame:
            return pd.read_csv(
                io.BytesIO(self.separator.join("0" * width).encode() + data),  # sets the width
                sep=r"\s+" if self.separator == " " else self.separator,
                decimal=self.decimal,
                header=None,
                dtype=dict.fromkeys(as_text, str),
                na_values=missing,
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
            ).iloc[1:]

        frame = parse(())
        # Names such as 007 or 1.10, or of many digits, do not survive as numbers.
        numeric = [frame[j].dropna().to_numpy() for j in names if frame[j].dtype.kind in "iuf"]
        exact = all(((abs(x) < 2**53) & (x == x.round())).all() for x in numeric)
        if any(x.dtype.kind == "f" for x in numeric) and re.search(rb"[eE](?<=[\d.].)\d", data):
            exact = False  # 2E1 is a name, though R's 1e+05 is a number
        if numeric and (not exact or _has_leading_zero(data, self.separator)):
            return parse(names)
        return frame

    def _blocks(self, start: int) -> Iterator[tuple[int, str]]:
        """The text from line `start` on, and the number of each block's first line."""
        for first, block in self._text:
            below = self._rewritten(block).split("\n", max(start - first, 0) + 1)[-1]
            yield max(first, start), "\n" + below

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
            cells = list(map(str.strip, next(reader, [])))
        except csv.Error:
            raise ValueError(f"line {line} has a very long cell; name the --separator") from None
        if strict and text.count('"') % 2:
            raise ValueError(
                f"line {line}: a quote is left open; close or delete it, and keep each cell on "
                "one line"
            )
        return Row(line, cells)


def _widths(data: bytes, separator: str) -> NDArray[np.intp]:
    """The number of cells on each line that follows a line break."""
    codes = np.frombuffer(re.sub(rb'"[^"\n]*"', b"x", data), np.uint8)
    blank, breaks = codes <= ord(" "), codes == ord("\n")
    starts = (
        blank[:-1] & ~blank[1:] if separator == " " else (breaks | (codes == ord(separator)))[:-1]
    )
    return np.add.reduceat(starts, np.flatnonzero(breaks[:-1]), dtype=np.intp)


def _has_leading_zero(data: bytes, separator: str) -> bool:
    codes = np.frombuffer(data, np.uint8)
    before, zero, after = codes[:-2], codes[1:-1] == ord("0"), codes[2:]
    starts = (before <= ord('"')) | (before == ord(separator))
    return bool((zero & starts & (after >= ord("0")) & (after <= ord("9"))).any())


def _check_width(row: Row, least: int, most: int, margin: int = 0) -> None:
    if any(row.cells[:margin]):
        raise ValueError(f"line {row.line} starts further left than the rows above it; align it")
    if len(row.cells) > most:
        raise ValueError(
            f"line {row.line} has {len(row.cells)} cells, but other rows have {most}; give each "
            "row the same columns, and quote any name or number that holds the separator"
        )
    if len(row.cells) < least:
        raise ValueError(
            f"line {row.line} has {len(row.cells)} cells, but other rows have {least}; give every "
            "row in full, not a single triangle, and start a note with '# '"
        )
