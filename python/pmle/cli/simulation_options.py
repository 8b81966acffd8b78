"""The options on how to compute, which pmle predict and pmle sweep share."""

import argparse

from pmle.cli.common_options import add_common
from pmle.theory.solver import DEFAULT_TOLERANCE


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
    group.add_argument(
        "--start",
        choices=("random", "truth"),
        default="random",
        help="'truth' also starts a search at the planted vector, which no real estimator can do",
    )
    add_common(group, "--effort", "--threads", "--seed")
