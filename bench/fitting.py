"""Times fit, its checks, gradient ascent and the readers, through Python and the command line.

The baseline of a fit is the bare search on the same matrix, so its ratio shows the overhead.
That of a reader is the usual library call, which checks nothing.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import io, sparse

import pmle
from harness import Case, command, full_run, report
from pmle.fitting import gradient_ascent
from pmle.inputs import read_matrix

TERNARY, BOX = pmle.Finite([-1, 0, 1]), pmle.Interval(-1, 1)
SQUARES, HUBER = pmle.Gaussian(2), pmle.Huber(2, 1)


def spiked(n: int) -> np.ndarray:
    return pmle.Task(SQUARES, SQUARES, pmle.Signal.rademacher(), pmle.Finite([-1, 1])).sample(n)[0]


def fit_case(
    name: str, Y: np.ndarray, tenfold: np.ndarray | None = None, **options: object
) -> Case:
    run = partial(pmle.fit, **options)
    space, couplings = options.get("space", pmle.Finite([-1, 1])), np.nan_to_num(Y - np.nanmean(Y))
    quartic = 0.0 if "space" not in options else 1 / np.sqrt(len(Y))
    return Case(
        f"fit, {name}, N = {len(Y)}",
        partial(run, Y, threads=1),
        baseline=partial(pmle.ground_state, couplings, space, quartic=quartic, threads=1),
        two_threads=None if len(Y) < 1000 else partial(run, Y, threads=2),
        ten_times=None if tenfold is None else partial(run, tenfold, threads=1),
    )


def fit_cases() -> Iterator[Case]:
    tiny, small, large = spiked(10), spiked(200), spiked(2000)
    yield fit_case("defaults", tiny)
    yield fit_case("defaults", small, large)
    upper = np.triu(np.random.default_rng(0).random(large.shape) < 0.3, 1)
    yield fit_case("defaults, 30% missing", np.where(upper | upper.T, np.nan, large))
    yield fit_case("degree null", large > 1.5, null="degree")
    yield fit_case("Bernoulli loss", large > 0, loss=pmle.Bernoulli(0.8))
    for name, options in {
        "defaults": {},
        "least squares": {"loss": SQUARES},
        "rows null": {"null": "rows"},
        "Huber loss": {"loss": HUBER},
        "a function as loss": {"loss": lambda y, w: -np.abs(y - 2 * w)},
        '"huber"': {"loss": "huber"},
        "{-1, 0, 1}": {"space": TERNARY},
        "interval": {"space": BOX},
        "Huber loss, {-1, 0, 1}": {"loss": HUBER, "space": TERNARY},
        "Huber loss, interval": {"loss": HUBER, "space": BOX},
    }.items():
        yield fit_case(name, large, **options)
    yield Case(
        "gradient_ascent, N = 200",
        partial(gradient_ascent, small, SQUARES),
        ten_times=partial(gradient_ascent, large, SQUARES),
    )
    yield Case("check, N = 200", pmle.fit(small).check, ten_times=pmle.fit(large).check)
    yield Case("check by random signs, N = 2000", pmle.fit(large > 3, null="degree").check)
    if full_run():
        yield Case("fit, defaults, N = 20000", partial(pmle.fit, spiked(20_000), threads=1))


def file_cases(folder: Path) -> Iterator[Case]:
    names = [f"row {i}" for i in range(1000)]
    pd.DataFrame(spiked(1000).round(5), names, names).to_csv(table := folder / "table.csv")
    graph = nx.planted_partition_graph(2, 1000, 0.06, 0.04, seed=0)
    nx.write_edgelist(graph, edges := folder / "edges.txt", data=False)
    io.mmwrite(market := folder / "graph.mtx", sparse.coo_array(nx.to_scipy_sparse_array(graph)))
    nx.write_edgelist(nx.karate_club_graph(), club := folder / "club.txt")
    for name, path, usual in [
        ("CSV, N = 1000", table, partial(pd.read_csv, table, index_col=0)),
        ("100,000 edges", edges, lambda: nx.to_numpy_array(nx.read_edgelist(edges))),
        ("Matrix Market, 100,000 edges", market, lambda: io.mmread(market).toarray()),
    ]:
        yield Case(f"read_matrix, {name}", partial(read_matrix, path), baseline=usual)
        yield Case(f"pmle fit, {name}", command("fit", str(path), "--threads", "1"))
    yield Case("pmle fit, N = 34", command("fit", str(club)))


def cases() -> Iterator[Case]:
    yield from fit_cases()
    with tempfile.TemporaryDirectory() as folder:
        yield from file_cases(Path(folder))


if __name__ == "__main__":
    report(cases())
