"""What both models are: a network that looks at a small copy and predicts a light field."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.backbone import Backbone
from unshade.hub import HubModel
from unshade.photo import Pixels, as_rgb, as_type


class FieldModel(HubModel):
    """`forward` takes sRGB as N x 3 x H x W floats in [0, 1], at any size, and is differentiable."""

    network: nn.Module
    output_names: tuple[str, ...]

    def load_imagenet(self) -> None:
        for module in self.modules():
            if isinstance(module, Backbone):
                module.load_imagenet()

    def working_size(self, height: int, width: int) -> tuple[int, int]:
        return self.config["size"], self.config["size"]

    def shrink(self, image: Tensor) -> Tensor:
        return resample(image, self.working_size(*image.shape[2:]))

    def small_copy(self, pixels: Pixels) -> Pixels:
        """`shrink` for a photo of any size, without ever holding it as floats."""
        return shrink_pixels(pixels, self.working_size(*pixels.shape[:2]))

    @torch.inference_mode()
    def predict(self, small: Pixels) -> dict[str, Pixels]:
        """The network's maps for one small sRGB image, each height x width x channels."""
        if self.training:
            self.eval()
        maps = self.network(to_tensor(as_rgb(small)).to(self.device))
        return {name: to_pixels(value) for name, value in maps.items()}


def resample(image: Tensor, size: tuple[int, int]) -> Tensor:
    return F.interpolate(image, size, mode="bilinear", antialias=True)


def shrink_pixels(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize to (height, width), as float32. Halving first is fast and loses nothing that shows."""
    while True:
        now = pixels.shape[:2]
        height, width = (n // 2 if n >= 4 * goal else n for n, goal in zip(now, size, strict=True))
        if (height, width) == now:
            return to_pixels(resample(to_tensor(pixels), size))
        pixels = cv2.resize(pixels, (width, height)).reshape(height, width, -1)


def to_tensor(pixels: Pixels) -> Tensor:
    floats = np.require(as_type(pixels, np.float32), requirements=["C", "W"])
    return torch.from_numpy(floats)[None].permute(0, 3, 1, 2)


def to_pixels(image: Tensor) -> Pixels:
    return image[0].permute(1, 2, 0).float().contiguous().cpu().numpy()
