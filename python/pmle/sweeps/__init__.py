"""Predictions or simulations over a grid, on this machine or a cluster."""

from pmle.sweeps.run import sweep

__all__ = ["sweep"]
