"""Headings and lists of names, as plain text for a terminal."""

import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

_WIDTH = 100
_JOINER = "\N{NO-BREAK SPACE}"


def two_columns(entries: Sequence[tuple[str, str]]) -> str:
    indent = max(len(heading) for heading, _ in entries) + 2
    wrapper = textwrap.TextWrapper(_WIDTH - indent, break_long_words=False, break_on_hyphens=False)
    lines = (
        heading.ljust(indent) + ("\n" + " " * indent).join(wrapper.wrap(text))
        for heading, text in entries
    )
    return "\n".join(lines).replace(_JOINER, " ")


def counted(rows: Any, name: Callable[[int], Hashable], most: int) -> str:
    names = listed([name(row) for row in rows[:most]], most, len(rows))
    return f"{len(rows)} {'row' if len(rows) == 1 else 'rows'}: {names}"


def listed(labels: Sequence[Hashable], most: int, count: int | None = None) -> str:
    """Names are not split across lines, and cannot send control codes to a terminal."""
    shown = ("".join(c if c.isprintable() else "?" for c in str(label)) for label in labels[:most])
    rest = (count or len(labels)) - most
    return ", ".join(name.replace(" ", _JOINER) for name in shown) + (
        f" and {rest} more" if rest > 0 else ""
    )


def look_alikes(labels: Sequence[Hashable]) -> list[Hashable]:
    """Names that differ only in case, width or a final full stop, as when one was mistyped."""
    if set(map(type, labels)) <= {int}:
        return []
    spellings = defaultdict(list)
    for label in labels:
        spellings[unicodedata.normalize("NFKC", str(label)).casefold().rstrip(". ")].append(label)
    return [label for alike in spellings.values() if len(alike) > 1 for label in alike]
