from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray

_Progress: TypeAlias = Callable[[float], None] | None

KINDS_FROM_POINTS: tuple[str, ...]

class NeedsAllPairs(ValueError): ...
class NoInformation(ValueError): ...

class Operator:
    def __init__(self, couplings: Any, threads: int, /) -> None: ...
    def times(self, x: FloatArray, /) -> FloatArray: ...
    def write_dense(self, out: FloatArray, /) -> None: ...
    def routes(self, x: FloatArray, /) -> dict[str, Any]: ...

def sample_entries(target: Any, /) -> FloatArray: ...
def fit_null(target: Any, /) -> Any: ...
def fit_matrix(
    target: Any,
    settings: Any,
    options: Any,
    starts: FloatArray,
    costs: FloatArray,
    entries: tuple[float, float, bool, bool, bool],
    progress: _Progress,
    /,
) -> dict[str, Any]: ...
def ascend(
    target: Any,
    settings: Any,
    start: FloatArray,
    steps: int,
    step: float | None,
    progress: _Progress,
    /,
) -> tuple[FloatArray, FloatArray, float, bool]: ...
def exact_surrogate(
    target: Any, space: Any, x: FloatArray, progress: _Progress, /
) -> tuple[list[FloatArray], float, float, float, float]: ...
def noise_p_value(target: Any, test: tuple[Any, ...], progress: _Progress, /) -> float: ...
def check_fit(
    target: Any,
    test: tuple[Any, ...],
    settings: Any,
    x: FloatArray,
    borders: FloatArray,
    deviations: float,
    progress: _Progress,
    /,
) -> tuple[float, list[tuple[str, float, float]], dict[str, Any]]: ...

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
    def singular_vectors(
        self, scales: _Pair, low_rank: _Pair, start: FloatArray, count: int, tolerance: float, /
    ) -> tuple[FloatArray, _Pair]: ...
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
def row_posteriors(prior: Any, observed: FloatArray, factors: FloatArray, /) -> _Pair: ...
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

def cluster_graph(storage: Any, zeros: bool, request: Any, progress: _Progress, /) -> _Groups: ...
def even_scores(
    target: Any, by_degree: bool, progress: _Progress, /
) -> tuple[Any, FloatArray, FloatArray]: ...
def cluster_matrix(
    scores: Any, scales: FloatArray, loadings: FloatArray, request: Any, progress: _Progress, /
) -> _Groups: ...
def signal_posterior(
    target: Any,
    factor: float,
    most: float,
    atoms: FloatArray,
    weights: FloatArray,
    start: FloatArray,
    most_rounds: int,
    seed: int,
    progress: _Progress,
    /,
) -> tuple[FloatArray, FloatArray, float, int, bool]: ...
