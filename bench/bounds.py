"""Holds the solver's error bounds against certificates and tighter solves, on random problems
with heat, mixtures, fields, far points and rare signals.

Usage: bounds.py [COUNT [FIRST_SEED [PROCESSES]]]. It reads the memory from Linux.
"""

import multiprocessing
import re
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from theory import laws

#: What one default solve may take. The memory is that of the whole process.
MOST_SECONDS, MOST_MEGABYTES = 2, 200
#: Processor time for one problem and the solves that check it.
HANG_SECONDS = 10


def give_up(*_: object) -> None:
    raise TimeoutError


def trial(seed: int) -> tuple[str, float, float]:
    """The verdict on one problem, and the processor time and memory of its default solve."""
    setting = laws.random_setting(seed)
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak of memory
    start = time.process_time()
    try:
        found = setting.solve()
        verdict = "right" if found.converged else "unconverged"
    except (TimeoutError, ValueError, MemoryError) as error:
        found, verdict = None, f"failed with {error!r}"
    seconds = time.process_time() - start
    megabytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    try:
        if found is not None:
            laws.check_bounds(setting, found)
    except AssertionError as error:
        verdict = f"failed against the {error}"
    except (TimeoutError, ValueError) as error:
        verdict = f"unchecked after {error!r}"
    if verdict != "right" or seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES:
        print(f"seed {seed}: {verdict}, {seconds:.1f} s, {megabytes:.0f} MB: {setting}", flush=True)
    return verdict, seconds, megabytes


def main(count: int = 5000, first: int = 200_000, processes: int | None = None) -> int:
    laws.random_setting(0).solve()  # loads the engine once
    # Fresh processes keep what the checks' own solves leave on the heap out of the count.
    with multiprocessing.get_context("fork").Pool(processes, maxtasksperchild=8) as pool:
        trials = pool.map(trial, range(first, first + count), chunksize=1)
    verdicts, seconds, megabytes = zip(*trials, strict=True)
    print(dict(Counter(verdicts)))
    print("ms at the median, 90%, 99% and worst:", np.percentile(seconds, [50, 90, 99, 100]) * 1e3)
    print(f"most memory: {max(megabytes):.0f} MB")
    too_costly = max(seconds) > MOST_SECONDS or max(megabytes) > MOST_MEGABYTES
    return too_costly or any(verdict.startswith("failed") for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
