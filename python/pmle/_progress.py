"""A progress bar on standard error that appears only once work turns out to be long."""

import os
import sys
import threading
import time
from types import TracebackType
from typing import Any, Self

_QUIET_SECONDS = 2.0


class Progress:
    """Use as a context manager, and call it with the share of the work that is done.

    Only the main thread's outermost bar shows. PMLE_PROGRESS=0 turns all of them off.
    """

    _taken = False

    def __init__(self, description: str) -> None:
        self._description = description
        self._bar: Any = None

    def __enter__(self) -> Self:
        self._start = time.monotonic()
        self._shows = (
            not Progress._taken
            and threading.current_thread() is threading.main_thread()
            and os.environ.get("PMLE_PROGRESS") != "0"
            and sys.stderr is not None  # as under pythonw, or with the descriptor closed
            and not getattr(sys.stderr, "closed", False)
        )
        if self._shows:
            Progress._taken = True
        return self

    def __call__(self, share: float) -> None:
        if not self._shows or time.monotonic() - self._start < _QUIET_SECONDS:
            return
        if self._bar is None:
            from tqdm import tqdm

            terminal = hasattr(sys.stderr, "isatty") and sys.stderr.isatty()
            self._bar = tqdm(
                desc=self._description,
                total=1.0,
                initial=min(share, 1.0),
                leave=False,
                miniters=0,
                mininterval=0.2 if terminal else 5.0,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            )
        self._bar.update(min(share, 1.0) - self._bar.n)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._shows:
            Progress._taken = False
        if self._bar is not None:
            self._bar.close()
