"""What both models are: a network that looks at a small copy and predicts a light field."""

from typing import Any

from torch import Tensor, nn

from unshade.modeling.backbone import Backbone
from unshade.modeling.hub import HubModel
from unshade.photo.pixels import Pixels, as_rgb
from unshade.photo.resize import resample, shrink_pixels, to_pixels, to_tensor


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

    def predict_field(self, small: Pixels) -> Any:
        """The field for a photo's `small_copy`. All the work on the model's device happens here."""
        raise NotImplementedError

    def predict(self, small: Pixels, *names: str) -> list[Pixels]:
        """Some of the network's maps for one sRGB image, each height x width x channels."""
        if self.training:
            self.eval()
        maps = self.network(to_tensor(as_rgb(small)).to(self.device))
        return [to_pixels(maps[name]) for name in names]
