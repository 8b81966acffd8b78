"""The options that several commands share."""

import argparse
from typing import Any, get_args

from pmle.data.matrix import Absent

_OPTIONS: dict[str, dict[str, Any]] = {
    "--absent": {
        "choices": get_args(Absent),
        "help": "what an entry is that an edge list or a sparse file does not hold (default: zero)",
    },
    "--effort": {"type": float, "default": 1.0, "help": "scales the search's work (default: 1)"},
    "--threads": {"type": int, "help": "(default: the cores that pmle may use)"},
    "--seed": {"type": int, "default": 0, "help": "(default: 0)"},
}


def add_common(group: argparse._ActionsContainer, *names: str) -> None:
    for name in names:
        group.add_argument(name, **_OPTIONS[name])


def fields_of(source: object, *names: str) -> dict[str, Any]:
    """Some of the parsed arguments as keywords, or some of a result's fields as data."""
    return {name: getattr(source, name) for name in names}
