"""The libraries that only some formats need."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def library(name: str, extra: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise ImportError(
            f"this format needs {name.split('.')[0]}; install pmle with the extra [{extra}]"
        ) from None


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Libraries meet a damaged file with errors of every class."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"it is damaged, or is not {kind}: {error}") from None
