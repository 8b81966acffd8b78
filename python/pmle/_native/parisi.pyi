from collections.abc import Callable, Sequence

from pmle._arguments import FloatArray

class TooFine(ValueError): ...

class Term:
    def __init__(self, quadratic: float, quartic: float, fixed: float | None) -> None: ...

class Maximum:
    readings: list[float]
    errors: list[float]
    ceiling: float
    scale: float
    mu: float
    lam: float
    rho: float
    widths: list[float]
    heights: list[float]
    susceptibility: float
    symmetry_broken: bool

class Process:
    def __init__(
        self,
        values: Sequence[float],
        interval: bool,
        inverse_temperature: float,
        mu: float,
        cells: Sequence[tuple[float, float]],
        /,
    ) -> None: ...
    def phi(self, fields: FloatArray, /) -> FloatArray: ...
    def field_law(
        self, atoms: FloatArray, weights: FloatArray, cells: int, /
    ) -> tuple[FloatArray, FloatArray, FloatArray]: ...
    def ending_law(self, fields: FloatArray, edges: FloatArray, /) -> FloatArray: ...

def solve(
    values: Sequence[float],
    interval: bool,
    atoms: FloatArray,
    weights: FloatArray,
    symmetric_signal: bool,
    covariance: Sequence[tuple[int, float]],
    b3: float,
    norm: float | None,
    overlap: Term,
    mean: Term,
    field: float,
    inverse_temperature: float,
    least_norm: float,
    tolerance: float,
    steps: int | None,
    thorough: bool,
    progress: Callable[[float], None] | None,
) -> list[Maximum]: ...
