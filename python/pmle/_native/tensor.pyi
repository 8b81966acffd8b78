from collections.abc import Callable, Sequence

from pmle._arguments import FloatArray

class TooLong(Exception):
    """A job was forecast to outlast `patience`. The text is the forecast, in seconds."""

def maximize(
    y: FloatArray,
    k: int,
    runs: int | None,
    seed: int,
    threads: int,
    time_limit: float | None,
    patience: float,
    progress: Callable[[float], None] | None,
    /,
) -> tuple[list[int], float, float, bool]:
    """The support, its value, a bound, and whether it is proven. `runs=None` is exact."""

def posterior(
    y: FloatArray,
    k: int,
    amplitude: float,
    threads: int,
    progress: Callable[[float], None] | None,
    /,
) -> tuple[FloatArray, float, float]:
    """The chances of the small subsets, the likeliest support's, and the log of the total mass."""

def expand(inclusion: FloatArray, k: int, mean: FloatArray, /) -> None:
    """Write the posterior mean into `mean`, which holds zeros."""

def trials(
    enumerate: bool,
    p: int,
    k: int,
    d: int,
    powers: Sequence[float],
    seed: int,
    first: int,
    count: int,
    threads: int,
    patience: float,
    progress: Callable[[float], None] | None,
    /,
) -> FloatArray:
    """Flat (count, powers, losses): five losses by enumeration, or else the MLE's error alone."""
