"""Tasks, which join the theory to data: sampling, simulation and comparison."""

from pmle.tasks.extrapolation import Extrapolation
from pmle.tasks.simulation import Average, Simulation
from pmle.tasks.task import Task

__all__ = ["Average", "Extrapolation", "Simulation", "Task"]
