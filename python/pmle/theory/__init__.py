"""The large-N theory: the Parisi formula, and the independent routes to its value."""

from pmle.theory.functional import ParisiFunctional, parisi_functional
from pmle.theory.landscapes import Domain, Landscape, domain, landscape
from pmle.theory.predictions import FreeEnergy, Prediction
from pmle.theory.results import JointLaw, Maximizer, Multipliers, OrderParameter
from pmle.theory.solver import free_energy, psi, solve

__all__ = [
    "Domain",
    "FreeEnergy",
    "JointLaw",
    "Landscape",
    "Maximizer",
    "Multipliers",
    "OrderParameter",
    "ParisiFunctional",
    "Prediction",
    "domain",
    "free_energy",
    "landscape",
    "parisi_functional",
    "psi",
    "solve",
]
