from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray

_Progress: TypeAlias = Callable[[float], None] | None

class NeedsAllPairs(ValueError): ...

class Operator:
    def __init__(self, couplings: Any, threads: int, /) -> None: ...
    def times(self, x: FloatArray, /) -> FloatArray: ...
    def write_dense(self, out: FloatArray, /) -> None: ...
    def routes(self, x: FloatArray, /) -> dict[str, Any]: ...

class Passes:
    def __init__(self, target: Any, progress: _Progress, /) -> None: ...
    def row_sums(self, order: int, /) -> FloatArray: ...
    def row_moments(self) -> FloatArray: ...
    def row_levels(self) -> FloatArray: ...
    def partner_sums(self, x: FloatArray, /) -> FloatArray: ...
    def sample(
        self, most: float, /
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], FloatArray, FloatArray]: ...
    def score_table(
        self, factors: FloatArray, lottery: tuple[int, float, float, float] | None, /
    ) -> NDArray[np.float32]: ...
    def exact_surrogate(
        self, space: Any, x: FloatArray, /
    ) -> tuple[list[FloatArray], float, float, float, float] | None: ...
    def maximize(
        self,
        space: Any,
        options: Any,
        starts: FloatArray,
        tie_breaker: float,
        eigenvector: FloatArray | None,
        costs: FloatArray,
        /,
    ) -> dict[str, Any]: ...
    def fit_blocks(
        self,
        options: Any,
        starts: FloatArray,
        theta: FloatArray,
        unit: float,
        sign: float,
        orderings: FloatArray,
        /,
    ) -> dict[str, Any]: ...
    def farthest(self, count: int, /) -> tuple[list[int], list[int], list[float]]: ...
    def ascend(
        self, space: Any, start: FloatArray, steps: int, step: float | None, /
    ) -> tuple[FloatArray, FloatArray, float, bool]: ...

_Pair: TypeAlias = tuple[FloatArray, FloatArray]

class Rectangular:
    def __init__(
        self,
        storage: Any,
        shape: tuple[int, int],
        symmetric: bool,
        kept: Sequence[NDArray[Any]],
        threads: int,
        /,
    ) -> None: ...
    def summary(self) -> dict[str, Any]: ...
    def load(self, scales: _Pair, fit: _Pair, clip: float, /) -> None: ...
    def times(
        self, scales: _Pair, low_rank: _Pair, columns: bool, block: FloatArray, /
    ) -> FloatArray: ...
    def power_sums(self, columns: bool, power: int, weights: FloatArray, /) -> FloatArray: ...
    def flip_signs(self, seed: int, /) -> None: ...
    def estimate_factors(
        self,
        scales: _Pair,
        low_rank: _Pair,
        factors: _Pair,
        units: _Pair,
        nulls: _Pair,
        start: _Pair,
        most_rounds: int,
        least_gain: float,
        progress: _Progress,
        /,
    ) -> tuple[list[Any], int, bool]: ...

def find_groups(
    observed: FloatArray, factors: FloatArray, count: int, seed: int, threads: int, /
) -> tuple[FloatArray, float, bool]: ...
def posterior_means(prior: Any, observed: FloatArray, factors: FloatArray, /) -> FloatArray: ...
def compress_edges(
    n: int,
    sources: NDArray[np.int32],
    targets: NDArray[np.int32],
    weights: NDArray[Any],
    mirror: bool,
    /,
) -> tuple[FloatArray, NDArray[np.int32], NDArray[np.int64]]: ...
def inspect(
    storage: Any, mirrored: bool, threads: int, progress: _Progress, /
) -> dict[str, Any]: ...
def maximize(
    terms: Any, space: Any, options: Any, starts: FloatArray, threads: int, progress: _Progress, /
) -> tuple[
    FloatArray, float, Literal["optimal", "heuristic", "time_limit"], FloatArray, FloatArray
]: ...
def relaxation_shape(matrix: FloatArray, threads: int, progress: _Progress, /) -> FloatArray: ...

_Groups: TypeAlias = tuple[FloatArray, FloatArray, float, int, bool]
_Spike: TypeAlias = tuple[FloatArray, float]

def cluster_graph(storage: Any, zeros: bool, request: Any, progress: _Progress, /) -> _Groups: ...
def cluster_matrix(
    couplings: Any,
    scales: FloatArray,
    loadings: FloatArray,
    request: Any,
    progress: _Progress,
    /,
) -> _Groups: ...
def signal_posterior(
    couplings: Any,
    atoms: FloatArray,
    weights: FloatArray,
    spike: _Spike,
    start: FloatArray,
    most_rounds: int,
    threads: int,
    progress: _Progress,
    /,
) -> tuple[FloatArray, FloatArray, float, int, bool]: ...
def expected_accuracy(
    couplings: Any,
    spikes: list[_Spike],
    x: FloatArray,
    points: tuple[float, ...],
    borders: FloatArray,
    centred: bool,
    gains: FloatArray,
    threads: int,
    progress: _Progress,
    /,
) -> tuple[float, float, float, float, float, float]: ...
