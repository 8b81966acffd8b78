"""Holds the solver to its laws on many random problems. Usage: stress.py [COUNT [FIRST_SEED]]"""

import signal
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import pmle

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from theory import laws

#: Processor time for one problem and the dozens of solves that check it.
HANG_SECONDS = 120


def give_up(*_: object) -> None:
    raise TimeoutError


def trial(seed: int) -> tuple[str, float]:
    """The verdict on one problem, and the processor time of its plain solve."""
    problem = laws.random_problem(seed, decades=8)
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    seconds = float(HANG_SECONDS)
    try:
        start = time.thread_time()
        pmle.solve(*problem)
        seconds = time.thread_time() - start
        verdict = "right" if laws.check(problem).converged else "unconverged"
    except TimeoutError:
        verdict = "failed to end"
    except (AssertionError, ValueError) as error:
        verdict = f"failed {traceback.extract_tb(error.__traceback__)[-1].name}"
    if verdict != "right":
        print(f"seed {seed}: {verdict}: {problem}", flush=True)
    return verdict, seconds


def main(count: int = 2000, first: int = 0) -> int:
    with ProcessPoolExecutor() as pool:
        verdicts, seconds = zip(*pool.map(trial, range(first, first + count)), strict=True)
    print(dict(Counter(verdicts)))
    print("ms at the median, 90%, 99% and worst:", np.percentile(seconds, [50, 90, 99, 100]) * 1e3)
    return any(verdict.startswith("failed") for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
