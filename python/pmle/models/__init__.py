"""Models and losses g(y, w), and the four information parameters of a pair of them."""

from pmle.models.base import Model
from pmle.models.discrete import Bernoulli, Poisson, Signs, SparseRademacher
from pmle.models.likelihood import Likelihood, as_model
from pmle.models.location import Additive, Gaussian, Huber
from pmle.models.parameters import InformationReport, information, information_report
from pmle.models.transformed import Transformed

__all__ = [
    "Additive",
    "Bernoulli",
    "Gaussian",
    "Huber",
    "InformationReport",
    "Likelihood",
    "Model",
    "Poisson",
    "Signs",
    "SparseRademacher",
    "Transformed",
    "as_model",
    "information",
    "information_report",
]
