"""What `fit` returns."""

from dataclasses import dataclass

from pmle._arguments import FloatArray


@dataclass(frozen=True, eq=False)
class Fit:
    """Also: cosine(truth), errors(truth), to_series(), to_frame(), check(), summary()."""

    x: FloatArray
    value: float  #: (objective at x - objective at 0) / N
    status: str  #: the search's; "optimal" only when proven
    margins: FloatArray
    agreement: float
    labels: tuple[object, ...] | None
