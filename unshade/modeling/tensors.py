"""Moving images between arrays and tensors, and resizing and blurring tensors."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unshade.photo.pixels import Pixels, as_type


def to_tensor(pixels: Pixels) -> Tensor:
    """H x W x C pixels of any type as 1 x C x H x W floats."""
    floats = np.require(as_type(pixels, np.float32), requirements=["C", "W"])
    return torch.from_numpy(floats)[None].permute(0, 3, 1, 2)


def to_pixels(image: Tensor) -> Pixels:
    """The first of N x C x H x W images as H x W x C float32."""
    return image[0].permute(1, 2, 0).float().contiguous().cpu().numpy()


def blur(x: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur as two matrix products, whose cost does not grow with sigma."""

    def matrix(size: int) -> Tensor:
        at = torch.arange(size, device=x.device, dtype=x.dtype) / sigma
        return torch.softmax(-0.5 * (at[:, None] - at).square().clamp(max=60), dim=1)

    with torch.autocast(x.device.type, enabled=False):
        return matrix(x.shape[2]) @ x @ matrix(x.shape[3]).T


def gradient(x: Tensor, span: int = 1) -> tuple[Tensor, Tensor]:
    """Differences of N x C x H x W images across and down, from `span` pixels to either side."""
    x, gap = F.pad(x, (span,) * 4, mode="replicate"), 2 * span
    rows, columns = x[:, :, span:-span], x[:, :, :, span:-span]
    return rows[..., gap:] - rows[..., :-gap], columns[:, :, gap:] - columns[:, :, :-gap]


def nearby(combine: Callable[[Tensor, Tensor], Tensor], x: Tensor, reach: int) -> Tensor:
    """Each pixel's square of neighbours within `reach`, combined. Pooling is many times slower."""
    padded = F.pad(x, (reach,) * 4, mode="replicate")
    for axis in (2, 3):
        shifted = (padded.narrow(axis, start, x.shape[axis]) for start in range(2 * reach + 1))
        padded = reduce(combine, shifted)
    return padded


def mix_grey_and_tint(steps: list[Tensor], shares: Tensor) -> Tensor:
    """The sum of N x 3 x H x W `steps`. `shares` has two planes for each: its grey and its tint."""
    each, total = shares.split(1, 1), torch.zeros_like(steps[0])
    for step, for_grey, for_tint in zip(steps, each[::2], each[1::2], strict=True):
        grey = step.mean(1, keepdim=True)
        total = total + for_grey * grey + for_tint * (step - grey)
    return total


def resample(image: Tensor, size: tuple[int, int]) -> Tensor:
    """N x C x H x W images resized to (height, width) by an antialiasing triangle filter."""
    if torch.compiler.is_exporting():  # TensorRT and WebGPU reject ONNX's antialiased Resize.
        return _resample_rows(_resample_rows(image, size[0]).mT, size[1]).mT
    return F.interpolate(image, size, mode="bilinear", antialias=True)


def _resample_rows(image: Tensor, count: int) -> Tensor:
    """The same filter down each column, as a weighted sum of gathered rows."""
    height = image.shape[2]
    step = image.new_ones(1) * height / count
    centres = (torch.arange(count, device=image.device)[:, None] + 0.5) * step - 0.5
    reach = step.clamp(min=1)
    rows = (centres - reach).floor() + torch.arange(2 * height // count + 4, device=image.device)
    weights = (1 - (rows - centres).abs() / reach).clamp(min=0) * ((rows >= 0) & (rows < height))
    weights = weights / weights.sum(1, keepdim=True)
    gathered = image.index_select(2, rows.clamp(0, height - 1).long().flatten())
    return (gathered.unflatten(2, rows.shape) * weights[..., None]).sum(3)
