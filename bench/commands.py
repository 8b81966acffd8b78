"""The start-up of each command, against `import numpy`, and the commands on large edge lists."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from graph_problems import planted_edges
from harness import Case, command, full_run, python, report
from search_problems import goe

IMPORTS = (
    "import pmle",
    *(f"from pmle import {name}" for name in ("solve", "Task", "fit", "cluster", "factorize")),
)
# Each is run on small files, which `start_up` writes.
SMALL = (
    "pmle --help",
    "pmle predict --snr 1.5",
    "pmle predict --snr 2 --model t:3 --loss huber:1",
    "pmle fit edges.txt",
    "pmle fit matrix.npy --check",
    "pmle cluster edges.txt",
    "pmle cluster table.csv --check",
    "pmle factorize table.csv",
    "pmle search edges.txt",
    "pmle plan --nodes 2000 --within 0.012 --between 0.004",
    "pmle sweep --vary snr=0.5:3:26",
    "pmle verify --snr 1.5 --no-search",
    "pmle tensor fit matrix.npy -k 3",
    "pmle tensor curves -p 1e12 -k 1",
    "pmle reproduce table",
)
LARGE = ("pmle fit", "pmle cluster", "pmle cluster -k 4", "pmle search --effort 0.02")


def start_up(folder: Path) -> Iterator[Case]:
    numpy = python("-c", "import numpy")
    for code in IMPORTS:
        yield Case(f"`{code}`", python("-c", code), numpy)
    nx.write_edgelist(nx.karate_club_graph(), folder / "edges.txt", data=False)
    np.save(folder / "matrix.npy", goe(50) + 0.06 * np.outer(*[np.resize([-1, 1], 50)] * 2))
    table = np.random.default_rng(0).normal(np.arange(100)[:, None] % 2, 1, (100, 20))
    np.savetxt(folder / "table.csv", table, "%.3f", ",")
    for line in SMALL:
        words = (folder / word if (folder / word).is_file() else word for word in line.split()[1:])
        yield Case(f"`{line}`", command(*words), numpy)


def on_edges(folder: Path, n: int) -> Iterator[Case]:
    sources, targets, _ = planted_edges(n, 10, 3, shares=[1] * 4)
    edges = pd.DataFrame({"u": sources, "v": targets})
    edges.to_csv(path := folder / "large.txt", sep=" ", header=False, index=False)
    for line in LARGE:
        one, two = (command(*line.split()[1:], path, "--threads", threads) for threads in "12")
        yield Case(f"`{line}`, {n:,} nodes", one, two_threads=two)


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as name:
        yield from start_up(Path(name))
        for n in (100_000, 1_000_000) if full_run() else (100_000,):
            yield from on_edges(Path(name), n)


if __name__ == "__main__":
    report(cases())
