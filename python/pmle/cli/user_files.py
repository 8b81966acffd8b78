"""The notation FILE.py:NAME, which takes a model or a function from the user's own file."""

import functools
import re
import runpy
import sys
from pathlib import Path
from typing import Any, NamedTuple

_FORM = re.compile(r"(.*\.py)(?::(.*))?", re.DOTALL | re.IGNORECASE)


class Reference(NamedTuple):
    path: str
    call: str  #: NAME or NAME:ARGUMENTS

    def load(self) -> Any:
        name = self.call.partition(":")[0]
        if not name:
            raise ValueError(f"say what to take from {self.path}, as in {self.path}:NAME")
        if name not in (namespace := _run(self.path)):
            raise ValueError(f"{self.path} defines no model or function named {name!r}")
        return namespace[name]


def reference_in(text: str) -> Reference | None:
    match = _FORM.fullmatch(text.removeprefix("transformed:"))
    return Reference(match[1], match[2] or "") if match else None


@functools.cache
def _run(path: str) -> dict[str, Any]:
    sys.path.append(str(Path(path).resolve().parent))  # a script may import its neighbours
    try:
        return runpy.run_path(path)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot run {path}: {type(error).__name__}: {error}") from error
