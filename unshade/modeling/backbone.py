"""The network that both default models share: a pretrained encoder under a dilated decoder."""

from collections.abc import Sequence
from typing import Any, Self

import timm
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from unshade.modeling.predictor import BLACK

LEVELS = {16: 80, 8: 64, 4: 32}
"""The stride of each level of the decoder, and its channels."""


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Conv2d:
    """A convolution that keeps the image's size, divided by `stride`."""
    return nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation)


def zero_init(layer: nn.Conv2d) -> nn.Conv2d:
    """Zero a layer, so that training starts from "change nothing"."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def channels_last(x: Tensor) -> Tensor:
    """`x` in the memory layout in which convolutions are fastest."""
    return x.contiguous(memory_format=torch.channels_last)


def contiguous_float(x: Tensor) -> Tensor:
    """`x` as float32, in the layout in which arithmetic on a few channels is fastest."""
    return x.contiguous().float()


def upsample(image: Tensor, like: Tensor) -> Tensor:
    """N x C x H x W images, resized bilinearly to the height and width of `like`."""
    return F.interpolate(image, like.shape[2:], mode="bilinear")


def centred_log(image: Tensor) -> Tensor:
    """N x 3 x H x W sRGB as twice its log less each channel's mean, so that exposure cancels."""
    log = torch.log(image + BLACK)
    return 2 * (log - log.mean((2, 3), keepdim=True))


class DilatedBlock(nn.Module):
    """The shadow paper's dilated residual block."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.wide = conv(channels, channels, dilation=dilation)
        self.near = zero_init(conv(channels, channels))

    def forward(self, x: Tensor) -> Tensor:
        return self.near(self.wide(x).relu_()).add_(x)


def dilated_blocks(channels: int, *dilations: int) -> nn.Sequential:
    return nn.Sequential(*(DilatedBlock(channels, dilation) for dilation in dilations))


class FrozenDepthwise(nn.Module):
    """Avoids two slow CPU kernels, which together would take half of each training step.

    They are the gradient of depthwise weights, and strided depthwise layers in bfloat16.
    A recipe for a GPU thaws the weights.
    """

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = layer.requires_grad_(False).weight, layer.bias
        self.stride, self.padding, self.dilation = layer.stride, layer.padding, layer.dilation
        self.groups = layer.groups

    def forward(self, x: Tensor) -> Tensor:
        settings: Any = (
            self.weight,
            self.bias,
            self.stride,
            self.padding,
            self.dilation,
            self.groups,
        )
        if self.stride == (1, 1) or not x.is_cpu:
            return F.conv2d(x, *settings)
        with torch.autocast(x.device.type, enabled=False):
            return F.conv2d(x.float(), *settings).to(x.dtype)


class Level(nn.Module):
    """Doubles the resolution, adding the encoder's features, the image and a whole-scene vector."""

    def __init__(self, below: int, skip: int, scene: int, channels: int, *dilations: int) -> None:
        super().__init__()
        self.below = conv(below, channels, 1)
        self.skip = nn.Sequential(conv(skip, channels, 1), nn.BatchNorm2d(channels))
        self.image = conv(3, channels)
        self.scene = conv(scene, channels, 1)
        self.mix = conv(channels, channels)
        self.blocks = dilated_blocks(channels, *dilations)

    def forward(
        self, below: Tensor, skip: Tensor, image: Tensor, scene: Tensor, guide: Tensor | None
    ) -> Tensor:
        x = F.interpolate(self.below(below) + self.scene(scene), scale_factor=2)
        x = x if guide is None else x + guide
        return self.blocks(self.mix(self.image(image).add_(x).add_(self.skip(skip)).relu_()))


class Context(nn.Module):
    """Self-attention over the frame, so that each patch is judged beside all the others."""

    def __init__(self, channels: int, deepest: int, width: int = 128, depth: int = 2) -> None:
        super().__init__()
        self.local, self.deep = conv(channels, width), conv(deepest, width, 1)
        self.blocks = nn.Sequential(
            *(Block(width, num_heads=4, qk_norm=True) for _ in range(depth)),
            nn.LayerNorm(width),
        )
        self.out = zero_init(conv(width, channels, 1))

    def forward(self, x: Tensor, deepest: Tensor) -> Tensor:
        grid = self.local(x) + F.interpolate(self.deep(deepest), scale_factor=2)
        return x + self.out(self.blocks(grid.flatten(2).mT).mT.reshape(grid.shape))


