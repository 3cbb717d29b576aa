"""Antialiased shrinking."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unshade.photo.pixels import Pixels, as_type

STRIP_PIXELS = 1 << 19


def resample(image: Tensor, size: tuple[int, int]) -> Tensor:
    return F.interpolate(image, size, mode="bilinear", antialias=True)


def shrink_pixels(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """`resample` to (height, width), as float32, without holding a large photo as floats."""
    height, width = pixels.shape[:2]
    if height * width <= STRIP_PIXELS:
        return to_pixels(resample(to_tensor(pixels), size))
    if pixels.dtype == np.uint8:  # Torch has a far faster kernel for bytes.
        whole = torch.from_numpy(np.require(pixels, requirements=["C", "W"]))
        return to_pixels(resample(whole[None].permute(0, 3, 1, 2), size)) / np.float32(255)
    strips = np.array_split(pixels, min(height, height * width // STRIP_PIXELS))
    narrow = [resample(to_tensor(strip), (len(strip), size[1])) for strip in strips]
    return to_pixels(resample(torch.cat(narrow, 2), size))


def to_tensor(pixels: Pixels) -> Tensor:
    floats = np.require(as_type(pixels, np.float32), requirements=["C", "W"])
    return torch.from_numpy(floats)[None].permute(0, 3, 1, 2)


def to_pixels(image: Tensor) -> Pixels:
    return image[0].permute(1, 2, 0).float().contiguous().cpu().numpy()
