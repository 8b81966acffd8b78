from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Progress: TypeAlias = Callable[[float], None] | None

class Level:
    def __init__(self, height: float, variance: float, /) -> None: ...

class Terminal:
    def __init__(
        self, values: Sequence[float], interval: bool, mu: float, inverse_temperature: float, /
    ) -> None: ...

class Problem:
    def __init__(
        self, levels: Sequence[Level], terminal: Terminal, fields: _Floats, weights: _Floats, /
    ) -> None: ...

class Sampling:
    def __init__(self, samples: int, states: int, seed: int, threads: int, /) -> None: ...

def integrate(problem: Problem, progress: _Progress, /) -> tuple[float, float]: ...
def sample_average(
    problem: Problem, sampling: Sampling, progress: _Progress, /
) -> tuple[_Floats, _Floats]: ...
def sample_overlaps(
    levels: Sequence[Level], inverse_temperature: float, sampling: Sampling, progress: _Progress, /
) -> tuple[_Floats, _Floats]: ...
def sample_leaves(
    levels: Sequence[Level], inverse_temperature: float, states: int, sites: int, seed: int, /
) -> tuple[_Floats, NDArray[np.int64], _Floats]: ...
