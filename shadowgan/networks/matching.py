"""Layers that measure the cast left in a shadow, by comparing it with what is lit."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.modeling.backbone import channels_last, contiguous_float, conv, upsample, zero_init
from unshade.modeling.tensors import blur, mix_grey_and_tint

EDGE_WIDTH = 1.5
REACHES = (4.0, 12.0, 48.0)
"""How far a step measured at the shadow's edge is carried, in quarter-size pixels."""


def weighted_mean(values: Tensor, weight: Tensor, sigma: float) -> tuple[Tensor, Tensor]:
    """The local mean of `values` under `weight`, and how much weight stands behind it."""
    total, support = blur(torch.cat([values * weight, weight], 1), sigma).split([3, 1], 1)
    return total / (support + 1e-4), support


def edge_steps(log: Tensor, matte: Tensor, trust: Tensor) -> list[Tensor]:
    """The colour step from just inside the matte to just outside it, spread over each reach.

    Where one surface runs across a shadow's edge, that step is the cast still to be removed.
    `trust` lets the network discount edges where the surface changes too.
    """
    inside, shaded = weighted_mean(log, matte**3, EDGE_WIDTH)
    outside, lit = weighted_mean(log, (1 - matte) ** 3, EDGE_WIDTH)
    step = outside - inside
    weight = 16 * shaded * lit * trust / (1 + 25 * step.square().sum(1, keepdim=True))
    return [weighted_mean(step, weight, reach)[0] for reach in REACHES]


class SurfaceMatching(nn.Module):
    """Attention from each shaded patch to the lit patches that look like it, anywhere in the frame.

    It corrects what edges cannot tell: a tint that changes deep inside a wide shadow.
    """

    reaches = (1.0, 4.0)

    def __init__(self, width: int, traits: int = 16) -> None:
        super().__init__()
        self.describe = conv(width, traits + 1)
        self.confidence = zero_init(conv(width + 3 * len(self.reaches), 2 * len(self.reaches)))

    def forward(self, features: Tensor, relit: Tensor, matte: Tensor) -> Tensor:
        """The log gain still wanted by `relit`, a log image whose shadows are nearly gone."""
        features, log, matte = (F.avg_pool2d(x, 2) for x in (features, relit, matte))
        described = contiguous_float(self.describe(features))
        look, trust = torch.cat([described[:, :-1], 5 * log], 1), described[:, -1:].sigmoid()
        lit = (1 - matte) ** 2
        support = F.avg_pool2d(lit, 2).flatten(2) + 1e-4
        key, value = (F.avg_pool2d(x * lit, 2).flatten(2) / support for x in (look, log))
        with torch.autocast(log.device.type, enabled=False):
            # Up to a constant, minus half the squared distance between two looks.
            prior = 3 * support.log() - key.square().sum(1, keepdim=True) / 2
            attention = torch.baddbmm(prior, look.flatten(2).mT, key).softmax(2)
            step = (value @ attention.mT).view_as(log) - log
        weight = matte * trust / (1 + 25 * step.square().sum(1, keepdim=True))
        steps = [weighted_mean(step, weight, reach)[0] for reach in self.reaches]
        seen = torch.cat([features, *(channels_last(10 * x).to(features.dtype) for x in steps)], 1)
        shares = contiguous_float(self.confidence(seen)).tanh()
        return upsample(mix_grey_and_tint(steps, shares), relit)
