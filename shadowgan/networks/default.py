"""The default network: find the shadow, match it to its surroundings, then look again."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shadowgan.networks.matching import REACHES, SurfaceMatching, edge_steps
from shadowgan.networks.refiner import Refiner
from unshade.modeling.backbone import (
    BLACK,
    Backbone,
    DetailHead,
    centred_log,
    channels_last,
    contiguous_float,
    conv,
    dilated_blocks,
    upsample,
    zero_init,
)

REFINER_BATCH = 4
"""Images in each batch that also train the refiner, which is small and needs few."""


def relight(image: Tensor, log_gain: Tensor) -> Tensor:
    return (image + BLACK) * log_gain.exp() - BLACK


class LightFieldNetwork(nn.Module):
    """Predicts a gain and an offset per pixel and channel. It starts as the identity."""

    def __init__(self, encoder: str) -> None:
        super().__init__()
        width = Backbone.channels
        self.backbone = Backbone(encoder, context=True)
        self.first = zero_init(conv(width, 5 + len(REACHES)))
        self.review = conv(6 + 3 * len(REACHES) + 1, width)
        self.down = nn.Sequential(conv(width, 48, stride=2), dilated_blocks(48, 2, 5))
        self.up = conv(48, width, 1)
        self.mix = conv(width, width)
        self.second = zero_init(conv(width, 7, 1))
        self.detail = DetailHead(width, 4, 4)
        self.refiner = Refiner()
        self.surfaces = SurfaceMatching(width)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        image = contiguous_float(image)
        features = self.backbone(image)
        log = centred_log(image)
        small = F.avg_pool2d(log, 4) / 2

        gain, attention, trust, confidence = contiguous_float(self.first(F.relu(features))).split(
            [3, 1, 1, len(REACHES)], 1
        )
        matte = attention.sigmoid()
        first_gain = gain * matte
        steps = edge_steps(small + first_gain, matte.detach(), trust.sigmoid())
        shares = (confidence - 1).sigmoid().split(1, 1)
        gain = first_gain + matte * sum(s * step for s, step in zip(shares, steps, strict=True))

        seen = torch.cat([3 * (small + gain), gain, matte, *(4 * step for step in steps)], 1)
        x = F.relu(features + self.review(channels_last(seen)))
        x = F.relu(self.mix(x + F.interpolate(self.up(self.down(x)), scale_factor=2)))
        more_gain, offset, more_attention = contiguous_float(self.second(x)).split([3, 3, 1], 1)
        gain, attention = gain + more_gain, attention + more_attention

        relit = relight(F.avg_pool2d(image, 4), gain) + 0.2 * offset
        matte = attention.sigmoid().detach()
        gain = gain + matte * self.surfaces(x, (relit + BLACK).clamp(min=0.03).log(), matte)
        gain, offset, attention = (upsample(part, image) for part in (gain, offset, attention))

        detail = self.detail(x, torch.cat([log + 2 * gain, gain.mean(1, keepdim=True)], 1))
        fine_gain, fine_attention = detail.split([3, 1], 1)
        attention = attention + fine_attention
        # The gate opens well before the matte does, to pass penumbras, and shuts on lit pixels.
        gate = (attention + 4).sigmoid()
        scale = (gate * (gain + fine_gain)).clamp(-3, 4).exp()
        offset = BLACK * (scale - 1) + 0.2 * gate * offset
        maps = {
            "image": image * scale + offset,
            "scale": scale,
            "offset": offset,
            "attention": attention,
            "matte": attention.sigmoid(),
            "first_gain": first_gain,
        }
        if self.training:
            maps["refined"] = self.refiner.restore_downsampled(
                *(x[:REFINER_BATCH] for x in (image, scale, offset))
            )
        return maps
