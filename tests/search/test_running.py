"""Threads, time limits, interruption, fork and memory."""

import _thread
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pmle import Finite, Interval, ground_state
from search.oracle import goe

COUPLINGS = goe(200)


def search(seed):
    return ground_state(COUPLINGS, effort=0.3, seed=seed, threads=2).restart_states


@pytest.mark.parametrize("space", [Finite([-1, 1]), Finite([-1, 0, 1]), Interval(-1, 1)], ids=str)
def test_one_seed_gives_one_answer_for_any_thread_count(space):
    couplings = goe(800)
    first, *others = (
        ground_state(couplings, space, 0.4, 7, threads, quartic=1e-3) for threads in (1, 2, 5)
    )
    for other in others:
        assert np.array_equal(other.restart_states, first.restart_states)
        assert other.value == first.value


def test_calls_from_several_python_threads():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(search, range(8)))
    assert all(np.array_equal(states, search(seed)) for seed, states in enumerate(together))
    assert not np.array_equal(together[0], together[1])


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_search():
    expected = search(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(search, (0,)).get(60), expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_time_limit_hurries_the_search_to_a_good_end(threads):
    hurried = ground_state(COUPLINGS, effort=1e9, threads=threads, time_limit=0.3)
    assert hurried.status == "time_limit"
    assert hurried.value > 0.98 * ground_state(COUPLINGS).value


def test_the_shortest_limit_still_gives_a_feasible_state():
    found = ground_state(COUPLINGS, Finite([0, 1]), time_limit=1e-9, size=20)
    assert (found.status, found.x.sum()) == ("time_limit", 20)


def test_a_generous_limit_changes_nothing():
    found = ground_state(COUPLINGS, time_limit=1e4)
    assert found.status == "heuristic"
    assert np.array_equal(found.restart_states, ground_state(COUPLINGS).restart_states)


@pytest.mark.parametrize("options", [{"effort": 1e9}, {"method": "exact"}])
def test_ctrl_c_stops_the_search(options):
    # The timer can only fire if the search has released the GIL.
    threading.Timer(0.15, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ground_state(COUPLINGS, threads=2, time_limit=600, **options)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_search_adds_a_fraction_of_the_matrix():
    script = """
import numpy as np, pmle
def peak():
    return 1024 * int(next(s for s in open("/proc/self/status") if "VmHWM" in s).split()[1])
pmle.ground_state(np.ones((2, 2)))
matrix = np.ones((3000, 3000))
matrix[0, 1] = matrix[1, 0] = 1e9
before = peak()
pmle.ground_state(matrix, effort=0.01)
print((peak() - before) / matrix.nbytes)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert float(run.stdout) < 0.35  # two bytes an entry is 0.25
