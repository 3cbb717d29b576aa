"""What a shadow mask says of a picture with no target: that its outline should not be seen."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from unshade.modeling.tensors import blur

POOL = 4
TOLERANCE = 0.5
"""How far a step in log colour may be from a photo's usual one, and still be the shadow's own."""


class Outline(NamedTuple):
    """Maps of N x 1 x H/4 x W/4."""

    weight: Tensor
    """Where the outline crosses one surface. Its mean is near 1, or 0 if the regions are empty."""
    contact: Tensor
    """From 0 to 1: where it is the edge of a thing, such as the one that casts the shadow."""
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


def _size(step: Tensor, tint_weight: float) -> Tensor:
    """N x 1 x H x W squared lengths of steps in log colour, with extra weight on their tint."""
    tint = step - step.mean(1, keepdim=True)
    return (step.square() + tint_weight * tint.square()).sum(1, keepdim=True)


def same_surface(step: Tensor, edge: Tensor) -> Tensor:
    """From 0 to 1: whether each N x 3 x H x W `step` out of a shadow is one of light alone.

    One light gives much the same step all along the `edge`: upward, and nearly grey.
    """
    depth = step.mean(1, keepdim=True)
    brighter = (5 * depth).clamp(0, 1)
    prior = edge * brighter * depth.clamp(0, 1) / (1 + _size(step - depth, 0) / 0.1)
    likeness = torch.ones_like(edge)
    for _ in range(3):
        weight = prior * likeness
        usual = (weight * step).sum((2, 3), True) / (weight.sum((2, 3), True) + 1e-4)
        allowed = 3 * (TOLERANCE * (0.5 + usual.mean(1, keepdim=True) / 2)) ** 2
        likeness = 1 / (1 + (_size(step - usual, 8) / allowed).square())
    return brighter * likeness


def measure_outline(image: Tensor, result: Tensor, regions: Tensor) -> Outline:
    """What is left in `result` of the outline of the shadow in `image`.

    All are N x 3 x H x W. `regions` is from `unshade.synthesis.masks.outline_regions`.
    """

    def nearby_mean(values: Tensor, region: Tensor) -> tuple[Tensor, Tensor]:
        pooled = F.avg_pool2d(torch.cat([values * region, region], 1), POOL)
        total, support = blur(pooled, 0.9).split([values.shape[1], 1], 1)
        return total / (support + 1e-4), support

    log = (result.clamp(min=0) + 0.03).log()
    values = torch.cat([log, gradient_size(log), (image + 0.03).log()], 1)
    (inside, shaded), (outside, lit), (band, _) = (
        nearby_mean(values, region) for region in regions.split(1, 1)
    )
    step, _, before = (outside - inside).split([3, 1, 3], 1)
    edge = (40 * shaded * lit).tanh()
    weight = edge * same_surface(before.detach(), edge)
    distance = (_size(step, 2) + 1e-4).sqrt()
    matched = (-8 * distance.detach().square()).exp()
    busier = (band - outside.detach())[:, 3:4].clamp(min=0)
    share = weight / (weight.mean((1, 2, 3), keepdim=True) + 0.01)
    return Outline(share, edge - weight, distance, matched * busier)
