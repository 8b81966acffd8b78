"""The compiled engines, in the fastest build that this processor runs.

Each instruction-set level has its own folder. Putting one on the package's path makes
`from pmle._native import search` load that level's build.
"""

import os

from pmle._native import cpu

_FOLDER = os.path.dirname(cpu.__file__)
LEVELS = tuple(name for name in cpu.levels() if os.path.isdir(os.path.join(_FOLDER, name)))
LEVEL = os.environ.get("PMLE_SIMD") or LEVELS[0]
if LEVEL not in LEVELS:
    raise ImportError(f"PMLE_SIMD is {LEVEL!r}, but this machine runs only {', '.join(LEVELS)}")
__path__.append(os.path.join(_FOLDER, LEVEL))
