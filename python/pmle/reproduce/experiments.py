"""Theory against experiment: every regime on every kind of space, and universality."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from pmle._progress import Progress
from pmle._tables import markdown_table
from pmle.beta import Alpha
from pmle.models import Bernoulli, Gaussian, Signs, SparseRademacher
from pmle.signals import Signal
from pmle.spaces import PLUS_MINUS_ONE, Finite, Interval
from pmle.tasks import Average, Task, universal_task
from pmle.tasks.sampling import derived_seed

SIZE, TRIALS = 2000, 12

# Each signal has a non-zero mean, so that the four regimes give four different answers.
_SETTINGS = (
    (PLUS_MINUS_ONE, Signal([-1, 1], [0.3, 0.7]), 2.0),
    (Finite([0, 1]), Signal.bernoulli(0.3), 5.0),
    (Finite([-1, 0, 1]), Signal([-1, 0, 1], [0.2, 0.4, 0.4]), 3.0),
    (Interval(-1, 1), Signal.uniform(-0.5, 1), 7.0),
)
_REGIMES: tuple[tuple[str, float, Alpha], ...] = (
    ("well scored", 0.0, None),
    ("b4 > 0", 1.0, None),
    ("b4 < 0", -1.0, None),
    ("corrected, alpha = 0", 1.0, 0.0),
    ("corrected, fitted offset", 1.0, "auto"),
)
_SK_TRIALS = {16: 4000, 32: 3000, 64: 2000, 128: 1200, 256: 800, 512: 400}


class Experiment(NamedTuple):
    name: str
    task: Task


def regimes() -> Iterator[Experiment]:
    """Least squares on a spiked matrix whose noise has mean 0, 1 or -1."""
    for space, signal, snr in _SETTINGS:
        for regime, mean, alpha in _REGIMES:
            task = Task(Gaussian(snr, mean), Gaussian(snr), signal, space, alpha)
            yield Experiment(f"{space}, {regime}", task)


def universality() -> Iterator[Experiment]:
    """Maximum likelihood in three models of Fisher information 2.25, and their Gaussian twin."""
    models = {
        "block model": Bernoulli(0.75),
        "signs": Signs(1.5 * math.sqrt(math.pi / 2)),
        "sparse Rademacher": SparseRademacher(0.3, p=0.2),
    }
    for name, model in models.items():
        task = Task(model, model, Signal.rademacher(), PLUS_MINUS_ONE)
        yield Experiment(name, task)
    yield Experiment("Gaussian equivalent", universal_task(task))


def report_experiments(
    seed: int, n: int = SIZE, trials: int = TRIALS
) -> tuple[str, dict[str, Any]]:
    experiments, rows, cells = [*regimes(), *universality()], [], []
    with Progress("Experiments") as progress:
        for index, (name, task) in enumerate(experiments):
            run = task.simulate(n, trials, derived_seed(seed, index), stratified=True)
            value, cosine = run.average_value, run.average_cosine
            rows.append(
                {
                    "name": name,
                    "beta": task.beta,
                    "predicted_value": run.predicted_value,
                    "value": value._asdict(),
                    "predicted_cosine": run.prediction.cosine,
                    "cosine": cosine._asdict(),
                }
            )
            found = Average(run.predicted_value), value, Average(run.prediction.cosine), cosine
            cells.append([name, *map(str, found)])
            progress((index + 1) / len(experiments))
    header = ["Task", "Value, theory", "Value, simulated", "Cosine, theory", "Cosine, simulated"]
    title = f"Theory against {trials} trials at N = {n}, with standard errors"
    return f"{title}\n\n{markdown_table(header, cells)}", {"n": n, "trials": trials, "rows": rows}


def report_ground_state(seed: int) -> tuple[str, dict[str, Any]]:
    """The Sherrington-Kirkpatrick ground state, from searches alone."""
    task = universal_task((1, 0, 0, 0))
    limit = task.extrapolate(list(_SK_TRIALS), list(_SK_TRIALS.values()), seed)
    rows = [(run.n, run.trials, run.average_value) for run in limit.simulations]
    predicted = task.predict().value
    cells = [list(map(str, row)) for row in rows]
    cells.append(["extrapolated", "", str(Average(limit.value, limit.error))])
    cells.append(["theory", "", f"{predicted:.4f}"])
    table = markdown_table(["N", "Trials", "Maximum per site"], cells)
    sizes = [{"n": n, "trials": trials, **value._asdict()} for n, trials, value in rows]
    data = {"value": limit.value, "error": limit.error, "predicted": predicted, "sizes": sizes}
    return f"Sherrington-Kirkpatrick ground states\n\n{table}", data
