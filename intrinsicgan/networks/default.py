"""The default network. It predicts log shading, and shading's share of the finest detail."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from intrinsicgan.networks.layers import ShadingMaps, ShadingPredictor, log_grey
from intrinsicgan.networks.matching import LightMatching
from unshade.modeling.backbone import (
    Backbone,
    DetailHead,
    centred_log,
    contiguous_float,
    conv,
    dilated_blocks,
    upsample,
    zero_init,
)
from unshade.modeling.predictor import WorkingSize, checked_size
from unshade.photo.color import to_linear

RULE = 0.7
"""Before training, shading is grey to this power: a rule that is hard to beat."""


class ShadingNetwork(ShadingPredictor):
    def __init__(self, encoder: str) -> None:
        super().__init__()
        width = Backbone.channels
        self.backbone = Backbone(encoder)
        self.blocks = dilated_blocks(width, 4)
        self.coarse = zero_init(conv(width, 5))
        self.detail = DetailHead(width, 4, 4)
        self.matching = LightMatching(width)

    @staticmethod
    def working_size(size: int) -> WorkingSize:
        """The photo's own size in whole blocks, from 224 up to `size` a side."""
        return WorkingSize(224, checked_size(size, least=32), step=32, padding=31)

    def forward(self, image: Tensor) -> ShadingMaps:
        return self.guided(contiguous_float(image), (None,) * 3)

    def guided(self, image: Tensor, guides: Sequence[Tensor | None]) -> ShadingMaps:
        """`forward`, with features to add to each of the backbone's levels."""
        features = F.relu(self.blocks(self.backbone(image, guides)))
        linear = to_linear(image)
        grey = log_grey(linear)
        level = grey.mean((2, 3), keepdim=True)
        broad, near = (upsample(F.avg_pool2d(grey, size), image) for size in (4, 2))

        # Each octave of the image is shared out between the layers, and then corrected.
        colour, brightness, share = contiguous_float(self.coarse(features)).split([3, 1, 1], 1)
        coarse = upsample(0.3 * colour + brightness, image) + RULE * (broad - level) + level + 1.2
        coarse = coarse + (RULE + upsample(share, image)) * (near - broad)
        seen = torch.cat([centred_log(image), 3 * (grey - broad)], 1)
        fine, fine_share = self.detail(features, seen).split([3, 1], 1)
        fine_share = (fine_share + upsample(share, image)).sigmoid()
        fine = 0.2 * fine + 0.8 * fine.mean(1, keepdim=True)
        log_shading = coarse + fine + fine_share * (grey - near)
        return ShadingMaps(log_shading + self.matching(features, linear, log_shading), fine_share)
