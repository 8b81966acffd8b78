"""What every benchmark script shares: a case, how it is timed, and how it is printed."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

_BUDGET_SECONDS = 0.15
_MAX_REPEATS = 25
_LONG_SECONDS = 1.0
# run_all.py sets these from --cpu and --only.
_CPU = bool(os.environ.get("PMLE_BENCH_CPU"))
_ONLY = os.environ.get("PMLE_BENCH_ONLY", "")


@dataclass(frozen=True)
class Case:
    """One call to time. Build its inputs before making the case, so that they are not timed."""

    name: str
    run: Callable[[], object]  # on one thread
    baseline: Callable[[], object] | None = None  # a peer or slow method, at equal accuracy
    two_threads: Callable[[], object] | None = None  # the same call on two threads
    ten_times: Callable[[], object] | None = None  # the same call at ten times the size
    full_only: bool = False  # too long for a quick run


def threaded(
    name: str,
    call: Callable[..., object],
    baseline: Callable[[], object] | None = None,
    ten_times: Callable[..., object] | None = None,
) -> Case:
    """The case of a call that takes `threads`, as `ten_times` must too."""
    larger = ten_times and partial(ten_times, threads=1)
    return Case(name, partial(call, threads=1), baseline, partial(call, threads=2), larger)


def growing(name: str, call: Callable[[Any], object], small: object, large: object) -> Case:
    """The case of a call on one input, and on another of ten times the size."""
    return Case(name, partial(call, small), ten_times=partial(call, large))


def python(*words: str | Path) -> Callable[[], object]:
    """A run of a new interpreter."""
    return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)


def command(*words: str | Path) -> Callable[[], object]:
    """A run of the command line, start-up included."""
    return python("-m", "pmle", *words)


def clock() -> float:
    """Wall time; or with --cpu, the processor time of this process and its children."""
    if not _CPU:
        return time.perf_counter()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(run: Callable[[], object]) -> float:
    """The median time. Unless a call is long it is repeated, and its cold run is dropped."""
    times: list[float] = []
    while len(times) < _MAX_REPEATS and sum(times[1:]) < _BUDGET_SECONDS:
        if times and times[0] > _LONG_SECONDS:
            break
        start = clock()
        run()
        times.append(clock() - start)
    return statistics.median(times[1:] or times)


def _resident_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def _seconds_and_megabytes(run: Callable[[], object]) -> tuple[float, float | None]:
    """Also the peak memory that the call adds, where Linux can tell it."""
    try:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    except OSError:
        return seconds(run), None
    before = _resident_megabytes("VmRSS")
    return seconds(run), max(_resident_megabytes("VmHWM") - before, 0.0)


def full_run() -> bool:
    """Whether the long cases were asked for."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--full", action="store_true")
    return bool(parser.parse_known_args()[0].full)


def gain(ratio: float) -> str:
    """The cell for a second thread's gain, which processor time does not show."""
    return "" if _CPU else f"{ratio:.2f}"


def report(cases: Iterable[Case]) -> None:
    """Time the cases and print a Markdown table, a row at a time."""
    print("| Case | ms | Baseline / ours | Added MB | 10x size / 1x | Gain of 2 threads |")
    print("|---|--:|--:|--:|--:|--:|")
    for case in cases:
        if (case.full_only and not full_run()) or _ONLY not in case.name:
            continue
        ours, megabytes = _seconds_and_megabytes(case.run)
        cells = [
            case.name,
            f"{1e3 * ours:.3g}" if ours < 1 else f"{1e3 * ours:.0f}",
            f"{seconds(case.baseline) / ours:.1f}" if case.baseline else "",
            "" if megabytes is None else f"{megabytes:.0f}",
            f"{seconds(case.ten_times) / ours:.1f}" if case.ten_times else "",
            gain(ours / seconds(case.two_threads)) if case.two_threads and not _CPU else "",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
