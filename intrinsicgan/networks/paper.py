"""The generator of Wang and Chen. docs/papers.md maps each statement to this code."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from intrinsicgan.networks.layers import ShadingMaps, ShadingPredictor
from unshade.modeling.backbone import conv
from unshade.modeling.predictor import WorkingSize, checked_size
from unshade.photo.color import to_linear


class ResidualBlock(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            conv(width, width),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            conv(width, width),
            nn.BatchNorm2d(width),
        )

    def forward(self, input: Tensor) -> Tensor:
        return F.relu(input + super().forward(input))


class PaperNetwork(ShadingPredictor):
    """Ten residual blocks from the linear image to its shading, at the image's own size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        blocks = (ResidualBlock(width) for _ in range(10))
        self.layers = nn.Sequential(conv(3, width), nn.ReLU(), *blocks, conv(width, 3))

    @staticmethod
    def working_size(size: int) -> WorkingSize:
        """The photo's own size, up to `size` a side."""
        return WorkingSize(1, checked_size(size))

    def forward(self, image: Tensor) -> ShadingMaps:
        shading = F.softplus(self.layers(to_linear(image)).float()) + 1e-3
        return ShadingMaps(shading.log(), torch.zeros_like(shading[:, :1]))
