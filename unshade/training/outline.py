"""What a shadow mask says of a picture with no target: that its outline should not be seen."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from unshade.modeling.tensors import blur

POOL = 4


class Outline(NamedTuple):
    """Maps of N x 1 x H/4 x W/4."""

    weight: Tensor
    """Where the outline is. Its mean is near 1, or 0 in an image whose regions are empty."""
    distance: Tensor
    """The step in log colour across it, in which a tint counts for more than brightness."""
    rim: Tensor
    """How much busier the outline is than the lit surface beside it, once both sides match."""

    @property
    def step(self) -> Tensor:
        """`distance` as a loss, which gives up where the surface itself must change."""
        return (self.distance / 0.3).log1p()


def gradient_size(x: Tensor) -> Tensor:
    """N x 1 x H x W: how much N x C x H x W changes from each pixel to the next."""
    down = F.pad(x.diff(dim=2).abs().mean(1, keepdim=True), (0, 0, 0, 1))
    return down + F.pad(x.diff(dim=3).abs().mean(1, keepdim=True), (0, 1))


def measure_outline(image: Tensor, result: Tensor, regions: Tensor) -> Outline:
    """What is left in `result` of the outline of the shadow in `image`.

    All are N x 3 x H x W. `regions` is from `unshade.synthesis.masks.outline_regions`.
    """

    def nearby_mean(values: Tensor, region: Tensor) -> tuple[Tensor, Tensor]:
        pooled = F.avg_pool2d(torch.cat([values * region, region], 1), POOL)
        total, support = blur(pooled, 0.9).split([values.shape[1], 1], 1)
        return total / (support + 1e-4), support

    log = (result.clamp(min=0) + 0.03).log()
    before = (image.mean(1, keepdim=True) + 0.03).log()
    values = torch.cat([log, gradient_size(log), before], 1)
    (inside, shaded), (outside, lit), (band, _) = (
        nearby_mean(values, region) for region in regions.split(1, 1)
    )
    step, _, depth = (outside - inside).split([3, 1, 1], 1)
    # Where the outside was no brighter, it is the thing that casts the shadow.
    weight = (40 * shaded * lit).tanh() * (5 * depth).clamp(0, 1)
    weight = weight / (weight.mean((1, 2, 3), keepdim=True) + 0.01)
    tint = step - step.mean(1, keepdim=True)
    distance = ((step.square() + 2 * tint.square()).sum(1, keepdim=True) + 1e-4).sqrt()
    matched = (-8 * distance.detach().square()).exp()
    busier = (band - outside.detach())[:, 3:4].clamp(min=0)
    return Outline(weight, distance, matched * busier)
