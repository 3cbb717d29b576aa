"""The default network. It predicts log shading, and shading's share of the finest detail."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from intrinsicgan.layers import log_grey
from unshade.backbone import (
    Backbone,
    DetailHead,
    centred_log,
    conv,
    dilated_blocks,
    enlarge,
    planar,
    silent,
)
from unshade.color import to_linear

RULE = 0.7
"""Before training, shading is grey to this power: a rule that is hard to beat."""


class ShadingNetwork(nn.Module):
    def __init__(self, encoder: str) -> None:
        super().__init__()
        width = Backbone.channels
        self.backbone = Backbone(encoder)
        self.blocks = dilated_blocks(width, 4)
        self.coarse = silent(conv(width, 5))
        self.detail = DetailHead(width, 4, 4)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        image = planar(image)
        features = F.relu(self.blocks(self.backbone(image)))
        grey = log_grey(to_linear(image))
        level = grey.mean((2, 3), keepdim=True)
        broad, near = (enlarge(F.avg_pool2d(grey, size), image) for size in (4, 2))

        # Each octave of the image is shared out between the layers, and then corrected.
        colour, brightness, share = planar(self.coarse(features)).split([3, 1, 1], 1)
        coarse = enlarge(0.3 * colour + brightness, image) + RULE * (broad - level) + level + 1.2
        coarse = coarse + (RULE + enlarge(share, image)) * (near - broad)
        seen = torch.cat([centred_log(image), 3 * (grey - broad)], 1)
        fine, fine_share = self.detail(features, seen).split([3, 1], 1)
        fine_share = (fine_share + enlarge(share, image)).sigmoid()
        fine = 0.2 * fine + 0.8 * fine.mean(1, keepdim=True)
        return {"log_shading": coarse + fine + fine_share * (grey - near), "share": fine_share}
