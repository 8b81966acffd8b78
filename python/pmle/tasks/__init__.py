"""Tasks, which join the theory to data: sampling, simulation and comparison."""

from pmle.tasks.best_rank_one import LeastSquares, least_squares
from pmle.tasks.comparison import Equivalence, equivalence, universal_task
from pmle.tasks.extrapolation import Extrapolation
from pmle.tasks.layout import Layout
from pmle.tasks.simulation import Average, Simulation
from pmle.tasks.task import Task

__all__ = [
    "Average",
    "Equivalence",
    "Extrapolation",
    "Layout",
    "LeastSquares",
    "Simulation",
    "Task",
    "equivalence",
    "least_squares",
    "universal_task",
]
