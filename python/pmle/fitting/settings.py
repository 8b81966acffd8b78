"""Which estimator a fit is."""

from typing import Literal, NamedTuple, TypeAlias

from pmle.beta import Alpha
from pmle.penalties import Site
from pmle.spaces import Space

Groups: TypeAlias = Literal["auto", "attract", "repel", "either"]

NULL_NAMES = {"mean": "even rows", "degree": "uneven degrees", "rows": "row effects"}
SCALED_LOSSES = {
    "squares": "least squares",
    "huber": "Huber's loss",
    "cauchy": "the Cauchy loss",
    "blocks": "the block model",
}


class Settings(NamedTuple):
    """The estimator: as it was asked for, and in a result as it was fitted, with nothing "auto"."""

    space: Space
    null: str | None  #: its name, or "matrix"
    alpha: Alpha
    size: int | None = None
    groups: str = "attract"
    scaled: str | None = None  #: the name of a loss that chose its own scale
    kind: str | None = None  #: what the data were taken for, if the model was chosen from them
    penalty: Site | None = None
