"""The fixed cost of every public name, on the small inputs of the package's own tests."""

import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from harness import Case, report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from package.public_calls import CALLS

if __name__ == "__main__":
    with threadpool_limits(1):
        report(Case(name, call) for name, call in CALLS.items())
