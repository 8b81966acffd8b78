import threading
from concurrent.futures import CancelledError

import pytest

from pmle._parallel import run_all


def test_a_failure_stops_the_jobs_that_have_begun():
    begun, failed, stopped = threading.Event(), threading.Event(), threading.Event()

    def job(index):
        if index == 0:
            begun.wait()
            raise ValueError("first")
        begun.set()
        try:
            run_all(lambda _: failed.wait(), 1000, 1, "steps")
        except CancelledError:
            stopped.set()

    with pytest.raises(ValueError, match="first"):
        run_all(job, 2, 2, "jobs")
    failed.set()
    assert stopped.wait(30)
