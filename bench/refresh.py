"""Copies measured rows into docs/benchmarks.md, and lists the tables' rows that it left.

Usage: python bench/refresh.py OUTPUT..., where each file holds what a benchmark printed.

A row replaces the one that has the same header and the same first cell, but for a last remark in
brackets. To add a row to the page, write its name in a table and run this again.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def rows(lines: list[str]) -> Iterator[tuple[tuple[str, str, int], int]]:
    """Each row's header, name and count of such rows so far; and its place among the lines."""
    header, seen = "", Counter[tuple[str, str]]()
    for place, line in enumerate(lines):
        if not line.startswith("|"):
            header = ""
        elif not header:
            header = line
        elif not re.fullmatch(r"[|:\- ]+", line):
            name = re.sub(r" \([^()]*[a-z][^()]*\)$", "", line.split("|")[1].strip())
            seen[header, name] += 1
            yield (header, name, seen[header, name]), place


def main() -> None:
    measured = {}
    for path in sys.argv[1:]:
        lines = Path(path).read_text("utf-8").splitlines()
        measured |= {key: lines[place] for key, place in rows(lines)}
    page, left = PAGE.read_text("utf-8").splitlines(), {}
    for key, place in list(rows(page)):
        if key in measured:
            page[place] = measured[key]
        else:
            left.setdefault(key[0], []).append(key[1])
    PAGE.write_text("\n".join(page) + "\n", "utf-8")
    for header, names in left.items():
        print(f"Not refreshed under {header}: {'; '.join(names)}")


if __name__ == "__main__":
    main()
