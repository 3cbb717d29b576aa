"""A layer that measures the light left in an albedo, where it changes in step with the shading."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.modeling.backbone import channels_last, contiguous_float, conv, upsample, zero_init
from unshade.modeling.tensors import blur, gradient, mix_grey_and_tint

STRIDE = 4
SPAN = 2
"""A step is measured between cells this far to either side, so that it spans a penumbra."""
REACHES = (3.0, 10.0, 40.0)
"""How far a step is carried, in cells."""
DARKEST = 0.01
"""The floor under an albedo, before its logarithm is taken."""


def light_slopes(log_albedo: Tensor, brightness: Tensor, trust: Tensor) -> list[Tensor]:
    """For each reach, N x 3 x H x W: how far log albedo moves for a unit step in `brightness`.

    It is a weighted least-squares fit that discounts large steps, where the paint changes too.
    `brightness` is the grey log shading, and `trust` weighs each cell; both have one channel.
    """
    sums = torch.zeros_like(torch.cat([log_albedo, brightness], 1))
    for albedo, light in zip(gradient(log_albedo, SPAN), gradient(brightness, SPAN), strict=True):
        weight = trust * light.square() / (1 + light.square())
        weight = weight / (1 + 3 * albedo.square().sum(1, keepdim=True))
        sums = sums + weight * light * torch.cat([albedo, light], 1)
    fits = (blur(sums, reach).split([3, 1], 1) for reach in REACHES)
    return [total / (support + 1e-3) for total, support in fits]


class LightMatching(nn.Module):
    """Moves into the shading what is left of a shadow or a pool of light, above all its tint."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weights = zero_init(conv(width, 2))
        self.review = conv(3 * len(REACHES) + 4, width)
        self.mix = conv(width, width, dilation=2)
        self.confidence = zero_init(conv(width, 2 * len(REACHES)))

    def forward(self, features: Tensor, linear: Tensor, log_shading: Tensor) -> Tensor:
        """What to add to the N x 3 x H x W log shading of `linear`. Features are a quarter size."""
        brightness = log_shading.mean(1, keepdim=True)
        albedo = F.avg_pool2d(linear * (-log_shading).clamp(max=9).exp(), STRIDE)
        albedo, small = (albedo.clamp(max=2) + DARKEST).log(), F.avg_pool2d(brightness, STRIDE)
        trust, anchor = contiguous_float(self.weights(features)).split(1, 1)
        slopes = light_slopes(albedo.detach(), small.detach(), trust.sigmoid())
        # The albedo is taken to be right at one brightness, most often that of the lit parts.
        anchor = (anchor + small.detach()).flatten(2).softmax(2).view_as(small)
        level = (anchor * small).sum((2, 3), keepdim=True)
        seen = torch.cat([*(5 * x for x in slopes), albedo / 2, (small - level) / 2], 1)
        x = F.relu(self.mix(F.relu(features + self.review(channels_last(seen.detach())))))
        slope = mix_grey_and_tint(slopes, contiguous_float(self.confidence(x)).tanh())
        return upsample(slope, brightness) * (brightness - level)
