"""Times every public call, the command line and the C++ kernels, and prints Markdown tables.

Usage: python bench/run_all.py [--full]. --full adds the long cases, N = 20,000 among them.
"""

import importlib.util
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import full_run, seconds
from pmle import _native

FOLDER = Path(__file__).parent
SCRIPTS = (
    "parisi",
    "cascades",
    "search",
    "models",
    "fitting",
    "graphs",
    "clustering",
    "tables",
    "files",
    "tasks",
    "rows",
    "decisions",
    "tensors",
)
SEARCH_SIZES = ("10", "250", "2500")
PEERS = ("openjij", "simulated_bifurcation")


def section(title: str, *command: str | Path) -> None:
    print(f"\n## {title}\n", flush=True)
    # Cases that are meant for one thread must not borrow the BLAS's.
    variables = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PMLE_PROGRESS": "0"}
    subprocess.run(command, check=True, env=variables)


def import_seconds(code: str) -> float:
    return seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True))


def main() -> None:
    print(f"# {platform.machine()}, {os.cpu_count()} cores, build {_native.LEVEL}\n")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    numpy = import_seconds("import numpy")
    for code in ("import pmle", "from pmle import solve", "from pmle import Task, fit"):
        print(f"- `{code}` takes {import_seconds(code) / numpy:.2f} times `import numpy`")
    full = ["--full"] if full_run() else []
    for script in SCRIPTS:
        section(f"bench/{script}.py", sys.executable, FOLDER / f"{script}.py", *full)
    if all(importlib.util.find_spec(peer) for peer in PEERS):
        section("bench/search_peers.py", sys.executable, FOLDER / "search_peers.py")
    else:
        print('\nThe peers were left out: install them with pip install ".[bench]"')
    with tempfile.TemporaryDirectory() as build:
        configure = ["-S", FOLDER.parent, "-B", build, f"-DPython_EXECUTABLE={sys.executable}"]
        for arguments in (configure, ["--build", build, "--parallel", str(os.cpu_count())]):
            subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
        for binary in sorted(Path(build).glob("bench_*")):
            section(binary.name, binary, *(SEARCH_SIZES if "search" in binary.name else full))


if __name__ == "__main__":
    main()
