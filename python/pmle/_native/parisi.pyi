from collections.abc import Callable, Sequence

from pmle._arguments import FloatArray

class TooFine(ValueError): ...

LEAST_NOISE: float

class Bracket:
    lower: float
    upper: float

class Maximum:
    quantities: list[float]
    errors: list[float]
    cosine: float
    cosine_error: float
    scale: float
    bounds: Bracket
    algorithmic: Bracket
    mu: float
    lam: float
    rho: float
    nu: float
    tau: float
    breaks: list[float]
    heights: list[float]
    atom: float
    symmetry_broken: bool

class Collapse:
    name: str

class Solution:
    maxima: list[Maximum]
    collapse: Collapse
    mean: float
    tied: list[int]
    error: float
    cosine_error: float
    upper_bound: float
    converged: bool

class Space:
    def __init__(
        self, values: Sequence[float], interval: bool, costs: Sequence[float], /
    ) -> None: ...

class RowClass:
    def __init__(
        self,
        share: float,
        factors: Sequence[float],
        space: Space,
        field: float,
        atoms: FloatArray,
        weights: FloatArray,
        symmetric_signal: bool,
        finer_signal: Callable[[int], tuple[list[float], list[float]]] | None,
        /,
    ) -> None: ...

class Process:
    def __init__(
        self,
        space: Space,
        inverse_temperature: float,
        mu: float,
        cells: Sequence[tuple[float, float]],
        /,
    ) -> None: ...
    def phi(self, fields: FloatArray, /) -> FloatArray: ...
    def field_law(
        self, atoms: FloatArray, weights: FloatArray, cells: int, /
    ) -> tuple[FloatArray, FloatArray, FloatArray]: ...
    def witness_bounds(
        self, atoms: FloatArray, weights: FloatArray, covariance: Sequence[tuple[int, float]], /
    ) -> tuple[float, float, float]: ...
    def ending_law(self, fields: FloatArray, edges: FloatArray, /) -> FloatArray: ...

def solve(
    rows: Sequence[RowClass],
    beta: Sequence[float],
    order: int,
    covariance: Sequence[tuple[int, float]],
    ridge: float | None,
    fitted_offset: bool,
    inverse_temperature: float,
    field: float,
    norm: float | None,
    overlap: float | None,
    mean: float | None,
    plain_norm: float | None,
    tolerance: float,
    steps: int | None,
    thorough: bool,
    certificate_width: float | None,
    progress: Callable[[float], None] | None,
) -> Solution: ...
