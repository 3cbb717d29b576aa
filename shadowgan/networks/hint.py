"""The input that says "there is a shadow here"."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shadowgan.networks.matching import weighted_mean
from unshade.modeling.backbone import LEVELS, centred_log, channels_last, zero_init

REACH = 10.0
"""How far a stroke's colour is carried, in quarter-size pixels."""


class HintEncoder(nn.ModuleList):
    """Features for each level of the backbone. They are exactly zero for an empty hint."""

    def __init__(self) -> None:
        layers = (nn.Conv2d(3, channels, 3, padding=1, bias=False) for channels in LEVELS.values())
        super().__init__(map(zero_init, layers))

    def forward(self, image: Tensor, hint: Tensor) -> list[Tensor]:
        """From N x 3 x H x W sRGB and an N x 1 x H x W hint in [0, 1]."""
        log, hint = (F.avg_pool2d(x, 4) for x in (centred_log(image), hint.contiguous()))
        # A stroke covers little of its shadow, so nearby cells of its colour are marked too.
        colour, support = weighted_mean(log, hint, REACH)
        alike = (200 * support).tanh() / (1 + (log - colour).square().sum(1, keepdim=True))
        planes = 3 * torch.cat([hint, F.max_pool2d(hint, 3, 1, 1), alike], 1)
        return [
            layer(channels_last(F.avg_pool2d(planes, stride // 4)))
            for layer, stride in zip(self, LEVELS, strict=True)
        ]
