"""Uneven rows, penalties and constraints: the cost of a prediction, and its match to simulation.

Usage: python bench/rows.py [cost] [tasks] [graphs] [check] [laws]. The default is cost.
"""

import importlib
import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import pmle
from harness import Case, growing, report
from pmle import L1, Finite, Gaussian, Interval, Poisson, RowClass, Signal, Task

SIGNS, SPINS, TERNARY = Signal.rademacher(), Finite([-1, 1]), Finite([-1, 0, 1])
SPARSE, UNEQUAL = Signal.sparse_rademacher(0.4), Signal([-1, 1], [0.25, 0.75])
DEGREES = pmle.uneven_degrees([1, 1, 4])


def matched(snr: float, signal: Signal, space: Any, **options: Any) -> Task:
    return Task(Gaussian(snr), Gaussian(snr), signal, space, **options)


def counts(snr: float, signal: Signal, **options: Any) -> Task:
    model = Poisson(snr * math.sqrt(20), 20)
    return Task(model, model, signal, SPINS, **options)


FIVE = Signal([-2, -1, 0, 1, 2], [0.05, 0.1, 0.5, 0.2, 0.15])
TASKS = {
    "uneven noise": matched(1.5, SIGNS, SPINS, rows=pmle.uneven_noise(stats.uniform(0.6, 0.8))),
    "the same, unweighted": matched(4, SPARSE, TERNARY, rows=pmle.uneven_noise([0.7, 1.2], False)),
    "missing pairs, L1": matched(
        7, SPARSE, Interval(-1, 1), rows=pmle.uneven_missingness([0.3, 0.9]), penalty=L1(2)
    ),
    "degrees, known null": counts(1.5, SIGNS, rows=DEGREES),
    "degree null, 75:25": counts(3, UNEQUAL, rows=DEGREES, null="degree"),
    "hints and labels": matched(0.9, SIGNS, SPINS, rows=pmle.side_information(SIGNS, 0.7, 0.1)),
    "free factors": matched(
        4,
        SPARSE,
        Interval(-1, 1),
        rows=[RowClass(0.4, (2, 1.5, 1)), RowClass(0.6, (0.5, 1, 2), penalty=L1(0.5))],
    ),
    "MAP on five values": matched(1.5, FIVE, Finite(FIVE.atoms), penalty=pmle.LogPrior(FIVE)),
    "fixed size": matched(7, Signal.bernoulli(0.2), Finite([0, 1]), size=0.2),
    "fixed size, uneven noise": matched(
        4, SPARSE, TERNARY, size=0.4, rows=pmle.uneven_noise([0.8, 1.2])
    ),
    "sphere": matched(2, SIGNS, pmle.Sphere()),
    "orthant": matched(5, Signal.bernoulli(0.3), pmle.Orthant(0.3)),
}


def solve_for(degrees: np.ndarray, null: Any) -> pmle.Prediction:
    return pmle.solve((4, 4, 0, 0), UNEQUAL, SPINS, rows=pmle.uneven_degrees(degrees), null=null)


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def cases() -> Iterator[Case]:
    two = [RowClass(0.5, (2, 2, 2)), RowClass(0.5, (0.5, 0.5, 0.5))]
    for b, signal, space in (
        (2.25, SIGNS, SPINS),
        (16, SPARSE, TERNARY),
        (16, SPARSE, Interval(-1, 1)),
    ):
        one = partial(pmle.solve, (b, b, b, 0), signal, space)
        yield Case(f"solve, two classes on {space} (baseline: one)", partial(one, rows=two), one)
    for name, task in TASKS.items():
        yield Case(f"Task.predict, {name}", task.predict)
    generator = np.random.default_rng(0)
    scales = generator.uniform(0.2, 1, 10**6)
    for name, rows in {
        "uneven_noise": pmle.uneven_noise,
        "uneven_missingness": pmle.uneven_missingness,
        "uneven_degrees": pmle.uneven_degrees,
    }.items():
        yield growing(f"{name}, 100,000 rows", rows, scales[: 10**5], scales)
    yield Case("side_information", partial(pmle.side_information, FIVE, 0.7, 0.1))
    sequences = {
        "Poisson": generator.poisson(10, 10**6),
        "Pareto 1.5": (5 + 5 * generator.pareto(1.5, 10**6)).astype(int),
        "lognormal, all distinct": generator.lognormal(0, 1, 10**6),
    }
    for name, degrees in sequences.items():
        for null in (None, "degree"):
            title = f"solve, a million degrees, {name}, null = {null}"
            yield Case(title, partial(solve_for, degrees, null))


