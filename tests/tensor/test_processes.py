"""Ctrl-C, fork, Python threads and pickling."""

import _thread
import multiprocessing
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pmle import tensor

Y = tensor.sample(200, 30, 2, 0.0)[0]

LONG_CALLS = {
    "exact": lambda threads: tensor.mle(Y, 30, time_limit=30, threads=threads),
    "heuristic": lambda threads: tensor.mle(Y, 30, method="heuristic", effort=1e3, threads=threads),
    "posterior": lambda threads: tensor.posterior(Y, 6, 1.0, threads=threads),
    "curves": lambda threads: tensor.curves(200, 6, 2, 1, 2, method="posterior", threads=threads),
    "mep": lambda threads: tensor.curves(200, 9, 2, 1, 10_000, threads=threads),
    "prior": lambda threads: tensor.FinitePrior(np.eye(200)).curves(1, 10**7, threads=threads),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_long_work(name, threads):
    start = time.monotonic()
    timer = threading.Timer(0.05, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            LONG_CALLS[name](threads)
    finally:
        timer.cancel()
    assert time.monotonic() - start < 5  # each would run for much longer


def threaded_results(_=None):
    return (
        tensor.mle(Y, 9, threads=2).support.tolist(),
        tensor.posterior(Y[:120, :120], 4, 9.0, threads=2).log_evidence,
        tensor.curves(12, 3, 2, 1, 200, threads=2).mep.tolist(),
    )


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_in_a_forked_child():
    expected = threaded_results()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded_results).get(timeout=60) == expected


def test_works_from_several_python_threads():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(threaded_results, range(3))) == [threaded_results()] * 3


def test_every_result_pickles():
    for result, name in [
        (tensor.mle(Y, 3), "x"),
        (tensor.posterior(Y, 2, 9.0), "top_s"),
        (tensor.curves(9, 2, 2, [1, 2], 10), "kl"),
        (tensor.overlap_condition(20, 5, 2), "slack"),
        (tensor.sparsity_conditions(20, 5, 2), "mep_ratio"),
        (tensor.FinitePrior(np.eye(3)), "rows"),
    ]:
        copy = pickle.loads(pickle.dumps(result))
        np.testing.assert_array_equal(getattr(copy, name), getattr(result, name))
