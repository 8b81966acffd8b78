"""Holds the solver's error bounds against certificates and tighter solves, on random problems
with heat, mixtures, fields, far points and rare signals.

Usage: bounds.py [COUNT [FIRST_SEED [STRIDE]]]. One problem in STRIDE gets the costly checks, by
its certificate and by chords in temperature. The memory is read from Linux and glibc.
"""

import ctypes
import multiprocessing
import re
import signal
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from theory import laws

#: What one default solve may take. The memory is that of the whole process.
MOST_SECONDS, MOST_MEGABYTES = 2, 200
#: Processor time for one problem and the solves that check it.
HANG_SECONDS = 5


def give_up(*_: object) -> None:
    raise TimeoutError


def trial(seed: int, stride: int) -> tuple[str, float, float]:
    """The verdict on one problem, and the processor time and memory of its default solve."""
    setting = laws.random_setting(seed)
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    ctypes.CDLL(None).malloc_trim(0)  # gives back what the last problem's checks used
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
            laws.check_bounds(setting, found, thorough=seed % stride == 0)
    except AssertionError as error:
        verdict = f"failed against the {error}"
    except (TimeoutError, ValueError) as error:
        verdict = f"unchecked after {error!r}"
    if verdict != "right" or seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES:
        print(f"seed {seed}: {verdict}, {seconds:.1f} s, {megabytes:.0f} MB: {setting}", flush=True)
    return verdict, seconds, megabytes


def main(count: int = 5000, first: int = 200_000, stride: int = 5) -> int:
    with multiprocessing.Pool() as pool:
        trials = pool.map(partial(trial, stride=stride), range(first, first + count), chunksize=1)
    verdicts, seconds, megabytes = zip(*trials, strict=True)
    print(dict(Counter(verdicts)))
    print("ms at the median, 90%, 99% and worst:", np.percentile(seconds, [50, 90, 99, 100]) * 1e3)
    print(f"most memory: {max(megabytes):.0f} MB")
    too_costly = max(seconds) > MOST_SECONDS or max(megabytes) > MOST_MEGABYTES
    return too_costly or any(verdict.startswith("failed") for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
