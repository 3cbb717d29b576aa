"""The arithmetic of image = albedo x shading, on tensors in linear light."""

import torch
from torch import Tensor

DARK = 1e-3
"""Added to linear grey before its logarithm, to keep noise in the blacks out of the shading."""
DIMMEST = 1e-5


def log_grey(linear: Tensor) -> Tensor:
    return torch.log(linear.mean(1, keepdim=True) + DARK)


def split(linear: Tensor, log_shading: Tensor) -> tuple[Tensor, Tensor]:
    """Albedo and shading. Light that would push albedo past 1 goes to the shading, at one hue."""
    shading = log_shading.exp() + DIMMEST
    albedo = linear / shading
    excess = albedo.amax(1, keepdim=True).clamp(min=1)
    return albedo / excess, shading * excess
