"""What the results of a task's own estimators share."""

from __future__ import annotations

from numpy.typing import ArrayLike

from pmle._arguments import FloatArray
from pmle._display import Displayed
from pmle.data.convert import aligned_vector
from pmle.data.matrix import Labels
from pmle.fitting.result import cosines


class VectorResult(Displayed):
    x: FloatArray
    labels: Labels | None

    def cosine(self, truth: ArrayLike) -> float:
        """|cosine| between x and `truth`; not a number if either is 0."""
        known = aligned_vector("the truth", truth, len(self.x), self.labels)
        return float(cosines(self.x[None], known)[0])
