from collections.abc import Callable
from typing import Any, Literal

from pmle._arguments import FloatArray

def maximize(
    problem: Any,
    starts: FloatArray,
    effort: float,
    restarts: int | None,
    seed: int,
    threads: int,
    exact: bool,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
) -> tuple[
    FloatArray, float, Literal["optimal", "heuristic", "time_limit"], FloatArray, FloatArray
]: ...
def relaxation_shape(
    matrix: FloatArray, threads: int, progress: Callable[[float], None] | None, /
) -> FloatArray: ...
def dominating_diagonal(
    matrix: FloatArray, shape: FloatArray, threads: int, progress: Callable[[float], None] | None, /
) -> FloatArray: ...
