"""Text in columns: its first rows, and all its rows through pandas."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pmle._arguments import FloatArray
from pmle.data.cells import MISSING, as_numbers, is_text
from pmle.data.contents import MAX_COLUMNS
from pmle.data.marks import SEPARATORS, find_decimal, find_separator
from pmle.data.options import Options
from pmle.data.streams import Text

SAMPLE = 50  #: rows, and cells of each, from which a layout is told

_EDGE_COLUMNS = 200
_ONE_COLUMN = {"sep": "\x1f", "skip_blank_lines": False, "quoting": csv.QUOTE_NONE}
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
        """A few columns from line `start` on, indexed by line. A row has `needed` to `width` cells.

        The columns `names` hold integers, or else text as it is written.
        """
        if width > _EDGE_COLUMNS:
            raise ValueError(f"line {start} has {width:,} cells, which is too many for an edge")
        frames, as_text = [], dict.fromkeys(names, str)
        for first, block in self._blocks(start):
            data = block.encode()
            visible = data.translate(None, b" " if self.separator == "\t" else b" \t")
            breaks = np.flatnonzero(np.frombuffer(visible, np.uint8) == ord("\n"))
            lines = first + np.flatnonzero(np.diff(breaks) > 1)  # pandas skips the blank ones
            try:
                # Integers are read far faster than text, but 007 and 1.10 are not numbers here.
                padded = _has_leading_zero(data, self.separator)
                frame = self._parse(data, width, names, dtype=as_text if padded else None)
                if any(frame[j].dtype.kind not in "iO" for j in names):
                    frame = self._parse(data, width, names, dtype=as_text)
                frame = frame.set_axis(lines)
            except ValueError as error:
                for line, text in enumerate(block.split("\n"), first - 1):
                    self._cells(line, text, 0, width)
                raise ValueError(f"line {first} or one below it cannot be read: {error}") from None
            if width > 1 and frame[needed - 1].hasnans:  # pandas pads a short row in silence
                frame, texts = frame.dropna(how="all"), block.split("\n")
                for line in frame.index[frame[needed - 1].isna()]:
                    self._cells(line, texts[line - first + 1], needed, width)
            frames.append(frame)
        return pd.concat([frame for frame in frames if len(frame)] or frames)

    def table(
        self, start: int, first: int, needed: int, columns: Sequence[str], most: float
    ) -> tuple[pd.Series, FloatArray]:
        """From line `start` on: the text in column `first`, by line, and the numbers after it.

        A row has from `needed` cells to one for each of `columns`, and more than `most` rows are
        refused. pandas is slow on thousands of columns, so it gets the numbers as one long column.
        """
        mark, width = re.escape(self.separator), len(columns)
        name_cell = re.compile(rf'{mark}{{{first}}}("[^"]+"|[^"\s{mark}][^"{mark}]*){mark}')
        names, blocks = {}, []
        for top, block in self._blocks(start):
            rows = {}
            for line, text in enumerate(block.split("\n"), top - 1):
                rest = text[found.end() :] if (found := name_cell.match(text)) else '"'
                plain = '"' not in rest and (self.separator != " " or _is_single_spaced(rest))
                if found and plain and rest.count(self.separator) == width - first - 2:
                    names[line] = found[1].strip('"')
                    rows[line] = rest.replace(self.separator, "\n")
                elif any(cells := self._cells(line, text, needed, width)):
                    if any(cells[:first]):
                        raise ValueError(f"line {line} starts further left than the rows above it")
                    names[line], rows[line] = cells[first] or None, "\n".join(cells[first + 1 :])
            if len(names) > most:
                raise ValueError("the table is not square: it has far more rows than columns")
            if rows:
                data = "\n".join(["", *rows.values(), ""]).encode()
                column = self._parse(data, 1, (), **_ONE_COLUMN)
                entries = column.to_numpy().reshape(len(rows), -1)
                frame = pd.DataFrame(entries, list(rows), dtype=entries.dtype, copy=False)
                blocks.append(as_numbers(frame, self.decimal, "", columns[first + 1 :]))
        return pd.Series(names, dtype=object), np.concatenate(blocks)

    def _parse(self, data: bytes, width: int, names: Sequence[int], **options: Any) -> pd.DataFrame:
        usual: dict[str, Any] = {
            "sep": r"\s+" if self.separator == " " else self.separator,
            "decimal": self.decimal,
            "na_values": {j: [""] if j in names else list(MISSING) for j in range(width)},
            "keep_default_na": False,
            "skipinitialspace": True,
            "low_memory": False,
        }
        source = io.BytesIO(self.separator.join("0" * width).encode() + data)  # sets the width
        return pd.read_csv(source, header=None, **usual | options).iloc[1:]

    def _cells(self, line: int, text: str, least: int, most: int) -> list[str]:
        """Padded to `most`, once their number is checked."""
        cells = self._split(line, text).cells
        if text.count('"') % 2:
            raise ValueError(f"line {line}: a quote is left open; close it on that line")
        is_note = len(cells) == 1 and is_text(cells[0])  # such as the source of a table
        if len(cells) > most or (len(cells) < least and any(cells) and not is_note):
            raise ValueError(
                f"line {line} has {len(cells)} cells, but other rows have {most}. Give every row "
                "in full, not a single triangle; quote any cell that holds the separator; and "
                "start a title or a note with '# '"
            )
        return cells + [""] * (most - len(cells))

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

    def _split(self, line: int, text: str) -> Row:
        if self.separator == " ":
            text = text.replace("\t", " ").strip()
        if text.count(self.separator) > MAX_COLUMNS:  # before seconds go on its cells
            raise ValueError(f"line {line} has too many cells; the limit is {MAX_COLUMNS:,}")
        try:
            reader = csv.reader([text], delimiter=self.separator, skipinitialspace=True)
            return Row(line, list(map(str.strip, next(reader, []))))
        except csv.Error:
            raise ValueError(f"line {line} has a very long cell; name the --separator") from None


def _is_single_spaced(text: str) -> bool:
    return "  " not in text and "\t" not in text and text == text.strip()


def _has_leading_zero(data: bytes, separator: str) -> bool:
    codes = np.frombuffer(data, np.uint8)
    before, zero, after = codes[:-2], codes[1:-1] == ord("0"), codes[2:]
    starts = (before <= ord('"')) | (before == ord(separator))
    return bool((zero & starts & (after >= ord("0")) & (after <= ord("9"))).any())
