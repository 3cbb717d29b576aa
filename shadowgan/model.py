"""The shadow remover."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from torch import Tensor

from shadowgan.networks.default import LightFieldNetwork
from shadowgan.networks.paper import PaperNetwork
from shadowgan.remover import BUNDLED, Remover
from unshade.errors import ModelError
from unshade.modeling.backbone import upsample
from unshade.modeling.base import FieldModel
from unshade.modeling.tensors import resample


class ShadowGAN(FieldModel, Remover):
    """Removes shadows from photos of any size, with no mask.

    `encoder` and `finish` belong to the `default` preset; `width` and `dilated` belong to `paper`.
    """

    task = "shadow"
    bundled = BUNDLED
    config_keys = frozenset({"preset", "size", "encoder", "width", "dilated", "finish"})
    added_keys: ClassVar = {"finish": (4, False)}
    added_layers: ClassVar = {
        "network.surfaces.": 2,
        "network.backbone.context.": 3,
        "network.hint.": 4,
    }
    output_names = ("result", "matte")
    summary = "Removes shadows from photos of any size, with no mask."
    usage = (
        "from shadowgan import ShadowGAN\n\n"
        "model = ShadowGAN.from_pretrained(source)  # this folder, or its Hub id\n"
        'model.remove("photo.jpg").save("clean.jpg")'
    )
    network: LightFieldNetwork | PaperNetwork

    def __init__(
        self,
        preset: str = "default",
        size: int = 256,
        encoder: str = "mobilenetv3_large_100.ra_in1k",
        width: int = 32,
        dilated: Sequence[str] = ("attention", "autoencoder"),
        finish: bool = True,
    ) -> None:
        super().__init__(
            preset=preset,
            size=size,
            encoder=encoder,
            width=width,
            dilated=[*dilated],
            finish=finish,
        )
        networks: dict[str, Callable[[], LightFieldNetwork | PaperNetwork]] = {
            "default": lambda: LightFieldNetwork(encoder, finish),
            "paper": lambda: PaperNetwork(width, "attention" in dilated, "autoencoder" in dilated),
        }
        if preset not in networks:
            raise ModelError(f"unknown preset {preset!r}")
        self.network = networks[preset]()
        self.working_size = self.network.working_size(size)

    @property
    def takes_hints(self) -> bool:  # type: ignore[override]
        """Whether the network has a hint encoder that training has moved from zero."""
        return any(x.any() for name, x in self.named_parameters() if ".hint." in name)

    def outputs(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The result and the N x 1 x H x W matte."""
        fine = self.shrink(image)
        small = resample(fine, (self.working_size.smallest,) * 2)
        scale, offset, matte = self.network.predict(small)
        scale, offset, *luma = self.network.refine(fine, small, scale, offset)
        result = image * upsample(scale, image) + upsample(offset, image)
        for weight in luma:
            result = result + upsample(weight, image) * image.mean(1, keepdim=True)
        return result.clamp(0, 1), upsample(matte, image)

    def forward(self, image: Tensor) -> Tensor:
        """N x 3 x H x W sRGB in [0, 1], in and out."""
        return self.outputs(image)[0]
