"""The arithmetic of image = albedo x shading, on tensors in linear light."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from intrinsicgan.result import DARK, DIMMEST
from unshade.photo.color import to_linear


class ShadingMaps(NamedTuple):
    log_shading: Tensor
    """N x 3 x H x W."""
    share: Tensor
    """N x 1 x H x W: how much of the detail finer than a pixel belongs to the shading."""


class ShadingPredictor(nn.Module):
    """A network from N x 3 x H x W sRGB to `ShadingMaps`."""

    def predict(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The maps of a `ShadingField`."""
        log_shading, share = self(image)
        return log_shading, share, log_grey(to_linear(image))


def log_grey(linear: Tensor) -> Tensor:
    """N x 1 x H x W: the logarithm of the mean of the channels."""
    return torch.log(linear.mean(1, keepdim=True) + DARK)


def split(linear: Tensor, log_shading: Tensor) -> tuple[Tensor, Tensor]:
    """Albedo and shading. Light that would push albedo past 1 goes to the shading, at one hue."""
    shading = log_shading.exp() + DIMMEST
    albedo = linear / shading
    excess = albedo.amax(1, keepdim=True).clamp(min=1)
    return albedo / excess, shading * excess
