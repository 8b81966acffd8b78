"""A worker computes the task that was sent, or its row fails."""

import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

import pmle
from decisions.families import likelihood, spectral
from pmle.sweeps import sweep
from sweeps.clusters import local_cluster

GRID = {"snr": [2.0, 3.0, 4.0]}


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()  # so that it starts before any test adds to the path
        yield pool


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with local_cluster(1, tmp_path_factory.mktemp("dask")) as client:
        yield client


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def laws():
    class Parabola(stats.rv_continuous):
        def _pdf(self, x):
            return 1.5 * x * x

        def _ppf(self, level):
            return np.cbrt(2 * level - 1)

    frozen = {
        "continuous": stats.t(5, scale=2),
        "discrete": stats.poisson(2, loc=-2.5),
        "circular": stats.wrapcauchy(0.3, loc=-2, scale=0.5),
        "histogram": stats.rv_histogram(([1, 0, 2, 4], [-3, -1, 1, 3, 5]), density=False),
        "table": stats.rv_discrete(values=([-1.5, 0, 2.5], [0.2, 0.5, 0.3])),
        "subclass": Parabola(a=-1, b=1),
    }
    if not hasattr(stats, "Binomial"):  # before SciPy 1.16
        return frozen
    normal = stats.Normal(sigma=3)
    return frozen | {
        "list of parameters": stats.poisson_binom([0.2, 0.5, 0.7]),
        "normal": normal,
        "mixture": stats.Mixture([stats.Normal(), normal], weights=[0.7, 0.3]),
        "shifted": 0.5 * normal - 1,
        "truncated": stats.truncate(normal, -1, 2),
        "folded": abs(normal),
        "exponentiated": stats.exp(stats.Normal(sigma=0.3)),
        "order statistic": stats.order_statistic(normal, r=2, n=3),
        "made": stats.make_distribution(stats.gamma)(a=3),
        "binomial": stats.Binomial(n=4, p=0.3),
    }


@pytest.fixture(scope="module")
def every_law():
    """A family with each law as the noise and as the signal, its grid, and the local frame."""
    tasks = {
        name: pmle.Task(
            pmle.Additive(law, 4),
            pmle.Huber(2, 3),
            pmle.Signal.from_scipy(law),
            pmle.Finite([-1, 1]),
            "auto",
        )
        for name, law in laws().items()
    }

    def run(**where):
        # Copies, since a task keeps its information parameters and a worker should compute them.
        return sweep(lambda law: replace(tasks[law]), {"law": list(tasks)}, simulate=20, **where)

    return run, run(threads=1)


@pytest.mark.parametrize("executor", ["threads", "processes", "dask"])
def test_every_kind_of_scipy_law_gives_one_frame_on_every_executor(executor, every_law, request):
    run, expected = every_law
    assert not expected["failure"].any()
    frame = run(executor=request.getfixturevalue(executor))
    pd.testing.assert_frame_equal(frame, expected, check_exact=True)


def test_the_threads_of_blas_do_not_matter_and_are_given_back(every_law):
    run, expected = every_law
    for count in (1, 2):
        with threadpool_limits(count, "blas"):
            before = threadpool_info()
            assert run(threads=2).equals(expected) and threadpool_info() == before


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15")
def test_a_normal_law_keeps_its_width_in_a_model_and_in_a_closure(processes):
    law = stats.Normal(sigma=3)

    def family(model):
        return replace(likelihood(2), model=model, loss=model)

    models = [pmle.Additive(law, 2), pmle.Likelihood(lambda y, w: law.logpdf(y - 2 * w))]
    frame = sweep(family, {"model": models}, executor=processes)
    assert frame["cosine"].tolist() == [0, 0]
    assert frame["b1"].tolist() == pytest.approx([4 / 9, 4 / 9])


SOURCES = {
    "function": "def loss(y, w): return -GAIN * (y - w) ** 2",
    "class": """
import pmle
class Mine(pmle.Huber):
    def derivative(self, y, w): return GAIN * super().derivative(y, w)
loss = Mine(2, 1)""",
    "unpicklable": """
import threading
lock = threading.Lock()
def loss(y, w):
    with lock: return -GAIN * (y - w) ** 2""",
}


@pytest.fixture
def write_module(tmp_path, monkeypatch, request):
    """Writes and imports a module, and gives a family with its loss."""
    name = f"losses_{tmp_path.name}"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    request.addfinalizer(lambda: sys.modules.pop(name))

    def write(source, gain, workers=None):
        (tmp_path / f"{name}.py").write_text(source.replace("GAIN", gain))
        if workers is not None:
            # A builtin, since a worker cannot import these tests.
            code = f"import sys; sys.path.append({str(tmp_path)!r}); import {name}"
            workers.submit(exec, code, {}).result()
        sys.modules.pop(name, None)
        module = importlib.import_module(name)
        return lambda snr: replace(spectral(snr), loss=module.loss)

    return write


@pytest.mark.parametrize("executor", ["processes", "dask"])
@pytest.mark.parametrize("kind", ["function", "class"])
def test_a_module_edited_while_the_workers_live_runs_as_edited(
    kind, executor, write_module, tmp_path, request
):
    workers, file = request.getfixturevalue(executor), tmp_path / "sweep.jsonl"
    old = sweep(write_module(SOURCES[kind], "1", workers), GRID, executor=workers)
    family = write_module(SOURCES[kind], "0.5")
    expected = sweep(family, GRID)
    assert expected["b1"].tolist() == pytest.approx((old["b1"] / 4).tolist())
    assert sweep(family, GRID, executor=workers, file=file).equals(expected)
    assert sweep(family, GRID, file=file).equals(expected)


def test_a_module_that_the_workers_lack_is_sent_to_them(processes, write_module):
    family = write_module(SOURCES["function"], "1")
    assert sweep(family, GRID, executor=processes).equals(sweep(family, GRID))


def test_a_stale_module_that_cannot_be_sent_fails_and_saves_nothing(
    processes, write_module, tmp_path
):
    write_module(SOURCES["unpicklable"], "1", processes)
    family, file = write_module(SOURCES["unpicklable"], "0.5"), tmp_path / "sweep.jsonl"
    with pytest.warns(RuntimeWarning, match="3 of 3 .* not build the task .*task.loss.* Restart"):
        frame = sweep(family, GRID, executor=processes, file=file)
    assert frame["cosine"].isna().all() and not file.read_text()
