"""Baselines, thresholds, tuning, sweeps and plots. Run: python bench/decisions.py [--full]"""

import io
import math
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import special, stats

import pmle
from harness import Case, command, growing, report, threaded
from pmle import (
    assess,
    bayes,
    error_rates,
    landscape,
    plots,
    rank_losses,
    required_snr,
    state_evolution,
    threshold,
    top_eigenvector,
    tune,
)

SIGNS, TERNARY = pmle.Finite([-1, 1]), pmle.Finite([-1, 0, 1])


def likelihood(snr: float) -> pmle.Task:
    return pmle.Task(pmle.Gaussian(snr), pmle.Gaussian(snr), pmle.Signal.rademacher(), SIGNS)


def sparse(strength: float, rho: float = 0.04, space: object = TERNARY) -> pmle.Task:
    model = pmle.Gaussian(strength / rho)
    return pmle.Task(model, model, pmle.Signal.sparse_rademacher(rho), space)


def iterate_state_evolution(information: float, signal: pmle.Signal) -> float:
    """The usual method, by quadrature. It finds one fixed point, where `bayes` compares all."""
    nodes, weights = special.roots_hermitenorm(61)
    x, q, previous = signal.atoms, signal.second_moment, math.inf
    while abs(q - previous) > 1e-10 * signal.second_moment:
        r = information * q
        fields = r * x[:, None, None] + math.sqrt(r) * nodes[:, None]
        means = special.softmax(fields * x - r * x**2 / 2 + np.log(signal.weights), axis=-1) @ x
        q, previous = (signal.weights * x) @ means @ weights / weights.sum(), q
    return q


def baseline_cases() -> Iterator[Case]:
    def atoms(count: int) -> pmle.Signal:
        return pmle.Signal(np.random.default_rng(count).normal(size=count))

    for name, information, signal in (
        ("+-1, snr 1.5", 2.25, pmle.Signal.rademacher()),
        ("sparsity 1e-3", 4e4, pmle.Signal.sparse_rademacher(1e-3)),
        ("100 atoms", 2.25, atoms(100)),
    ):
        plain = partial(iterate_state_evolution, information, signal)
        yield Case(f"bayes, {name}", partial(bayes, information, signal), baseline=plain)
    for snr in (0.01, 1, 30):
        small, large = (partial(bayes, snr**2, atoms(count)) for count in (1000, 10_000))
        yield Case(f"bayes, 1000 atoms, snr {snr}", small, ten_times=large)
    signal = pmle.Signal.bernoulli(0.01)
    yield Case("state_evolution, sparsity 0.01", partial(state_evolution, 3000, signal))
    yield Case("top_eigenvector", partial(top_eigenvector, (4, 4, 4, 0), signal))


def decision_cases() -> Iterator[Case]:
    task = likelihood(1.5)
    yield Case("assess, +-1 (baseline: predict alone)", partial(assess, task), task.predict)
    yield Case("error_rates, +-1", partial(error_rates, task.predict()))
    box = sparse(2, 0.3, pmle.Interval(-1, 1)).predict()
    yield Case("error_rates, interval", partial(error_rates, box))
    yield Case("threshold, +-1", partial(threshold, likelihood, (0.4, 2.1)))
    yield Case("threshold, sparse jump", partial(threshold, sparse, (0.5, 2)))
    yield Case("required_snr, +-1", partial(required_snr, likelihood, 0.9))

    model, signal = pmle.Additive(stats.t(3), 2), pmle.Signal.rademacher()

    def huber(delta: float) -> pmle.Task:
        return pmle.Task(model, pmle.Huber(2, delta), signal, SIGNS)

    def ends(low: float, high: float) -> pmle.Task:
        return sparse(1.5, 0.3, pmle.Interval(low, high))

    yield Case("tune, Huber's delta", partial(tune, huber, {"delta": (0.1, 10)}, threads=1))
    yield Case(
        "tune, two ends", partial(tune, ends, {"low": (-2, -0.2), "high": (0.2, 2)}, threads=1)
    )
    losses = [model, pmle.Gaussian(2), *(pmle.Huber(2, delta) for delta in (0.5, 1, 2))]
    yield Case("rank_losses, 5", partial(rank_losses, model, losses, signal, SIGNS, threads=1))


