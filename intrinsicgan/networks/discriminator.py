"""The intrinsic paper's two discriminators."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from unshade.modeling.backbone import conv


def _classifier(width: int) -> nn.Sequential:
    sizes = 3, width // 2, width, width, 2 * width
    stages = ((conv(a, b), nn.ReLU(), nn.MaxPool2d(2)) for a, b in pairwise(sizes))
    return nn.Sequential(
        *(layer for stage in stages for layer in stage),
        nn.AdaptiveAvgPool2d(4),
        nn.Flatten(),
        nn.Linear(16 * sizes[-1], 4 * width),
        nn.ReLU(),
        nn.Linear(4 * width, 1),
    )


class Discriminators(nn.Module):
    """N x 2 logits: that each albedo is real, and that each shading is."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.albedo, self.shading = _classifier(width), _classifier(width)

    def forward(self, albedo: Tensor, shading: Tensor) -> Tensor:
        return torch.cat([self.albedo(albedo), self.shading(shading)], 1)
