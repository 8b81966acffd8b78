"""`factorize` against PCA, SparsePCA and MOFA: accuracy, time, memory and false alarms.

Usage: python bench/tables.py [--full] [--hapmap FILE]. --full adds the slow peers and the false
alarms. FILE is a .npz with genotypes `G` (people by SNPs, -1 for missing) and populations `pop`.
"""

import argparse
import contextlib
import importlib.util
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA, SparsePCA
from threadpoolctl import threadpool_limits

import pmle
from harness import Case, command, full_run, report
from pmle._arguments import FloatArray
from table_problems import CASES, canonical_cosines, planted

SEEDS = 8
MERGED = {"TSI": "CEU", "CHD": "CHB", "JPT": "CHB", "LWK": "YRI", "ASW": "YRI"}


def ours(X: FloatArray, rank: int | None, threads: int = 1) -> FloatArray:
    return pmle.factorize(X, rank, threads=threads).rows


def pca(X: FloatArray, rank: int) -> FloatArray:
    return PCA(rank, svd_solver="arpack", random_state=0).fit_transform(X)


def sparse_pca(X: FloatArray, rank: int) -> FloatArray:
    return SparsePCA(rank, random_state=0).fit_transform(X)


def mofa(X: FloatArray, rank: int) -> FloatArray:
    """With its sparsity priors on both sides."""
    from mofapy2.run.entry_point import entry_point

    with contextlib.redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_options(scale_views=False)
        model.set_data_matrix([[X.copy()]], likelihoods=["gaussian"])
        model.set_model_options(factors=rank, spikeslab_factors=True, spikeslab_weights=True)
        model.set_train_options(convergence_mode="fast", seed=1, quiet=True)
        model.build()
        model.run()
    return model.model.nodes["Z"].getExpectation()


def accuracy() -> None:
    print("| Factors | PCA | `factorize` | Its own estimate |\n|---|--:|--:|--:|")
    for name, case in CASES.items():
        scores = []
        for seed in range(SEEDS):
            X, U, _ = planted(seed=seed, **case)
            found = pmle.factorize(X, U.shape[1], threads=1)
            estimates = pca(np.nan_to_num(X), U.shape[1]), found.rows
            cosines = [canonical_cosines(rows, U).mean() for rows in estimates]
            scores.append([*cosines, found.row_cosines.mean()])
        print(f"| {name} |", *(f"{mean:.3f} |" for mean in np.mean(scores, axis=0)), flush=True)


def slow_peers() -> None:
    peers = {"`factorize`": ours, "SparsePCA": sparse_pca}
    if importlib.util.find_spec("mofapy2"):
        peers["MOFA"] = mofa
    print("\n| One table: cosine (seconds) |", *(f"{name} |" for name in peers))
    print("|---|" + "--:|" * len(peers))
    for name in ("10% non-zero", "ten sparse factors"):
        X, U, _ = planted(seed=0, **CASES[name])
        print(f"| {name} |", end="")
        for peer in peers.values():
            start = time.perf_counter()
            rows = peer(X, U.shape[1])
            seconds = time.perf_counter() - start
            print(f" {canonical_cosines(rows, U).mean():.3f} ({seconds:.3g}) |", end="", flush=True)
        print()


def false_alarms(trials: int = 300) -> None:
    real = load_breast_cancer().data
    shape = (200, 100)

    def uneven(random: np.random.Generator) -> FloatArray:
        return np.outer(*(3 ** random.uniform(-1, 1, size) for size in shape))

    nulls: dict[str, Callable[[np.random.Generator], object]] = {
        "even": lambda r: r.standard_normal(shape),
        "uneven": lambda r: uneven(r) * r.standard_normal(shape),
        "uneven and skewed": lambda r: uneven(r) * (r.exponential(size=shape) - 1),
        "Student, 3": lambda r: r.standard_t(3, shape),
        "Cauchy": lambda r: r.standard_cauchy(shape),
        "counts": lambda r: r.poisson(uneven(r)),
        "overdispersed counts": lambda r: r.poisson(r.gamma(8, uneven(r) * r.lognormal(1, 2, 100))),
        "a few noisy columns": lambda r: r.normal(0, np.where(np.arange(100) < 8, 9, 1), shape),
        "real columns, each permuted": lambda r: r.permuted(real[:200], axis=0),
    }
    print("\n| Noise | False alarms at level 1% |\n|---|--:|")
    for name, draw in nulls.items():
        tables = (draw(np.random.default_rng(seed)) for seed in range(trials))
        alarms = sum(pmle.factorize(table, threads=1).rank > 0 for table in tables)
        print(f"| {name} | {alarms / trials:.1%} |", flush=True)


