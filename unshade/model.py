"""What both models are: a network that looks at a small copy and predicts a light field."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.backbone import Backbone
from unshade.hub import HubModel
from unshade.photo import Pixels, as_rgb, as_type

STRIP_PIXELS = 1 << 19


class FieldModel(HubModel):
    """`forward` takes sRGB as N x 3 x H x W floats in [0, 1], and is differentiable."""

    network: nn.Module
    output_names: tuple[str, ...]

    def load_imagenet(self) -> None:
        for module in self.modules():
            if isinstance(module, Backbone):
                module.load_imagenet()

    def working_size(self, height: int, width: int) -> tuple[int, int]:
        """The size of the copy that the model studies, and of the field that it returns."""
        raise NotImplementedError

    def shrink(self, image: Tensor) -> Tensor:
        return resample(image, self.working_size(*image.shape[2:]))

    def small_copy(self, pixels: Pixels) -> Pixels:
        """`shrink` for a photo of any size, without ever holding it as floats."""
        return shrink_pixels(pixels, self.working_size(*pixels.shape[:2]))

    def study(self, small: Pixels) -> Any:
        """The field for a photo's `small_copy`. All the work on the model's device happens here."""
        raise NotImplementedError

    def predict(self, small: Pixels, *names: str) -> list[Pixels]:
        """Some of the network's maps for one sRGB image, each height x width x channels."""
        if self.training:
            self.eval()
        maps = self.network(to_tensor(as_rgb(small)).to(self.device))
        return [to_pixels(maps[name]) for name in names]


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
