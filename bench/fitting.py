"""Times fit, its checks and gradient ascent on dense matrices, through Python and the command line.

The baseline of a fit is the bare search on the same matrix, so its ratio shows the overhead.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

import pmle
from harness import Case, command, full_run, growing, report, threaded

SIGNS, TERNARY, BOX = pmle.Finite([-1, 1]), pmle.Finite([-1, 0, 1]), pmle.Interval(-1, 1)
SQUARES, HUBER = pmle.Gaussian(2), pmle.Huber(2, 1)
ESTIMATORS: dict[str, dict[str, object]] = {
    "defaults": {},
    "least squares": {"loss": SQUARES},
    "rows null": {"null": "rows"},
    "either kind of groups": {"groups": "either"},
    "Huber loss": {"loss": HUBER},
    "a function as loss": {"loss": lambda y, w: -np.abs(y - 2 * w)},
    '"huber"': {"loss": "huber"},
    '"cauchy"': {"loss": "cauchy"},
    "{-1, 0, 1}": {"space": TERNARY},
    "{0, 1}, size 50": {"space": pmle.Finite([0, 1]), "size": 50},
    "33 values": {"space": pmle.Finite(np.linspace(-1, 1, 33))},
    "interval": {"space": BOX},
    "Huber loss, {-1, 0, 1}": {"loss": HUBER, "space": TERNARY},
    "Huber loss, 33 values": {"loss": HUBER, "space": pmle.Finite(np.linspace(-1, 1, 33))},
    "Huber loss, interval": {"loss": HUBER, "space": BOX},
}


def spiked(n: int) -> np.ndarray:
    return pmle.Task(SQUARES, SQUARES, pmle.Signal.rademacher(), SIGNS).sample(n)[0]


def with_holes(Y: np.ndarray) -> np.ndarray:
    upper = np.triu(np.random.default_rng(0).random(Y.shape, np.float32) < 0.3, 1)
    return np.where(upper | upper.T, np.nan, Y)


def fit_case(
    name: str, Y: np.ndarray, tenfold: np.ndarray | None = None, **options: object
) -> Case:
    run, space = partial(pmle.fit, **options), options.get("space", SIGNS)
    couplings = np.nan_to_num(Y - np.nanmean(Y), copy=False)
    quartic = 0.0 if space is SIGNS else 1 / np.sqrt(len(Y))
    return Case(
        f"fit, {name}, N = {len(Y)}",
        partial(run, Y, threads=1),
        baseline=partial(pmle.ground_state, couplings, space, quartic=quartic, threads=1),
        two_threads=None if len(Y) < 1000 else partial(run, Y, threads=2),
        ten_times=None if tenfold is None else partial(run, tenfold, threads=1),
    )


def small_fits() -> Iterator[Case]:
    for n in (10, 200):
        Y, tenfold = spiked(n), spiked(10 * n)
        yield fit_case("defaults", Y, tenfold)
        for name in ("Huber loss", '"huber"', "{-1, 0, 1}", "Huber loss, interval"):
            yield fit_case(name, Y, tenfold, **ESTIMATORS[name])
    yield fit_case("exact", spiked(40), method="exact")
    yield fit_case("with a bound", spiked(500), loss=SQUARES, bound=True)


def large_fits(n: int) -> Iterator[Case]:
    Y = spiked(n)
    for name, options in ESTIMATORS.items():
        yield fit_case(name, Y, **options)
    yield fit_case("defaults, 30% missing", with_holes(Y))
    yield fit_case("degree null", Y > 1.5, loss="squares", null="degree")
    yield fit_case("block model", Y > 1.5)
    yield fit_case("a null matrix", Y, null=np.full(Y.shape, 0.1, np.float32))
    yield fit_case("Bernoulli loss", Y > 0, loss=pmle.Bernoulli(0.8))
    for name, loss in (("least squares", SQUARES), ("Huber loss", HUBER)):
        ascent = partial(pmle.gradient_ascent, Y, loss, steps=20)
        yield threaded(f"gradient_ascent, {name}, 20 steps, N = {n}", ascent)
    yield threaded(f"Fit.check, N = {n}", pmle.fit(Y).check)
    yield threaded(f"Fit.check of a graph, N = {n}", pmle.fit(Y > 3, null="degree").check)


def input_cases() -> Iterator[Case]:
    """The baseline is the fit of the same matrix as a plain array."""
    graph = nx.planted_partition_graph(2, 1000, 0.06, 0.04, seed=0)
    Y = nx.to_numpy_array(graph)
    for name, data in {
        "a graph": graph,
        "a sparse matrix": sparse.csr_array(Y),
        "a frame with shuffled columns": pd.DataFrame(Y).iloc[:, ::-1],
        "a masked array": np.ma.array(Y, mask=np.isnan(with_holes(Y))),
    }.items():
        plain = partial(pmle.fit, Y, threads=1)
        yield Case(f"fit of {name}, N = 2000", partial(pmle.fit, data, threads=1), baseline=plain)


def result_cases(folder: Path) -> Iterator[Case]:
    small, large = spiked(200), spiked(2000)
    fits = pmle.fit(small), pmle.fit(large)
    for name, call in {
        "Fit.check": lambda found: found.check(threads=1),
        "Fit.summary": pmle.Fit.summary,
        "Fit.groups": pmle.Fit.groups,
        "Fit.to_series": pmle.Fit.to_series,
        "Fit.to_frame": pmle.Fit.to_frame,
        "Fit.to_csv": lambda found: found.to_csv(folder / "out.csv"),
        "Fit.errors": lambda found: found.errors(found.x),
        "Fit.cosine": lambda found: found.cosine(found.x),
    }.items():
        yield growing(f"{name}, N = 200", call, *fits)
    ascend = partial(pmle.gradient_ascent, loss=SQUARES, threads=1)
    yield growing("gradient_ascent, N = 200", ascend, small, large)
    yield Case("Ascent.cosines, N = 2000", partial(ascend(large).cosines, fits[1].x))


def command_cases(folder: Path, n: int) -> Iterator[Case]:
    np.save(array := folder / "array.npy", spiked(n))
    yield Case(f"pmle fit, .npy, N = {n}", command("fit", str(array), "--threads", "1"))
    every_output = ("--check", "--json", "--out", str(folder / "out.csv"))
    yield Case(f"pmle fit --check --json --out, N = {n}", command("fit", str(array), *every_output))


def largest_cases(folder: Path) -> Iterator[Case]:
    Y = spiked(20_000)
    yield threaded("fit, defaults, N = 20000", partial(pmle.fit, Y))
    yield threaded("fit, Huber loss, N = 20000", partial(pmle.fit, Y, HUBER))
    yield Case("Fit.check, N = 20000", partial(pmle.fit(Y).check, threads=1))
    np.save(path := folder / "largest.npy", Y.astype(np.float32))
    one, two = (command("fit", str(path), "--threads", threads) for threads in "12")
    yield Case("pmle fit, float32 .npy, N = 20000", one, two_threads=two)


def cases() -> Iterator[Case]:
    yield from small_fits()
    yield from large_fits(2000)
    yield threaded("fit, defaults, N = 6000", partial(pmle.fit, spiked(6000)))
    yield from input_cases()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from result_cases(folder)
        yield from command_cases(folder, 1000)
        if full_run():  # even the inputs of these take long to build
            yield from large_fits(6000)
            yield from command_cases(folder, 3200)
            yield from largest_cases(folder)


if __name__ == "__main__":
    report(cases())
