import threading
from concurrent.futures import CancelledError

import pytest

from pmle._parallel import keeping_threads, run_all


def test_ctrl_c_stops_the_jobs_that_have_begun():
    begun, interrupted, stopped = threading.Event(), threading.Event(), threading.Event()

    def job(_):
        if threading.current_thread() is threading.main_thread():
            begun.wait()
            raise KeyboardInterrupt
        begun.set()
        try:
            run_all(lambda _: interrupted.wait(), 1000, 1, "steps")
        except CancelledError:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        run_all(job, 2, 2, "jobs")
    interrupted.set()
    assert stopped.wait(30)


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_the_first_failure_in_order_is_raised(workers):
    def job(index):
        if index >= 7:
            raise ValueError(f"job {index}")

    with pytest.raises(ValueError, match=r"job 7$"):
        run_all(job, 100, workers, "jobs")


def test_nested_calls_share_threads_and_leave_none_behind():
    before = set(threading.enumerate())
    with keeping_threads(2):
        rows = run_all(lambda i: run_all(lambda j: (i, j), 3, 2, "inner"), 4, 2, "outer")
    assert rows == [[(i, j) for j in range(3)] for i in range(4)]
    assert set(threading.enumerate()) <= before
