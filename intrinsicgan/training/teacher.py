"""A teacher that carries what renders show over to real photos, by model-labelling their layers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from intrinsicgan.networks.layers import ShadingMaps
from intrinsicgan.training.losses import default_losses
from intrinsicgan.training.synthesis import Sample
from intrinsicgan.training.task import IntrinsicTask
from unshade.data.sources import match_by_name
from unshade.modeling.tensors import to_pixels, to_tensor
from unshade.photo.color import to_linear
from unshade.photo.pixels import Pixels, as_type
from unshade.photo.resize import shrink_pixels
from unshade.photo.write import write_photo
from unshade.training.teacher import Group, Teacher

SIDE, VIEWS, BATCH, EPOCHS = 224, 3200, 4, 2
LABELLED_SIDE = 384
"""The long side at which photos are labelled and stored."""
DARKEST = 32
"""Photos whose median level of 255 is lower are left out: their albedo would be lifted noise."""


def training_views(task: IntrinsicTask, count: int) -> Iterator[Group]:
    """`count` of the small network's own examples, in twos, so that twins stay together."""
    for index in range(0, count, 2):
        pair = task.samples([np.random.default_rng(index + n) for n in (0, 1)], SIDE)
        yield [torch.cat([*map(to_tensor, field)]) for field in zip(*pair, strict=True)]


def loss(maps: ShadingMaps, *batch: Tensor) -> Tensor:
    return torch.stack([*default_losses(maps.log_shading, Sample(*batch)).values()]).sum()


@torch.no_grad()
def layers(teacher: Teacher, photo: Pixels) -> tuple[Pixels, Pixels]:
    """Linear albedo and shading of a small copy of an RGB photo, each scaled to at most 1."""
    longest = max(photo.shape[:2])
    height, width = (32 * max(1, round(n * LABELLED_SIDE / longest / 32)) for n in photo.shape[:2])
    image = to_tensor(shrink_pixels(photo, (height, width)))
    linear, shading = to_pixels(to_linear(image)), to_pixels(teacher(image).log_shading.exp())
    shading = np.maximum(shading, linear)
    return linear / shading, shading / shading.max()


def label_folder(teacher: Teacher, folder: Path, output: Path) -> None:
    """Write the layers of a folder's photos to `output/albedo` and `output/shading`, in 16 bits."""
    for record in tqdm(match_by_name({"image": folder}), folder.name, disable=None):
        if np.median(photo := as_type(record.pixels("image"), np.uint8)) < DARKEST:
            continue
        albedo, shading = layers(teacher, photo)
        for name, layer in {"albedo": albedo, "shading": shading}.items():
            write_photo(as_type(layer, np.uint16), output / name / f"{record.name}.png")
