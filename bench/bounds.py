"""Holds the solver's error bounds against certificates and tighter solves, on random problems
with heat, mixtures, fields, far points and rare signals.

Usage: bounds.py [COUNT [FIRST_SEED]]. The memory is read from Linux and glibc.
"""

import ctypes
import re
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from theory import laws

#: What one default solve may take. The memory is that of the whole process.
MOST_SECONDS, MOST_MEGABYTES = 2, 200
#: Processor time for one problem and the solves that check it.
HANG_SECONDS = 60

Costs = dict[str, list[tuple[float, float]]]


def give_up(*_: object) -> None:
    raise TimeoutError


@contextmanager
def measured(costs: list[tuple[float, float]]) -> Iterator[None]:
    """Appends the processor time of the block, and its peak of memory in MB."""
    ctypes.CDLL(None).malloc_trim(0)  # gives back what earlier work used
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    start = time.process_time()
    try:
        yield
    finally:
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        costs.append((time.process_time() - start, int(peak) / 1024))


def verdict_on(setting: laws.Setting, costs: Costs) -> str:
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        with measured(costs["solve"]):
            found = setting.solve()
        with measured(costs["certificate"]):
            proved = found.certificate()
        laws.check_bounds(setting, found, proved)
    except (AssertionError, TimeoutError, ValueError, MemoryError) as error:
        return f"failed with {error!r}"
    return "right" if found.converged else "unconverged"


def main(count: int = 5000, first: int = 2_200_000) -> int:
    signal.signal(signal.SIGVTALRM, give_up)
    costs: Costs = defaultdict(list)
    verdicts: Counter[str] = Counter()
    for seed in range(first, first + count):
        setting = laws.random_setting(seed)
        verdict = verdict_on(setting, costs)
        seconds, megabytes = costs["solve"][-1]
        if seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES:
            verdict = f"failed by its cost; otherwise {verdict}"
        if verdict != "right":
            print(f"seed {seed}: {verdict}, {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
        verdicts[verdict] += 1
    print(dict(verdicts))
    for call, each in costs.items():
        seconds, megabytes = np.percentile(each, [50, 90, 99, 100], axis=0).T
        print(f"{call}, at the median, 90%, 99% and worst:")
        print(f"  ms {np.round(seconds * 1e3, 1)}, MB {megabytes.round()}")
    return any(verdict.startswith("failed") for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
