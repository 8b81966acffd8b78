"""The options on how to compute, which pmle predict and pmle sweep share."""

import argparse
from typing import Any

from pmle.theory.solver import DEFAULT_TOLERANCE

_SHARED = ("trials", "seed", "effort", "start", "threads")


def add_simulation_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the computation")
    group.add_argument(
        "--tol",
        type=float,
        default=DEFAULT_TOLERANCE,
        help="the solver's relative tolerance (default: %(default)g)",
    )
    group.add_argument("--simulate", type=int, metavar="N", help="also fit sampled N x N matrices")
    group.add_argument("--trials", type=int, default=8, help="how many of them (default: 8)")
    group.add_argument("--seed", type=int, default=0, help="for sampling and search (default: 0)")
    group.add_argument("--effort", type=float, default=1.0, help="the search's work (default: 1)")
    group.add_argument(
        "--start",
        choices=("random", "truth"),
        default="random",
        help="'truth' also starts a search at the planted vector, which no real estimator can do",
    )
    group.add_argument("--threads", type=int, help="default: OMP_NUM_THREADS, or every core")


def simulation_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in _SHARED}