def hapmap(path: Path) -> None:
    """The truth is the top five left singular vectors of all the SNPs."""
    file = np.load(path)
    G = np.where(file["G"] < 0, np.nan, file["G"])
    G = np.nan_to_num(G - np.nanmean(G, axis=0))
    G /= G.std(axis=0)
    truth = np.linalg.eigh(G @ G.T)[1][:, -5:]
    groups = np.unique([MERGED.get(name, name) for name in file["pop"]], return_inverse=True)[1]

    def subsets(count: int) -> Iterator[FloatArray]:
        for seed in range(SEEDS):
            yield G[:, np.random.default_rng(seed).choice(G.shape[1], count, replace=False)]

    print("\n| SNPs | PCA's error | `factorize` | Its own estimate |\n|---|--:|--:|--:|")
    for count in (500, 1000, 2000):
        errors = []
        for X in subsets(count):
            found = pmle.factorize(X, 5, threads=1)
            cosines = [canonical_cosines(rows, truth) for rows in (pca(X, 5), found.rows)]
            errors.append([np.sqrt(1 - np.mean(c**2)) for c in (*cosines, found.row_cosines)])
        print(f"| {count} |", *(f"{mean:.3f} |" for mean in np.mean(errors, axis=0)), flush=True)
    placed = []
    for X in subsets(250):
        found = pmle.cluster(X, 6, threads=1).labels
        table = np.eye(6)[found].T @ np.eye(6)[groups]
        placed.append(table[linear_sum_assignment(-table)].sum() / len(X))
    print(f"\nSix groups from 250 SNPs: {1 - np.mean(placed):.1%} misplaced")


def cases(folder: Path) -> Iterator[Case]:
    for name in ("10% non-zero", "three clusters", "Gaussian", "ten sparse factors"):
        X, U, _ = planted(seed=0, **CASES[name])
        large, rank = planted(seed=0, n=6325, p=3162, **CASES[name])[0], U.shape[1]
        runs = (partial(ours, X, rank), partial(pca, X, rank), partial(ours, X, rank, 2))
        yield Case(f"2000 x 1000, {name}", *runs, partial(ours, large, rank))
    for rank in (1, 10, 20):
        strong = planted(("normal", "sparse"), 0, strengths=np.linspace(12.5, 8, rank))[0]
        yield Case(f"2000 x 1000, {rank} strong", *(partial(f, strong, rank) for f in (ours, pca)))
    large = planted(("sparse", "sparse"), 0, 6325, 3162)[0]
    yield Case(
        "6325 x 3162", *(partial(f, large, 2) for f in (ours, pca)), partial(ours, large, 2, 2)
    )
    X = planted(("sparse", "sparse"), 0)[0]
    yield Case("2000 x 1000, rank chosen", partial(ours, X, None))
    gaps = planted(seed=0, **CASES["sparse, 30% missing"])[0]
    yield Case("2000 x 1000, 30% missing", partial(ours, gaps, 2))
    small = planted(("sparse", "normal"), 0, 200, 50, (6, 4))[0]
    yield Case("200 x 50", partial(ours, small, 2), partial(pca, small, 2))
    random = np.random.default_rng(0)
    rows, columns = random.integers(50_000, size=2_000_000), random.integers(10_000, size=2_000_000)
    columns = np.where(random.random(len(rows)) < 0.3, columns // 3 * 3 + rows % 3, columns)
    words = sparse.csr_array((np.ones(len(rows)), (rows, columns)))
    yield Case("sparse counts, 50,000 x 10,000", partial(ours, words, 2), partial(pca, words, 2))
    np.savetxt(path := folder / "table.csv", X, "%.5f", ",")
    yield Case("pmle factorize, 2000 x 1000 as CSV", command("factorize", str(path), "--rank", "2"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--hapmap", type=Path)
    arguments = parser.parse_args()
    accuracy()
    print()
    with tempfile.TemporaryDirectory() as folder:
        report(cases(Path(folder)))
    if full_run():
        slow_peers()
        false_alarms()
    if arguments.hapmap:
        hapmap(arguments.hapmap)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):  # the peers get one thread too
        main()
