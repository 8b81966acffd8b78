"""Picks the subcommand, prints its report, and turns failures into one line."""

import argparse
import gc
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

COMMANDS = {
    "predict": "predict an estimator's accuracy, and optionally simulate it",
    "fit": "find the estimate for a matrix in a file",
    "cluster": "find the groups in a graph, a matrix or a table",
    "factorize": "find the factors of a table of items by features",
    "search": "find the largest cut of a graph, or the ground state of an Ising model or QUBO",
    "plan": "the error to expect in a graph of two groups, and the size that a target needs",
    "sweep": "predict or simulate over a grid of parameters",
    "verify": "compute one task by every route and compare the answers",
    "tensor": "sparse tensor PCA: fit a tensor, or compute error curves",
    "reproduce": "recompute the papers' table and figures",
}
_EXPLAINED = (ValueError, TypeError, OSError, MemoryError, ImportError, ArithmeticError)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # By default argparse takes -1,0,1 for an option, because it is not a single number.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"pmle {version('pmle')}")
        parser.exit()


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pmle",
        description="Find a low-rank signal in a noisy matrix, and say how accurate it is.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        # Importing only the chosen command keeps start-up short.
        if name == chosen:
            module = importlib.import_module(f"pmle.cli.{name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print the result as JSON")
            command.set_defaults(run=module.run)
    return parser


def _cause(error: Exception) -> str:
    """Our own errors explain themselves. Any other, as from a user's function, needs its place."""
    if isinstance(error, _EXPLAINED):
        return str(error) or type(error).__name__
    import traceback

    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__}: {error} (in {frame.f_code.co_filename}, line {line})"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's code
    try:
        arguments = build_parser(words[0] if words else None).parse_args(words)
        report = arguments.run(arguments)
        print(report.to_json() if arguments.json else report.text, flush=True)
    except KeyboardInterrupt:
        print("pmle: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has gone; without this, the flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        print(f"pmle: error: {' '.join(_cause(error).split())}", file=sys.stderr)
        return 1
    return int(report.exit_code)


def program() -> int:
    """`main` in a process of its own.

    Most objects there belong to the modules and last until the end. Searching them for garbage,
    during the imports and again at exit, would take a quarter of a short command's time.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    try:
        return main()
    finally:
        gc.freeze()
