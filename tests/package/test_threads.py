"""Calls from several Python threads at once give the answers of serial calls."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from package.public_calls import CALLS, behaviour, contents

THREADS = 3


@pytest.fixture(autouse=True)
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(usual)


def at_once(work):
    start = threading.Barrier(THREADS)

    def run(_):
        start.wait()
        return work()

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


@pytest.mark.parametrize("name", CALLS)
def test_one_call_on_several_threads(name):
    found, expected = at_once(CALLS[name]), contents(CALLS[name]())
    np.testing.assert_equal(contents(found), [expected] * THREADS)


@pytest.mark.parametrize(
    "name", ["Transformed", "Likelihood", "Task", "parisi_functional", "fit", "tensor.posterior"]
)
def test_threads_share_an_object_that_computes_on_first_use(name):
    shared = CALLS[name]()
    found = at_once(lambda: behaviour(shared))
    np.testing.assert_equal(found, [behaviour(CALLS[name]())] * THREADS)


def test_different_engines_side_by_side():
    names = ["solve", "ground_state", "tensor.curves", "sample_functional", "Simulation", "Fit"]
    with ThreadPoolExecutor(len(names)) as pool:
        found = list(pool.map(lambda name: contents(CALLS[name]()), 2 * names))
    np.testing.assert_equal(found, 2 * [contents(CALLS[name]()) for name in names])
