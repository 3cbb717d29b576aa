"""A default network guided by DINOv2. It is too slow to ship, so it model-labels photos instead."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import timm
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm import tqdm

from unshade.modeling.backbone import LEVELS, channels_last, conv, zero_init
from unshade.modeling.base import FieldModel
from unshade.modeling.tensors import resample

ENCODER = "vit_small_patch14_dinov2.lvd142m"
"""The base size takes three times as long, and found shadows no better."""
ENCODER_SIDE, BLOCKS = 280, (2, 5, 8, 11)
RATE = 1e-3
Group = Sequence[Tensor]
"""Examples that stay together in a batch: N x 3 x H x W images, then their N x C x H x W labels."""


class Teacher(nn.Module):
    """`student`'s network, whose decoder is also given frozen DINOv2 features.

    It works on the device and in the precision that `accelerate launch` names.
    """

    def __init__(self, student: FieldModel) -> None:
        super().__init__()
        self.accelerator = Accelerator()
        network: Any = student.network
        network.backbone.encoder.requires_grad_(False)
        frozen: Any = timm.create_model(ENCODER, pretrained=True, img_size=ENCODER_SIDE)
        self.network, self.encoder = network, frozen.requires_grad_(False)
        self.adapter = nn.Sequential(
            nn.Dropout2d(0.1), conv(len(BLOCKS) * frozen.embed_dim, 128, 1), nn.GELU()
        )
        self.guides = nn.ModuleList(zero_init(conv(128, width)) for width in LEVELS.values())
        self.to(self.accelerator.device).eval()

    @torch.no_grad()
    def features(self, image: Tensor) -> Tensor:
        """DINOv2's features of N x 3 x H x W sRGB. Training computes them only once."""
        seen = (resample(image.to(self.accelerator.device), (ENCODER_SIDE,) * 2) - 0.45) / 0.225
        with self.accelerator.autocast():
            blocks = self.encoder.forward_intermediates(
                seen, [*BLOCKS], norm=True, intermediates_only=True
            )
        return torch.cat(blocks, 1)

    def forward(self, image: Tensor, features: Tensor | None = None) -> Any:
        """The network's maps, for N x 3 x H x W sRGB whose sides are multiples of 32."""
        image = image.to(self.accelerator.device)
        features = self.features(image) if features is None else features
        with self.accelerator.autocast():
            adapted = self.adapter(channels_last(features))
            guides = [
                F.interpolate(layer(adapted), [n // step for n in image.shape[2:]], mode="bilinear")
                for layer, step in zip(self.guides, LEVELS, strict=True)
            ]
            return self.network.guided(image.contiguous(), guides)

    def fit(
        self, groups: Iterable[Group], loss: Callable[..., Tensor], batch: int, epochs: int
    ) -> None:
        """Lower `loss(maps, images, *labels)`, on `batch` groups a step."""
        cached = [
            [x.half().cpu() for x in (self.features(group[0]), *group)]
            for group in tqdm(groups, "features", disable=None)
        ]
        steps = epochs * (len(cached) // batch)
        old = [weight for weight in self.network.parameters() if weight.requires_grad]
        new = [*self.adapter.parameters(), *self.guides.parameters()]
        optimizer = torch.optim.AdamW([{"params": old}, {"params": new}], fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, [0.4 * RATE, RATE], steps, pct_start=0.1
        )
        self.adapter.train()
        order = torch.cat([torch.randperm(len(cached)) for _ in range(epochs)])
        for step in tqdm(range(steps), "teacher", disable=None):
            rows = (cached[index] for index in order[step * batch :][:batch])
            columns = (torch.cat(x).to(self.accelerator.device) for x in zip(*rows, strict=True))
            features, image, *labels = ((x.flip(3) if step % 2 else x).float() for x in columns)
            optimizer.zero_grad()
            loss(self(image, features), image, *labels).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()
            schedule.step()
        self.eval()
