"""The work for one row of a sweep. It depends only on its job, so any executor may run it."""

import hashlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pmle.decisions.assessment import COLUMNS, assess
from pmle.decisions.families import failure_text
from pmle.models.probes import is_users, probed_name
from pmle.tasks import Task

Result: TypeAlias = dict[str, Any]

PREDICTED = tuple(COLUMNS)
SIMULATED = (
    "simulated_cosine",
    "simulated_cosine_error",
    "simulated_value",
    "simulated_value_error",
)

_PROBED = "probed "


@dataclass(frozen=True)
class Job:
    task: Task
    solving: dict[str, Any]  #: the arguments of `predict`
    simulating: dict[str, Any] | None  #: those of `simulate`

    def __call__(self, threads: int = 1) -> Result:
        """If only one of the prediction and the simulation fails, the other is kept."""
        result: Result = {}
        failures = []
        try:
            result |= assess(self.task, **self.solving).to_dict()
        except Exception as error:
            failures.append(failure_text(error))
        if self.simulating is not None:
            try:
                trials = self.task.simulate(**self.simulating, threads=threads)
                result |= zip(SIMULATED, trials.average_cosine + trials.average_value, strict=True)
            except Exception as error:
                failures.append(failure_text(error))
        result["failure"] = "; ".join(dict.fromkeys(failures))
        return {name: np.asarray(value).item() for name, value in result.items()}


def task_digest(task: Task) -> str:
    """The same in every process for one task, however the family that built it was written."""
    models = task.model, task.loss
    names = [probed_name(model) if is_users(model) else model for model in models]
    return _PROBED * any(map(is_users, models)) + _digest(task, *names)


def is_same_task(saved: str, task: Task) -> bool:
    """An older file knows a user's function by its name alone, in the digest's first word."""
    if saved.startswith(_PROBED):
        return saved == task_digest(task)
    return saved.partition(" ")[0] == _digest(task, task.model, task.loss)


def _digest(task: Task, *models: object) -> str:
    text = repr((*models, task.space, task.alpha, task.well_scored))
    law = task.signal.atoms.tobytes() + task.signal.weights.tobytes()
    return hashlib.sha256(text.encode() + law).hexdigest()[:24]
