"""A large, slow shadow detector, which model-labels photos for the small network to learn from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm

from shadowgan.model import ShadowGAN
from shadowgan.training.task import ShadowTask
from unshade.data.sources import match_by_name
from unshade.modeling.backbone import LEVELS, channels_last, conv, zero_init
from unshade.modeling.tensors import resample, to_pixels, to_tensor
from unshade.photo.bands import resize_field
from unshade.photo.pixels import Photo, Pixels, as_type
from unshade.photo.preview import screen_copy
from unshade.photo.resize import shrink_pixels
from unshade.photo.write import write_photo

ENCODER = "vit_small_patch14_dinov2.lvd142m"
ENCODER_SIDE, BLOCKS = 280, (2, 5, 8, 11)
SIDE, BATCH, RATE = 256, 8, 1e-3
LONGEST_COPY = 768
"""Labelled photos are stored no larger than this."""
View = tuple[Tensor, Tensor]
"""A 1 x 3 x SIDE x SIDE image and its 1 x 1 x SIDE x SIDE mask."""


class Teacher(nn.Module):
    """A default shadow network whose decoder is also given frozen DINOv2 features."""

    def __init__(self, student: ShadowGAN) -> None:
        super().__init__()
        network: Any = student.network
        network.backbone.encoder.requires_grad_(False)
        encoder: Any = timm.create_model(ENCODER, pretrained=True, img_size=ENCODER_SIDE)
        self.network, self.encoder = network, encoder.requires_grad_(False).bfloat16()
        self.adapter = nn.Sequential(
            nn.Dropout2d(0.1), conv(len(BLOCKS) * encoder.embed_dim, 128, 1), nn.GELU()
        )
        self.guides = nn.ModuleList(zero_init(conv(128, width)) for width in LEVELS.values())

    @torch.no_grad()
    def features(self, image: Tensor) -> Tensor:
        """DINOv2's features of N x 3 x H x W sRGB. Training computes them only once."""
        seen = (resample(image, (ENCODER_SIDE,) * 2) - 0.45) / 0.225
        blocks = self.encoder.forward_intermediates(
            seen.bfloat16(), [*BLOCKS], norm=True, intermediates_only=True
        )
        return torch.cat(blocks, 1)

    def forward(self, image: Tensor, features: Tensor) -> Tensor:
        """The matte's logits, N x 1 x SIDE x SIDE."""
        with torch.autocast(image.device.type, torch.bfloat16):
            adapted = self.adapter(channels_last(features))
            guides = [
                F.interpolate(layer(adapted), SIDE // stride, mode="bilinear")
                for layer, stride in zip(self.guides, LEVELS, strict=True)
            ]
            return self.network.guided(image.contiguous(), guides).attention

    def fit(self, views: Sequence[View], epochs: int) -> None:
        cached = [(*view, self.features(view[0])) for view in tqdm(views, "features", disable=None)]
        steps = epochs * (len(cached) // BATCH)
        old = [weight for weight in self.network.parameters() if weight.requires_grad]
        groups = [
            {"params": old},
            {"params": [*self.adapter.parameters(), *self.guides.parameters()]},
        ]
        optimizer = torch.optim.AdamW(groups, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, [0.4 * RATE, RATE], steps, pct_start=0.1
        )
        self.adapter.train()
        order = torch.cat([torch.randperm(len(cached)) for _ in range(epochs)])
        for step in tqdm(range(steps), "teacher", disable=None):
            rows = (cached[index] for index in order[step * BATCH :][:BATCH])
            batch = (torch.cat(column) for column in zip(*rows, strict=True))
            image, mask, features = (x.flip(3) if step % 2 else x for x in batch)
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(self(image, features), mask, 1 + mask / 2).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()
            schedule.step()
        self.eval()

    @torch.no_grad()
    def matte(self, photo: Pixels) -> Pixels:
        """The chance that each pixel of an RGB photo is in shadow, height x width x 1."""
        image = to_tensor(shrink_pixels(photo, (SIDE, SIDE)))
        return resize_field(to_pixels(self(image, self.features(image)).sigmoid()), photo.shape)


def training_views(task: ShadowTask, count: int) -> list[View]:
    """Three in five are photos with masks. The rest are whatever the small network trains on."""
    views = []
    for index in range(count):
        mixer = task.mixer(np.random.default_rng(index), SIDE)
        if index % 5 < 3 and mixer.masked:
            image, mask = mixer.masked()
        else:
            made = mixer.example()
            image, mask = made.image, made.mask
        views.append((to_tensor(image), to_tensor(mask[..., None])))
    return views


def cautious(matte: Pixels) -> Pixels:
    """A matte that calls a pixel shadow only if the teacher is fairly sure of it.

    Lightening a dark thing does more harm than missing a shadow. A chance of 0.73 becomes 0.5.
    """
    shadow, lit = matte.clip(0, 1) ** 1.5, (np.e * (1 - matte.clip(0, 1))) ** 1.5
    return shadow / (shadow + lit)


def label_folder(teacher: Teacher, folder: Path, output: Path) -> None:
    """Write a folder's photos to `output/shadow`, and their mattes to `output/mask`."""
    for record in tqdm(match_by_name({"image": folder}), folder.name, disable=None):
        photo = screen_copy(Photo(record.pixels("image")), LONGEST_COPY).pixels
        write_photo(photo, output / "shadow" / f"{record.name}.png")
        write_photo(
            as_type(cautious(teacher.matte(photo)), np.uint8),
            output / "mask" / f"{record.name}.png",
        )
