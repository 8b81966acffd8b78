"""The work for one row of a sweep. It depends only on its job, so any executor may run it."""

import pickle
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pmle._pickling import dumps, users_code_by_value
from pmle.decisions.assessment import COLUMNS, assess
from pmle.decisions.families import failure_text
from pmle.sweeps.blas import single_threaded_blas
from pmle.sweeps.descriptions import Description, describe, mismatch
from pmle.tasks import Task

Result: TypeAlias = dict[str, Any]

PREDICTED = tuple(COLUMNS)
SIMULATED = (
    "simulated_cosine",
    "simulated_cosine_error",
    "simulated_value",
    "simulated_value_error",
)


class Outcome(NamedTuple):
    result: Result
    task: Description | None = None  #: of the task that really ran; empty if none could be built

    @classmethod
    def failed(cls, error: Exception, task: Description | None = None) -> "Outcome":
        return cls({"failure": failure_text(error)}, task)


@dataclass(frozen=True)
class Job:
    task: Task
    solving: dict[str, Any]  #: the arguments of `predict`
    simulating: dict[str, Any] | None  #: those of `simulate`
    runs_trials: bool = True
    described: bool = False  #: whether the outcome describes the task
    by_value: bool = False  #: whether to send a worker the code of the user's modules

    def __call__(self, threads: int = 1) -> Outcome:
        with single_threaded_blas():
            result = self._result(threads)
        if not self.described:
            return Outcome(result)
        try:
            return Outcome(result, describe(self.task, self.simulating is not None))
        except Exception as error:
            return Outcome.failed(error)

    def mismatch(self, description: Description) -> str:
        """The part in which the task described is not this job's, or ""."""
        return mismatch(description, self.task, self.simulating is not None)

    def _result(self, threads: int) -> Result:
        """If only one of the prediction and the simulation fails, the other is kept."""
        result: Result = {}
        failures = []
        try:
            result |= assess(self.task, **self.solving).to_dict()
        except Exception as error:
            failures.append(failure_text(error))
        if self.simulating is not None and self.runs_trials:
            try:
                trials = self.task.simulate(**self.simulating, threads=threads)
                result |= zip(SIMULATED, trials.average_cosine + trials.average_value, strict=True)
            except Exception as error:
                failures.append(failure_text(error))
        result["failure"] = "; ".join(dict.fromkeys(failures))
        return {name: np.asarray(value).item() for name, value in result.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickled only as it runs, since an error in unpickling would break a process pool."""
        if self.by_value:
            # If a module cannot be pickled, the check of the task gives the clearer error.
            with suppress(Exception), users_code_by_value():
                return partial, (_run_pickled, dumps(vars(self)))
        return partial, (_run_pickled, dumps(vars(self)))


def _run_pickled(fields: bytes) -> Outcome:
    try:
        job = Job(**pickle.loads(fields))
    except Exception as error:
        return Outcome.failed(error, task={})
    return job()
