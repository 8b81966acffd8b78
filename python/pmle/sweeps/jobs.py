"""The work for one row of a sweep. It depends only on its job, so any executor may run it."""

import hashlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pmle.decisions.assessment import COLUMNS, assess
from pmle.decisions.families import failure_text
from pmle.models.fingerprints import fingerprint
from pmle.tasks import Task

Result: TypeAlias = dict[str, Any]

PREDICTED = tuple(COLUMNS)
SIMULATED = (
    "simulated_cosine",
    "simulated_cosine_error",
    "simulated_value",
    "simulated_value_error",
)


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
    text = repr((task.model, task.loss, task.space, task.alpha, task.well_scored))
    law = task.signal.atoms.tobytes() + task.signal.weights.tobytes()
    digest = hashlib.sha256(text.encode() + law).hexdigest()[:24]
    return f"{digest} {fingerprint((task.model, task.loss), follow_modules=True)}"


def is_same_task(saved: str, digest: str) -> bool:
    """A file may hold only the first word, which leaves out what the user's modules define."""
    return saved in (digest, digest.split()[0])