class Backbone(nn.Module):
    """Maps sRGB images, whose sides are multiples of 32, to features at a quarter size."""

    channels = LEVELS[4]

    def __init__(self, encoder: str, context: bool = False) -> None:
        super().__init__()
        self.name = encoder
        self.encoder = self.build_encoder(pretrained=False)
        for name, layer in list(self.encoder.named_modules()):
            if type(layer) is nn.Conv2d and layer.groups > 1:
                self.encoder.set_submodule(name, FrozenDepthwise(layer))
        *skips, deepest = self.encoder.feature_info.channels()  # type: ignore[operator,union-attr]
        self.neck = nn.Sequential(conv(deepest, 96, 1), nn.BatchNorm2d(96), DilatedBlock(96, 2))
        self.scene = nn.Sequential(conv(96, 96, 1), nn.ReLU())
        self.levels = nn.ModuleList(
            [
                Level(96, skips[2], 96, LEVELS[16], 2, 4),
                Level(LEVELS[16], skips[1], 96, LEVELS[8], 2),
                Level(LEVELS[8], skips[0], 96, LEVELS[4], 2),
            ]
        )
        self.context = Context(LEVELS[16], deepest) if context else None

    def build_encoder(self, pretrained: bool) -> nn.Module:
        return timm.create_model(
            self.name, pretrained, features_only=True, out_indices=(1, 2, 3, 4)
        )

    def load_imagenet(self) -> None:
        """Download the encoder's pretrained weights: the start of a new training run."""
        self.encoder.load_state_dict(self.build_encoder(pretrained=True).state_dict())

    def freeze(self, stages: int) -> None:
        """Stop training every weight that the encoder's first `stages` outputs depend on."""
        weights = [weight for weight in self.encoder.parameters() if weight.requires_grad]
        training, probe = self.training, weights[0].new_zeros(1, 3, 64, 64)
        features = self.encoder.eval()(probe)[stages - 1]
        gradients = torch.autograd.grad(features.sum(), weights, allow_unused=True)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.requires_grad_(gradient is None)
        self.train(training)

    def train(self, mode: bool = True) -> Self:
        """Frozen batch norms keep their statistics too."""
        super().train(mode)
        for layer in self.encoder.modules():
            if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()
        return self

    def forward(self, image: Tensor, guides: Sequence[Tensor | None] = (None,) * 3) -> Tensor:
        """`guides` are features to add to each level, at the strides and widths of `LEVELS`."""
        *skips, deepest = self.encoder(channels_last((image - 0.45) / 0.225))
        x = self.neck(deepest)
        scene = self.scene(x.mean((2, 3), keepdim=True))
        log = centred_log(image)
        for level, skip, stride, guide in zip(
            self.levels, skips[::-1], LEVELS, guides, strict=True
        ):
            x = level(x, skip, channels_last(F.avg_pool2d(log, stride)), scene, guide)
            if self.context is not None and stride == 16:
                x = self.context(x, deepest)
        return x


class DetailHead(nn.Module):
    """Turns quarter-size features and full-size images into full-size maps.

    It works at half size on 2x2 blocks of pixels, which keeps edges sharp at a quarter of the cost.
    """

    def __init__(self, features: int, images: int, outputs: int, channels: int = 32) -> None:
        super().__init__()
        self.features = conv(features, channels, 1)
        self.images = nn.Conv2d(images, channels, 4, stride=2, padding=1)
        self.mix = conv(channels, channels)
        self.out = zero_init(conv(channels, 4 * outputs))

    def forward(self, features: Tensor, images: Tensor) -> Tensor:
        x = F.interpolate(self.features(features), scale_factor=2)
        x = self.images(channels_last(images)).add_(x).relu_()
        return F.pixel_shuffle(contiguous_float(self.out(x + self.mix(x).relu_())), 2)
