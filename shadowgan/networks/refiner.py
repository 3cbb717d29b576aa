"""Enlarges a light field along the photo's own edges, so that sharp shadows leave no rim."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.modeling.backbone import (
    centred_log,
    channels_last,
    contiguous_float,
    conv,
    upsample,
    zero_init,
)
from unshade.modeling.predictor import BLACK
from unshade.modeling.tensors import resample

FACTORS = (2, 3)
"""The enlargements that it trains on."""


class Refiner(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.context = conv(6, width)
        self.detail = nn.Conv2d(3, width, 4, stride=2, padding=1)
        self.mix = nn.Sequential(
            conv(width, width), nn.ReLU(True), conv(width, width), nn.ReLU(True)
        )
        self.out = zero_init(conv(width, 12))

    def forward(
        self, fine: Tensor, small: Tensor, scale: Tensor, offset: Tensor
    ) -> tuple[Tensor, Tensor]:
        """From the field for `small` to that for `fine`, the same image with longer sides."""
        gain = scale.clamp(min=0.05).log()
        relit = centred_log((small * scale + offset).clamp(min=0))
        lost = 4 * torch.log((fine + BLACK) / upsample(small + BLACK, fine))
        x = self.detail(channels_last(F.pad(lost, (0, 1, 0, 1))))  # A side may be odd.
        x = F.relu_(x + upsample(self.context(channels_last(torch.cat([3 * gain, relit], 1))), x))

        # It acts only near shadows, and fades out as the two sizes meet.
        near = (8 * F.avg_pool2d(gain.mean(1, keepdim=True), 3, 1, 1).abs()).tanh()
        growth = (
            near.new_ones(1) * (fine.shape[2] + fine.shape[3]) / (small.shape[2] + small.shape[3])
        )
        gate = upsample(near * (2 * growth - 2).clamp(0, 1), x)
        more = F.pixel_shuffle(contiguous_float(self.out(x + self.mix(x))) * gate, 2)
        more = more.narrow(2, 0, fine.shape[2]).narrow(3, 0, fine.shape[3]).clamp(-2, 2).exp()
        return upsample(scale, fine) * more, upsample(offset, fine) * more + BLACK * (more - 1)

    def restore_downsampled(self, image: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
        """For training: shrink finished fields, restore them, and return the relit images.

        Edges look alike at every scale, so this needs no pairs larger than the network's own.
        """
        results = []
        parts = (x.detach().chunk(len(FACTORS)) for x in (image, scale, offset))
        for factor, fine, sharp, shift in zip(FACTORS, *parts, strict=False):
            size = fine.shape[2] // factor, fine.shape[3] // factor
            stack = torch.cat([fine, (fine + BLACK) * sharp, fine * sharp + shift], 1)
            small, lifted, relit = resample(stack, size).chunk(3, 1)
            blurred = lifted / (small + BLACK)
            sharp, shift = self(
                *map(contiguous_float, (fine, small, blurred, relit - small * blurred))
            )
            results.append(fine * sharp + shift)
        return torch.cat(results)
