"""What goes with `factorize`: its result's methods, `TableDesign`, and the scikit-learn estimators.

Ten times the size is in rows.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import pmle
from harness import Case, growing, report, threaded
from pmle._arguments import FloatArray
from pmle.sklearn import BlockClustering, EmpiricalBayesPCA
from table_problems import planted


def result_cases(tables: list[FloatArray], folder: Path) -> Iterator[Case]:
    yield growing("as_table of a frame", pmle.as_table, *map(pd.DataFrame, tables))
    results = [pmle.factorize(table, 2) for table in tables]
    yield growing("Factorization.transform", results[0].transform, *tables)
    for name, call in {
        "Factorization.reconstruct": pmle.Factorization.reconstruct,
        "Factorization.spectrum": partial(pmle.Factorization.spectrum, threads=1),
        "Factorization.to_frame": pmle.Factorization.to_frame,
        "Factorization.to_csv": lambda found: found.to_csv(folder / "rows.csv"),
    }.items():
        yield growing(name, call, *results)


def design_cases() -> Iterator[Case]:
    design = pmle.TableDesign(0.08, pmle.Signal.rademacher(), pmle.Signal.sparse_rademacher(0.3))
    yield Case("TableDesign.predict", partial(design.predict, 1000, 300))
    yield Case("TableDesign.required_rows", partial(design.required_rows, 0.5, 300))
    yield Case("TableDesign.required_columns", partial(design.required_columns, 0.9, 1000))
    yield growing("TableDesign.sample", partial(design.sample, columns=300), 1000, 10_000)
    yield threaded("TableDesign.simulate, 8 trials", partial(design.simulate, 1000, 300))


def estimator_cases(tables: list[FloatArray]) -> Iterator[Case]:
    factors, groups = EmpiricalBayesPCA(2, n_jobs=1), BlockClustering(3, n_jobs=1)
    for name, ours, peer in (
        ("EmpiricalBayesPCA.fit (baseline: PCA)", factors, PCA(2, random_state=0)),
        ("BlockClustering.fit (baseline: KMeans)", groups, KMeans(3, n_init=10, random_state=0)),
    ):
        small, large = (partial(ours.fit, table) for table in tables)
        yield Case(name, small, partial(peer.fit, tables[0]), ten_times=large)
        small()
    yield growing("EmpiricalBayesPCA.transform", factors.transform, *tables)
    scores = map(factors.transform, tables)
    yield growing("EmpiricalBayesPCA.inverse_transform", factors.inverse_transform, *scores)
    yield growing("BlockClustering.transform", groups.transform, *tables)
    yield growing("BlockClustering.predict", groups.predict, *tables)


def cases() -> Iterator[Case]:
    tables = [
        planted(("clusters", "normal"), 0, n, 300, [0.15 * n**0.5] * 2)[0] for n in (1000, 10_000)
    ]
    with tempfile.TemporaryDirectory() as folder:
        yield from result_cases(tables, Path(folder))
    yield from design_cases()
    yield from estimator_cases(tables)


if __name__ == "__main__":
    print("The table is 1000 x 300.\n")
    with threadpool_limits(1):
        report(cases())
