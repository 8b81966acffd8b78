"""A prediction with its baselines beside it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from pmle._display import Displayed
from pmle.decisions.families import as_task
from pmle.tasks import Task
from pmle.theory.baselines import (
    Accuracy,
    bayes_and_state_evolution,
    constant_vector,
    top_eigenvector,
)

if TYPE_CHECKING:
    from pmle.theory import Certificate, Prediction, Profile

#: A cosine must pass the constant vector's by this much, which is above the solver's round-off.
MARGIN = 1e-6

#: The names in `Assessment.to_dict`, which are also a sweep's columns, and their sources.
COLUMNS = {
    "cosine": "prediction.cosine",
    "informative": "informative",
    "bayes_cosine": "bayes.cosine",
    "message_passing_cosine": "message_passing.cosine",
    "eigenvector_cosine": "eigenvector.cosine",
    "constant_cosine": "constant.cosine",
    "bayes_mmse": "bayes.mmse",
    "value": "prediction.value",
    "leading": "prediction.leading",
    "norm": "prediction.norm",
    "overlap": "prediction.overlap",
    "mean": "prediction.mean",
    "error": "prediction.error",
    "cosine_error": "prediction.cosine_error",
    "converged": "prediction.converged",
    "symmetry_broken": "prediction.symmetry_broken",
    "regime": "prediction.regime",
    "b1": "task.beta.b1",
    "b2": "task.beta.b2",
    "b3": "task.beta.b3",
    "b4": "task.beta.b4",
    "fisher_information": "fisher_information",
}


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Displayed):
    """How a task's estimator will do, and how others would on the same data.

    Beside the fields below, `reachable`, `algorithmic_value` and `trapped` say whether an algorithm
    can find the estimate. They take tens of solves, so they are worked out when first read.

    Attributes:
        task: What was assessed.
        prediction: The limit of the task's own estimator.
        fisher_information: Of one entry under the model; snr^2 for standard Gaussian noise.
        bayes: The best of all estimators.
        message_passing: The best known in polynomial time.
        eigenvector: Of the loss's centred score matrix; not a number for a tensor.
        constant: Ignoring the data.
    """

    task: Task
    prediction: Prediction
    fisher_information: float
    bayes: Accuracy
    message_passing: Accuracy
    eigenvector: Accuracy
    constant: Accuracy

    @property
    def informative(self) -> bool:
        """Whether the estimator beats a constant vector."""
        return is_informative(self.prediction)

    @cached_property
    def certificate(self) -> Certificate | None:
        """Proved bounds on the value; None where b4 > 0 leaves no finite one."""
        return None if math.isnan(self.prediction.value) else self.prediction.certificate()

    @cached_property
    def profile(self) -> Profile | None:
        """psi from M = 0 to the maximum; None where b4 collapses the estimate to a constant."""
        from pmle.theory.profiles import profile_of

        collapsed = math.isnan(self.prediction.value) or math.isnan(self.prediction.multipliers.mu)
        return None if collapsed else profile_of(self.prediction)

    @property
    def reachable(self) -> bool | None:
        """Whether message passing can reach the maximum, once it has found the right M; None if
        the bounds cannot tell."""
        return True if self.certificate is None else self.certificate.reachable

    @property
    def algorithmic_value(self) -> float:
        """The value that it reaches."""
        if self.certificate is None or self.reachable:
            return self.prediction.value
        return self.certificate.algorithmic_value

    @property
    def trapped(self) -> bool:
        """Whether a barrier in psi keeps a search that starts at M = 0 from the maximum."""
        return self.informative and self.profile is not None and self.profile.trapped

    @property
    def baselines(self) -> dict[str, Accuracy]:
        """The four baselines, under the names that a reader would give them."""
        return {
            "Bayes optimum": self.bayes,
            "message passing": self.message_passing,
            "top eigenvector": self.eigenvector,
            "constant vector": self.constant,
        }

    def to_dict(self) -> dict[str, Any]:
        """The numbers, under the names that a sweep gives its columns."""
        return {name: attrgetter(source)(self) for name, source in COLUMNS.items()}

    def __repr__(self) -> str:
        others = ", ".join(f"{name} {one.cosine:.6f}" for name, one in self.baselines.items())
        warning = "" if self.prediction.converged else " (not converged)"
        return f"<Assessment: cosine {self.prediction.cosine:.6f}{warning}; {others}>"


def assess(task: Task, **options: Any) -> Assessment:
    """Predict a task, with its baselines. `options` are those of `solve`."""
    prediction = as_task(task).predict(**options)
    information = task.model.fisher_information
    return Assessment(
        task,
        prediction,
        information,
        *bayes_and_state_evolution(information, task.signal, rows=task.rows, order=task.order),
        top_eigenvector(task.beta, task.signal, rows=task.rows)
        if task.order == 2
        else Accuracy(math.nan, math.nan, math.nan),
        constant_vector(task.signal, task.rows, task.order),
    )


def cosine_or_zero(prediction: Prediction) -> float:
    """The cosine, counted as 0 where it is undefined because the estimate is 0."""
    return 0.0 if math.isnan(prediction.cosine) else prediction.cosine


def is_informative(prediction: Prediction) -> bool:
    return bool(prediction.cosine > prediction._problem.blind_cosine + MARGIN)
