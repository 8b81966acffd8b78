"""Which column of a headed edge list holds the weights."""

import re
from collections.abc import Callable

from pmle.inputs.cells import ROW_NUMBERS, Row, heading_word

_WEIGHT_NAMES = ("value", "sign", "count")  # in want of "weight"
_IDENTIFIERS = ("id", "edgeid", "key")
_PERHAPS_IDENTIFIERS = ("index", "label")
_TIMES = ("year", "date", "timestamp")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d+")
#: Forms that will be refused, such as 50%, 4 km and +, count too: they must not be ignored.
_AMOUNT = re.compile(
    r"([A-Z]{3} )?[-+\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}(<>=~$€£¥ ]*[.,]?\d.*"
    r"|(?i:\++|[-+]?inf|true|false|yes|no|pos|neg|positive|negative)"
)


def weight_column(
    header: Row, ends: tuple[int, int], width: int, cells: Callable[[int], list[str]]
) -> int | None:
    """The column named for the weights, or else the only other one that could hold them."""
    names = [name.strip() for name in header.cells] + [""] * (width - len(header.cells))
    words = {i: heading_word(name) for i, name in enumerate(names) if i not in ends}

    def could_be_weights(i: int) -> bool:
        numbers_rows = i < min(ends) and (not words[i] or ROW_NUMBERS.fullmatch(names[i]))
        if numbers_rows or words[i] in _IDENTIFIERS:
            return False
        column = cells(i)
        values = set(map(str.strip, column))
        all_differ = len(values) == len(column)
        if words[i] in _PERHAPS_IDENTIFIERS and all_differ and all(map(str.isdecimal, values)):
            return False
        return any(_AMOUNT.fullmatch(value) and not _DATE.match(value) for value in values)

    found = (
        [i for i, word in words.items() if word == "weight"]
        or [i for i, word in words.items() if word in _WEIGHT_NAMES]
        or list(filter(could_be_weights, words))
    )
    if len(found) > 1 or any(words[i] in _TIMES + _PERHAPS_IDENTIFIERS for i in found):
        raise ValueError(
            f"line {header.line}: cannot tell whether {' or '.join(repr(names[i]) for i in found)} "
            "holds the weights; name one column 'weight', or keep only the two columns of names"
        )
    return found[0] if found else None
