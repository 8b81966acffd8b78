"""Models and losses g(y, w), and the four information parameters of a pair of them."""

from pmle.models.base import Model
from pmle.models.discrete import Bernoulli, Poisson, Signs, SparseRademacher
from pmle.models.estimates import InformationEstimate, estimate_information
from pmle.models.likelihood import Likelihood, ModelLike, as_model
from pmle.models.location import Additive, Gaussian, Huber
from pmle.models.parameters import InformationReport, information, information_report
from pmle.models.transformed import Transformed
from pmle.models.universal import Noiseless, Quadratic

__all__ = [
    "Additive",
    "Bernoulli",
    "Gaussian",
    "Huber",
    "InformationEstimate",
    "InformationReport",
    "Likelihood",
    "Model",
    "ModelLike",
    "Noiseless",
    "Poisson",
    "Quadratic",
    "Signs",
    "SparseRademacher",
    "Transformed",
    "as_model",
    "estimate_information",
    "information",
    "information_report",
]
