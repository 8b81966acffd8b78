"""Least squares, the best rank-one approximation, under any model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import cast

from pmle._arguments import finite_number
from pmle._display import Displayed
from pmle.beta import Beta
from pmle.models import Gaussian, Model, ModelLike, as_model, information
from pmle.signals import Signal
from pmle.spaces import Space, SpaceLike
from pmle.tasks.task import Task


@dataclass(frozen=True)
class LeastSquares(Displayed):
    """The loss -(y - scale w)^2 / (2 sigma^2) on data from `model`.

    Attributes:
        model: The law of the data.
        mean: E Y under the null; plain least squares is well scored only when it is 0.
        sigma: The standard deviation of Y under the null.
        b_ls: E[Y g0'] / sigma; its square is at most the Fisher information.
    """

    model: Model
    mean: float
    sigma: float
    b_ls: float

    @property
    def rao_scale(self) -> float:
        """The scale sigma b_LS, at which b1 = b2 = b3 = b_LS^2."""
        return self.sigma * self.b_ls

    @property
    def uninformative(self) -> bool:
        """Whether the estimate is independent of the signal, at every scale and snr."""
        return self.b_ls == 0

    @property
    def efficiency(self) -> float:
        """The share of the model's Fisher information that least squares uses."""
        return min(self.b_ls**2 / self.model.fisher_information, 1.0) if self.b_ls else 0.0

    def loss(self, scale: float | None = None) -> Gaussian:
        """At the Rao scale by default; at sigma where that is 0."""
        if scale is None:
            scale = self.rao_scale or self.sigma
        return Gaussian(finite_number("scale", scale), 0.0, self.sigma)

    def beta(self, scale: float | None = None) -> Beta:
        """The information parameters of the loss with this scale."""
        return information(self.model, self.loss(scale))

    def task(
        self,
        signal: Signal,
        space: SpaceLike,
        scale: float | None = None,
        *,
        corrected: bool = True,
    ) -> Task:
        """The corrected estimator centres Y and adds the ideal ridge b2 (E x0)^2."""
        plain = Task(self.model, self.loss(scale), signal, cast(Space, space))
        return (
            Task(self.model, plain.loss, signal, plain.space, plain.ideal_alpha)
            if corrected
            else plain
        )

    @property
    def verdict(self) -> str:
        """How least squares fares on this model, in words."""
        if self.uninformative:
            return (
                "Least squares is uninformative: the mean of Y does not move with w (b_LS = 0), so "
                "no scale or correction helps, and for a signal of mean 0 the cosine tends to 0. "
                "Use the model's own likelihood, or transform Y by its score."
            )
        verdict = (
            f"At scale {self.rao_scale:.6g}, least squares acts as maximum likelihood on a "
            f"Gaussian matrix of snr {abs(self.b_ls):.6g}, which is {self.efficiency:.1%} of the "
            "model's Fisher information."
        )
        if self.mean:
            verdict += f" It needs the correction, since the null mean of Y is {self.mean:.6g}."
        return verdict

    def __str__(self) -> str:
        return self.verdict


def least_squares(model: ModelLike) -> LeastSquares:
    """What least squares can do on data from `model`. Its variance must be finite."""
    model = as_model("model", model)
    variance, slope, _, mean = information(model, Gaussian(1.0))
    if variance == 0:
        raise ValueError(f"{model!r} has no noise, so least squares has no natural scale")
    sigma = math.sqrt(variance)
    return LeastSquares(model, mean, sigma, slope / sigma)
