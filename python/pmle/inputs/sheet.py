"""Text in columns: its first rows, and all its rows through pandas."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmle.inputs.cells import MISSING, is_text
from pmle.inputs.marks import SEPARATORS, find_decimal, find_separator
from pmle.inputs.options import Options
from pmle.inputs.streams import Text

SAMPLE = 50  #: rows, and cells of each, from which a layout is told

_COMMENT = r"[#%](?:[#% \t].*)?"  # "#tag" is a name
_ATTRIBUTES = re.compile(r"\{(?:.*?'(?:[wW]eight|value)': (?:np\.\w+\()?([^,)}]+).*|'.*|)\}(?=\n)")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


class Sheet:
    """`rows` are the first that hold anything. `notes` say how the file is being read."""

    def __init__(self, text: Text, options: Options, comment: str = _COMMENT) -> None:
        """`comment` is a pattern for a line, and begins with the set of its first characters."""
        self._text, self._comment = text, re.compile(rf"\n[ \t]*(?:{comment})(?=\n)")
        self._marks = comment[1 : comment.index("]")]
        self._has_attributes = bool(re.search(r"\{(?:'.*)?\}\n", text.head[:1000]))
        content = re.finditer(r"\n(?=[ \t,;|]*[^\s,;|])(.*)", head := self._rewritten(text.head))
        found = list(itertools.islice(content, SAMPLE))
        later = [match[1] for match in found[len(found) // 2 :]]  # titles stand above these
        self.separator = options.separator or find_separator(later)
        rows = (self._split(head.count("\n", 0, match.start(1)), match[1]) for match in found)
        self.rows = [row for row in rows if row.filled]
        if not self.rows:
            raise ValueError("the file is empty; it should hold a table or an edge list")
        self.decimal = options.decimal or find_decimal(row.cells[:SAMPLE] for row in self.rows)
        self.notes = [f"separated by {SEPARATORS.get(self.separator, repr(self.separator))}"]
        if self.decimal == ",":
            self.notes.append("decimal commas")
        if self._has_attributes:
            self.notes.append("of networkx's attributes only the weight kept")

    def frame(self, start: int, width: int, names: Sequence[int], needed: int) -> pd.DataFrame:
        """The rows from line `start` on, indexed by line. Each has `needed` to `width` cells.

        The columns `names` hold integers, or else text as it is written.
        """
        if width > (200 if len(names) == 2 else 1_000_000):  # of an edge, or of a table
            raise ValueError(f"line {start} has {width:,} cells, which is too many")
        frames = []
        for top, whole in self._text.blocks(width):
            first = max(top, start)
            block = "\n" + self._rewritten(whole).split("\n", first - top + 1)[-1]
            data = block.encode()
            visible = data.translate(None, b" " if self.separator == "\t" else b" \t")
            breaks = np.flatnonzero(np.frombuffer(visible, np.uint8) == ord("\n"))
            lines = first + np.flatnonzero(np.diff(breaks) > 1)  # pandas skips the blank ones
            try:
                frame = self._parse(data, width, names).set_axis(lines)
            except ValueError as error:
                self._check_lines(block, first, lines, 0, width)
                raise ValueError(f"line {first} or one below it cannot be read: {error}") from None
            if frame[needed - 1].hasnans:  # pandas pads a short row in silence
                frame = frame.dropna(how="all") if width > 1 else frame
                short = frame.index[frame[needed - 1].isna()]
                self._check_lines(block, first, short, needed, width)
            frames.append(frame)
        return pd.concat([frame for frame in frames if len(frame)] or frames)

    def _parse(self, data: bytes, width: int, names: Sequence[int]) -> pd.DataFrame:
        missing: Any = {j: [""] if j in names else list(MISSING) for j in range(width)}

        def parse(as_text: Sequence[int]) -> pd.DataFrame:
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

        # Edges are read far faster as integers, but 007 and 1.10 do not survive as numbers.
        if len(names) < 2 or _has_leading_zero(data, self.separator):
            return parse(names)
        frame = parse(())
        return frame if all(frame[j].dtype.kind in "iO" for j in names) else parse(names)

    def _check_lines(self, block: str, first: int, lines: Any, least: int, most: int) -> None:
        texts = block.split("\n")
        for line in lines:
            cells = self._split(line, text := texts[line - first + 1]).cells
            if text.count('"') % 2:
                raise ValueError(f"line {line}: a quote is left open; close it on that line")
            is_note = len(cells) == 1 and is_text(cells[0])  # such as the source of a table
            if not least <= len(cells) <= most and not is_note:
                raise ValueError(
                    f"line {line} has {len(cells)} cells, but other rows have {most}. Give every "
                    "row in full, not a single triangle; quote any cell that holds the separator; "
                    "and start a title or a note with '# '"
                )

    def _rewritten(self, block: str) -> str:
        """With a line break in front, since a pattern that begins with one is found fast."""
        block = "\n" + block
        if any(mark in block for mark in self._marks):
            block = self._comment.sub("\n", block)
        if self._has_attributes:  # networkx's {'weight': 2, 'colour': 'red'}, or {} for weight 1
            block = _ATTRIBUTES.sub(lambda found: found[1] or "1", block)
        return block

    def _split(self, line: int, text: str) -> Row:
        if self.separator == " ":
            text = text.replace("\t", " ").strip()
        try:
            reader = csv.reader([text], delimiter=self.separator, skipinitialspace=True)
            return Row(line, list(map(str.strip, next(reader, []))))
        except csv.Error:
            raise ValueError(f"line {line} has a very long cell; name the --separator") from None


def _has_leading_zero(data: bytes, separator: str) -> bool:
    codes = np.frombuffer(data, np.uint8)
    before, zero, after = codes[:-2], codes[1:-1] == ord("0"), codes[2:]
    starts = (before <= ord('"')) | (before == ord(separator))
    return bool((zero & starts & (after >= ord("0")) & (after <= ord("9"))).any())
