"""pmle predict: a task's limiting accuracy, its baselines, and optionally a simulation."""

import argparse
import inspect

from pmle.cli.common_options import fields_of
from pmle.cli.forecast import predict
from pmle.cli.report import Report
from pmle.cli.simulation_options import add_simulation_arguments
from pmle.cli.task_options import add_task_arguments

_EXAMPLES = """\
Predict how close an estimate comes to the planted vector as N grows.

examples:
  pmle predict --snr 1.5 --simulate 2500
  pmle predict --snr 1.5 --loss gaussian:snr=3 --space interval:-1,1
  pmle predict --snr 2 --model t:df=3 --loss huber:delta=1
  pmle predict --snr 1 --model bernoulli:p=0.3 --loss gaussian --alpha auto
  pmle predict --snr 25 --signal sparse-rademacher:rho=0.04
  pmle predict --beta 1,0,0,0 --tol 1e-10
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = _EXAMPLES
    add_task_arguments(parser)
    add_simulation_arguments(parser)


def run(arguments: argparse.Namespace) -> Report:
    found = predict(**fields_of(arguments, *inspect.signature(predict).parameters))
    return Report(found.summary(), found.to_dict())
