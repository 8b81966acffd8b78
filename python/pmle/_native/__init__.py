"""The compiled engines, in the fastest build that this processor runs.

Each instruction-set level has its own folder. Putting one on the package's path makes
`from pmle._native import search` load that level's build.
"""

import os
from typing import TYPE_CHECKING

# Read once, as OpenMP does: starting a local Dask cluster sets it to 1 in this process too. It may
# list a number for each level of nesting, and a bad one is ignored.
_SETTING = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
REQUESTED_THREADS = int(_SETTING) if _SETTING.isdecimal() else 0

# The runtime reads the environment once, as it starts, so these changes last only until then.
_SAVED = {name: os.getenv(name) for name in ("GOMP_SPINCOUNT", "OMP_NUM_THREADS")}
if not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
    # An idle thread spins for milliseconds by default, which on a busy machine can make two threads
    # many times slower than one.
    os.environ["GOMP_SPINCOUNT"] = "1000"
if not REQUESTED_THREADS:
    os.environ.pop("OMP_NUM_THREADS", None)  # LLVM's runtime aborts on a bad one
_CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
try:
    from pmle._native import cpu

    _BOUND_CORES = cpu.bound_cores()  # LLVM's runtime starts at the first call
finally:
    for _name, _text in _SAVED.items():
        if _text is None:
            os.environ.pop(_name, None)
        else:
            os.environ[_name] = _text

# Under OMP_PROC_BIND or OMP_PLACES the runtime binds this thread to one core as it loads, and
# Python's threads and child processes would inherit that. OpenMP's own threads stay bound.
if _CORES and _BOUND_CORES:
    os.sched_setaffinity(0, _CORES | _BOUND_CORES)

_FOLDER = os.path.dirname(cpu.__file__)
LEVELS = tuple(name for name in cpu.levels() if os.path.isdir(os.path.join(_FOLDER, name)))
LEVEL = os.environ.get("PMLE_SIMD") or (LEVELS or cpu.levels())[0]
if LEVEL in LEVELS:
    __path__.append(os.path.join(_FOLDER, LEVEL))
elif not TYPE_CHECKING:

    def __getattr__(engine: str) -> None:
        """Fail once an engine is needed, where the command line can report it in one line."""
        if LEVEL not in cpu.levels():
            runs = ", ".join(cpu.levels())
            raise ImportError(f"PMLE_SIMD is {LEVEL!r}, but this machine runs only {runs}")
        asker = "PMLE_SIMD names" if os.environ.get("PMLE_SIMD") else "this processor runs"
        raise ImportError(
            f"pmle was built without the instruction set {LEVEL!r}, which {asker}. To build for "
            "every processor, install it again with: pip install . -C cmake.define.PMLE_LEVELS=all"
        )
