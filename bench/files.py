"""Times the reader against a bare call of pandas, or of the library that wrote the file."""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import io, sparse

import pmle
from harness import Case, full_run, report


def bare_edges(path: Path, **options: Any) -> sparse.csr_array:
    """The least that gives a matrix: one triangle, with nothing checked."""
    frame = pd.read_csv(path, header=None, **options)
    places, names = pd.factorize(pd.concat([frame[0], frame[1]]))
    weights = frame[2].to_numpy() if 2 in frame else np.ones(len(frame))
    return sparse.coo_array((weights, np.split(places, 2)), (len(names),) * 2).tocsr()


def with_comments(path: Path) -> Path:
    """A copy with a comment after every thousandth line."""
    copy = path.with_stem("commented")
    with path.open() as source, copy.open("w") as target:
        target.writelines(line + "# note\n" * (k % 1000 == 0) for k, line in enumerate(source))
    return copy


def reading(name: str, path: Path, baseline: Any, **options: Any) -> Case:
    ours, theirs = partial(pmle.read_matrix, path), partial(baseline, path, **options)
    return Case(f"read_matrix, {name}", ours, theirs)


def edge_cases(folder: Path, m: int) -> Iterator[Case]:
    rng, n = np.random.default_rng(0), m // 10
    ends = pd.DataFrame(rng.integers(n, size=(m, 2)))
    weighted = ends.assign(weight=rng.random(m).round(4))
    path = folder / "edges.txt"

    ends.to_csv(path, sep=" ", header=False, index=False)
    yield reading(f"{m:,} edges on {n:,} nodes", path, bare_edges, sep=" ")
    yield reading("edges with comments", with_comments(path), bare_edges, sep=" ", comment="#")
    (ends % (n // 50)).to_csv(path, sep=" ", header=False, index=False)
    yield reading(f"{m:,} edges on {n // 50:,} nodes", path, bare_edges, sep=" ")
    weighted.to_csv(path, header=False, index=False)
    yield reading("weighted edges", path, bare_edges)
    ("node " + ends.astype(str)).to_csv(path, header=False, index=False, quoting=csv.QUOTE_ALL)
    yield reading("edges with quoted names", path, bare_edges)

    graph = sparse.coo_array((weighted["weight"], (ends[0], ends[1])), (n, n))
    io.mmwrite(market := folder / "graph.mtx", graph + graph.T, symmetry="symmetric")
    yield reading("Matrix Market", market, lambda file: io.mmread(file).tocsr())
    sparse.save_npz(stored := folder / "graph.npz", graph + graph.T)
    yield reading("a sparse .npz", stored, sparse.load_npz)


def table_cases(folder: Path, n: int) -> Iterator[Case]:
    noise = np.random.default_rng(0).standard_normal((n, n))
    Y, names, path = noise + noise.T, [f"row {i}" for i in range(n)], folder / "table.txt"

    np.savetxt(path, Y)
    yield reading(f"numpy.savetxt, N = {n}", path, pd.read_csv, sep=" ", header=None)
    pd.DataFrame(Y.round(4), names, names).to_csv(path)
    yield reading(f"CSV with names, N = {n}", path, pd.read_csv, index_col=0)
    yield reading("CSV with comments", with_comments(path), pd.read_csv, comment="#")
    yield Case(
        "read_table, CSV with names", partial(pmle.read_table, path), partial(pd.read_csv, path)
    )
    np.save(array := folder / "array.npy", Y)
    yield reading(f".npy, N = {n}", array, np.load)


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        nx.write_edgelist(nx.karate_club_graph(), club := folder / "club.txt")
        yield reading("78 edges", club, nx.read_edgelist)
        yield from edge_cases(folder, 10**7 if full_run() else 10**6)
        yield from table_cases(folder, 5200 if full_run() else 1000)


if __name__ == "__main__":
    report(cases())
