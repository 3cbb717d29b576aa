"""What both PyTorch models are: a network that looks at a small copy and predicts a field."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import torch
from torch import Tensor, nn

from unshade.modeling.backbone import Backbone
from unshade.modeling.hub import HubModel
from unshade.modeling.predictor import Predictor
from unshade.modeling.tensors import resample, to_pixels, to_tensor
from unshade.photo.pixels import Pixels

_ONE_AT_A_TIME = threading.Lock()


class FieldModel(HubModel, Predictor):
    """`forward` takes sRGB as N x 3 x H x W floats in [0, 1], and is differentiable."""

    network: nn.Module
    output_names: ClassVar[tuple[str, ...]]

    def outputs(self, image: Tensor) -> tuple[Tensor, ...]:
        """What the exported ONNX file returns: one N x C x H x W tensor for each output name."""
        raise NotImplementedError

    def load_imagenet(self) -> None:
        for module in self.modules():
            if isinstance(module, Backbone):
                module.load_imagenet()

    def shrink(self, image: Tensor) -> Tensor:
        """N x C x H x W images at the working size."""
        return resample(image, self.working_size(*image.shape[2:]))

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Put the network in eval mode, and afterwards give each layer its own mode back."""
        modes = {layer: layer.training for layer in self.network.modules()}
        self.network.eval()
        try:
            yield
        finally:
            for layer, mode in modes.items():
                layer.training = mode

    def run_network(self, stage: str, *images: Pixels) -> list[Pixels]:
        @torch.inference_mode()
        def run() -> list[Pixels]:
            inputs = (to_tensor(image).to(self.device) for image in images)
            return [to_pixels(x) for x in getattr(self.network, stage)(*inputs)]

        # Threads must not see each other's change of mode, and MPS crashes under two at once.
        if self.training or self.device.type == "mps":
            with _ONE_AT_A_TIME, self.evaluating():
                return run()
        return run()
