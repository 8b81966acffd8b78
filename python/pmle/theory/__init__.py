"""The large-N theory: the Parisi formula, and the independent routes to its value."""

from pmle.theory.certificates import Certificate
from pmle.theory.functional import ParisiFunctional, parisi_functional
from pmle.theory.landscapes import Domain, Landscape, domain, landscape
from pmle.theory.predictions import FreeEnergy, Prediction
from pmle.theory.profiles import Profile, profile
from pmle.theory.results import FieldDensity, JointLaw, Maximizer, Multipliers, OrderParameter
from pmle.theory.solver import free_energy, psi, solve, spin_glass

__all__ = [
    "Certificate",
    "Domain",
    "FieldDensity",
    "FreeEnergy",
    "JointLaw",
    "Landscape",
    "Maximizer",
    "Multipliers",
    "OrderParameter",
    "ParisiFunctional",
    "Prediction",
    "Profile",
    "domain",
    "free_energy",
    "landscape",
    "parisi_functional",
    "profile",
    "psi",
    "solve",
    "spin_glass",
]
