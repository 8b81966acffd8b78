"""Tables as text."""

from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest


def _padded(
    rows: Iterable[Sequence[str]], justify: Callable[[str, int], str] = str.ljust
) -> list[list[str]]:
    """The cells, each as wide as its column. A row may stop short."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return [list(map(justify, row, widths)) for row in rows]


def plain_table(
    rows: Iterable[Sequence[str]], gap: int = 2, justify: Callable[[str, int], str] = str.ljust
) -> str:
    return "\n".join((" " * gap).join(row).rstrip() for row in _padded(rows, justify))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it also reads well in a terminal."""
    lines = _padded([header, *rows])
    lines.insert(1, ["-" * len(cell) for cell in lines[0]])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