def tasks(n: int = 2000, trials: int = 24) -> None:
    for seed, (name, task) in enumerate(TASKS.items()):
        run = task.simulate(n, trials, seed, stratified=True)
        found = run.prediction
        show(
            name, f"{found.value:.4f}", run.average_value, f"{found.cosine:.4f}", run.average_cosine
        )


def graphs(n: int = 10_000, trials: int = 20) -> None:
    for b, share in ((1.44, 0.5), (2.56, 0.5), (4, 0.75)):
        for degree in (50, 10, 5, 3):
            eps, p = math.sqrt(b / degree), degree / n
            if eps > 1:
                continue
            design = pmle.GraphDesign(
                n, p * (1 + eps), p * (1 - eps), (share, 1 - share), [1, 1, 4]
            )
            cosines = []
            for seed in range(trials):
                graph, truth = design.sample(seed)
                x = pmle.fit(graph, "squares", null="degree", alpha=None, seed=seed).x
                cosines.append(abs(x @ truth) / n)
            error = np.std(cosines, ddof=1) / math.sqrt(trials)
            found = f"{np.mean(cosines):.3f} +- {error:.3f}"
            show(b, share, degree, f"{design.predict().cosine:.3f}", found)


def check(n: int = 600, trials: int = 60) -> None:
    """How often the interval holds the true cosine, and the mean of the expected less the true."""
    scales = stats.uniform(0.5, 1)
    kinds = {
        "uneven noise": matched(2, SIGNS, SPINS, rows=pmle.uneven_noise(scales)),
        "the same, 75:25": matched(2, UNEQUAL, SPINS, rows=pmle.uneven_noise(scales)),
        "missing pairs": matched(
            2.5, SIGNS, SPINS, rows=pmle.uneven_missingness(stats.uniform(0.3, 0.7))
        ),
        "degrees": counts(1.6, SIGNS, rows=pmle.uneven_degrees(scales)),
    }
    for name, task in kinds.items():
        covered, misses = [], []
        for seed in range(trials):
            data, truth = task.sample(n, seed)
            found = pmle.fit(data, seed=seed)
            verdict = found.check()
            if verdict.interval is not None and verdict.cosine is not None:
                covered.append(verdict.interval[0] <= found.cosine(truth) <= verdict.interval[1])
                misses.append(verdict.cosine - found.cosine(truth))
        show(
            name,
            f"{len(covered)} of {trials}",
            f"{np.mean(covered):.0%}",
            f"{np.mean(misses):+.3f}",
        )


def laws(count: int = 1000) -> None:
    """Random problems, held to the laws in tests/theory/uneven.py."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    failures = []
    for seed in range(count):
        try:
            if not importlib.import_module("theory.uneven").check(seed).converged:
                failures.append(f"{seed}: not converged")
        except AssertionError as error:
            failures.append(f"{seed}: {error}")
    print(f"{len(failures)} of {count} problems failed", *failures, sep="\n")


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {
        "cost": lambda: report(cases()),
        "tasks": tasks,
        "graphs": graphs,
        "check": check,
        "laws": laws,
    }
    for part in [word for word in sys.argv[1:] if word != "--full"] or ["cost"]:
        parts[part]()
