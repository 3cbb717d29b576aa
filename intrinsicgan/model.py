"""The intrinsic decomposer."""

from collections.abc import Callable
from typing import ClassVar

from torch import Tensor

from intrinsicgan.decomposer import BUNDLED, Decomposer
from intrinsicgan.networks.default import ShadingNetwork
from intrinsicgan.networks.layers import log_grey, split
from intrinsicgan.networks.paper import PaperNetwork
from unshade.errors import ModelError
from unshade.modeling.backbone import upsample
from unshade.modeling.base import FieldModel
from unshade.photo.color import to_linear


class IntrinsicGAN(FieldModel, Decomposer):
    """Splits photos of any size into albedo and shading, whose product is the photo.

    `encoder` belongs to the `default` preset; `width` belongs to `paper`.
    """

    task = "intrinsic"
    bundled = BUNDLED
    config_keys = frozenset({"preset", "size", "encoder", "width"})
    added_layers: ClassVar = {"network.matching.": 5}
    output_names = ("albedo", "shading")
    summary = "Splits photos of any size into albedo and shading, whose product is the photo."
    usage = (
        "from intrinsicgan import IntrinsicGAN\n\n"
        "model = IntrinsicGAN.from_pretrained(source)  # this folder, or its Hub id\n"
        'model.decompose("room.jpg").save("out/")'
    )
    network: ShadingNetwork | PaperNetwork

    def __init__(
        self,
        preset: str = "default",
        size: int = 384,
        encoder: str = "mobilenetv3_large_100.ra_in1k",
        width: int = 64,
    ) -> None:
        super().__init__(preset=preset, size=size, encoder=encoder, width=width)
        networks: dict[str, Callable[[], ShadingNetwork | PaperNetwork]] = {
            "default": lambda: ShadingNetwork(encoder),
            "paper": lambda: PaperNetwork(width),
        }
        if preset not in networks:
            raise ModelError(f"unknown preset {preset!r}")
        self.network = networks[preset]()
        self.working_size = self.network.working_size(size)

    def outputs(self, image: Tensor) -> tuple[Tensor, Tensor]:
        small, linear = self.shrink(image), to_linear(image)
        log_shading, share, coarse_grey = (upsample(x, image) for x in self.network.predict(small))
        return split(linear, log_shading + share * (log_grey(linear) - coarse_grey))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """N x 3 x H x W sRGB in [0, 1] in; linear albedo and shading of that shape out."""
        return self.outputs(image)