def sweep_cases(folder: Path) -> Iterator[Case]:
    def plane(columns: int, rows: int, **options: object) -> Callable[[], object]:
        grid = {"strength": np.linspace(0.3, 2, columns), "rho": np.geomspace(0.01, 1, rows)}
        return partial(pmle.sweep, sparse, grid, **{"threads": 1, **options})

    yield Case("sweep, 2 x 5 on {-1,0,1}", plane(2, 5), ten_times=plane(20, 5))
    yield Case("sweep, 16 x 16 on {-1,0,1}", plane(16, 16), two_threads=plane(16, 16, threads=2))
    with ProcessPoolExecutor(2) as pool:
        plane(2, 5, executor=pool)()  # starts the workers
        yield Case(
            "sweep, 16 x 16 on two processes (baseline: one thread)",
            plane(16, 16, executor=pool),
            plane(16, 16),
        )
    yield Case("sweep, 50 x 50 on {-1,0,1}, two threads", plane(50, 50, threads=2), full_only=True)
    resume = plane(10, 10, threads=2, file=folder / "sweep.jsonl")
    frame = resume()
    yield Case("sweep, 10 x 10 from its file", resume)
    simulate = partial(
        pmle.sweep, likelihood, {"snr": np.linspace(1.2, 2, 16)}, simulate=1000, trials=2
    )
    yield threaded("sweep, 16 x 2 trials at N = 1000", simulate)
    for name, words in {
        "pmle sweep, 26 points, with --out and --plot": [
            "--vary=snr=0.5:3:26",
            f"--out={folder}/a.csv",
            f"--plot={folder}/a.png",
        ],
        "pmle sweep, 260 points": ["--vary", "snr=0.5:3:260"],
    }.items():
        yield Case(name, command("sweep", *words))
    yield Case("plots.phase_diagram", drawing(plots.phase_diagram, frame))
    yield Case("plots.accuracy", drawing(plots.accuracy, frame.query("rho == 1")))


def design_cases() -> Iterator[Case]:
    degrees = 5 + 5 * np.random.default_rng(0).pareto(2.5, 2000)
    for name, options in {"even": (), "70:30, Pareto degrees": ((0.7, 0.3), degrees)}.items():
        # A new design for each call, so that nothing is timed from a cache.
        design = partial(pmle.GraphDesign, 2000, 0.012, 0.004, *options)
        yield Case(f"GraphDesign.predict, {name}", lambda design=design: design().predict())
        yield Case(f"GraphDesign.required_nodes, {name}", lambda d=design: d().required_nodes(0.05))
        yield Case(f"GraphDesign.required_edges, {name}", lambda d=design: d().required_edges(0.05))
    designs = (pmle.GraphDesign(n, 15 / n, 5 / n) for n in (10**4, 10**5))
    yield growing("GraphDesign.sample, 10,000 nodes", pmle.GraphDesign.sample, *designs)


def drawing(plot: Callable[..., object], *inputs: object) -> Callable[[], object]:
    def draw() -> None:
        figure = Figure()
        plot(*inputs, ax=figure.subplots())
        figure.savefig(io.BytesIO(), format="png")

    return draw


def cases() -> Iterator[Case]:
    yield from baseline_cases()
    yield from decision_cases()
    yield from design_cases()
    with tempfile.TemporaryDirectory() as folder:
        yield from sweep_cases(Path(folder))
    task = likelihood(1.5)
    surface = landscape(task.beta, task.signal, TERNARY, resolution=15)
    yield Case("plots.landscape", drawing(plots.landscape, surface))
    yield Case("plots.order_parameter", drawing(plots.order_parameter, task.predict()))
    small, large = (drawing(plots.sorted_matrix, *task.sample(n)) for n in (400, 4000))
    yield Case("plots.sorted_matrix, N = 400", small, ten_times=large)
    groups = pmle.cluster(task.sample(400)[0], 2)
    yield Case("plots.affinities", drawing(plots.affinities, groups))
    table = pmle.factorize(pmle.TableDesign(0.2, task.signal, task.signal).sample(1000, 500)[0], 2)
    yield Case("plots.factors, 1000 x 500", drawing(plots.factors, table))
    yield Case("plots.singular_values, 1000 x 500", drawing(plots.singular_values, table))
    one, two = (command("predict", "--snr=1.5", "--simulate=2500", "--threads", n) for n in "12")
    yield Case("pmle predict --simulate 2500", one, two_threads=two)


if __name__ == "__main__":
    report(cases())
