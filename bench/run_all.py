"""Times every public call, command and C++ binary, and prints Markdown tables.

tests/package/test_benchmarks.py fails if a public call or a command has no row here.
"""

import argparse
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

from pmle import _native

FOLDER = Path(__file__).resolve().parent
BUILD = FOLDER.parent / "build" / "bench"
# Each section's script and its arguments. The last section, "binaries", is of the C++ programs.
SECTIONS = {
    "small_calls": "small_calls.py",
    "commands": "commands.py",
    "parisi": "parisi.py",
    "rows": "rows.py",
    "cascades": "cascades.py",
    "models": "models.py",
    "tasks": "tasks.py",
    "decisions": "decisions.py",
    "search": "search.py",
    "fitting": "fitting.py",
    "graphs": "graphs.py",
    "clustering": "clustering.py",
    "clustering_peers": "clustering.py peers",
    "tables": "tables.py",
    "table_methods": "table_methods.py",
    "files": "files.py",
    "tensors": "tensors.py",
}
# These take minutes, so they run only when they are named, or with --full.
LONG_SECTIONS = {"search_peers": "search_peers.py"}
SEARCH_SIZES = ("10", "250", "2500")


def commands(section: str, full: list[str]) -> list[list[str | Path]]:
    if section != "binaries":
        script, *words = (SECTIONS | LONG_SECTIONS)[section].split()
        return [[sys.executable, FOLDER / script, *words, *full]]
    configure = ["-S", FOLDER.parent, "-B", BUILD, f"-DPython_EXECUTABLE={sys.executable}"]
    for arguments in (configure, ["--build", BUILD, "--parallel", str(os.cpu_count())]):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    binaries = sorted(BUILD.glob("bench_*"))
    return [[path, *(SEARCH_SIZES if "search" in path.name else full)] for path in binaries]


def main() -> int:
    names = [*SECTIONS, "binaries", *LONG_SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(names))
    parser.add_argument("--full", action="store_true", help="add the long cases and sections")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows whose names hold it")
    parser.add_argument("--cpu", action="store_true", help="use processor time, on a busy machine")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in names]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(names)}")

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    os.environ.update(
        OPENBLAS_NUM_THREADS="1",  # cases that are meant for one thread must not borrow the BLAS's
        PMLE_PROGRESS="0",
        PMLE_BENCH_CPU="1" * arguments.cpu,
        PMLE_BENCH_ONLY=arguments.only,
    )
    print(f"# {platform.machine()}, {os.cpu_count()} cores, build {_native.LEVEL}")
    failed = []
    default = [name for name in names if arguments.full or name not in LONG_SECTIONS]
    for section in arguments.sections or default:
        print(f"\n## {section}\n", flush=True)
        start = time.perf_counter()
        for command in commands(section, ["--full"] * arguments.full):
            if subprocess.run(command).returncode:
                failed.append(section)
            print(flush=True)
        print(f"This section took {time.perf_counter() - start:.0f} s.", flush=True)
    if failed:
        print(f"These sections failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
