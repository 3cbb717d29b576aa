"""What the shadow teacher learns from, and the masks that it model-labels photos with."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from shadowgan.networks.default import ShadowMaps
from shadowgan.training.task import ShadowTask
from unshade.data.sources import match_by_name
from unshade.modeling.tensors import to_pixels, to_tensor
from unshade.photo.bands import resize_field
from unshade.photo.pixels import Photo, Pixels, as_type
from unshade.photo.preview import screen_copy
from unshade.photo.resize import shrink_pixels
from unshade.photo.write import write_photo
from unshade.training.teacher import Group, Teacher

SIDE, VIEWS, BATCH, EPOCHS = 256, 2000, 8, 3
LONGEST_COPY = 768
"""Labelled photos are stored no larger than this."""


def training_views(task: ShadowTask, count: int) -> Iterator[Group]:
    """Images and masks. Three in five are real photos; the rest are the small network's mix."""
    for index in range(count):
        mixer = task.mixer(np.random.default_rng(index), SIDE)
        if index % 5 < 3 and mixer.masked:
            mask, image, *_ = mixer.masked()
        else:
            made = mixer.example()
            image, mask = made.image, made.mask
        yield to_tensor(image), to_tensor(mask[..., None])


def loss(maps: ShadowMaps, image: Tensor, mask: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(maps.attention, mask, 1 + mask / 2)


@torch.no_grad()
def matte(teacher: Teacher, photo: Pixels) -> Pixels:
    """The chance that each pixel of an RGB photo is in shadow, height x width x 1."""
    image = to_tensor(shrink_pixels(photo, (SIDE, SIDE)))
    return resize_field(to_pixels(teacher(image).matte), photo.shape)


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
            as_type(cautious(matte(teacher, photo)), np.uint8),
            output / "mask" / f"{record.name}.png",
        )
