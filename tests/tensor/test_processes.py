"""Ctrl-C and fork."""

import _thread
import multiprocessing
import threading
import time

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


def threaded_results():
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
