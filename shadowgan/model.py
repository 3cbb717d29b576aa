"""The shadow remover."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from shadowgan.networks.default import LightFieldNetwork
from shadowgan.networks.paper import PaperNetwork
from shadowgan.networks.refiner import FACTORS
from shadowgan.result import LightField, Removal, check_strength
from unshade.errors import ModelError
from unshade.modeling.backbone import upsample
from unshade.modeling.base import FieldModel
from unshade.photo.color import foreign_profile
from unshade.photo.mask import read_mask
from unshade.photo.pixels import Photo, Pixels, as_rgb
from unshade.photo.read import Source, read_photo
from unshade.photo.resize import resample, shrink_pixels, to_pixels, to_tensor


class ShadowGAN(FieldModel):
    """Removes shadows from photos of any size, with no mask.

    `encoder` belongs to the `default` preset; `width` and `dilated` belong to `paper`.
    """

    task = "shadow"
    output_names = ("result",)
    added_layers: ClassVar = {
        "network.surfaces.": 2,
        "network.backbone.context.": 3,
        "network.hint.": 4,
    }
    usage = (
        "from shadowgan import ShadowGAN\n\n"
        "model = ShadowGAN.from_pretrained(source)  # this folder, or its Hub id\n"
        'model.remove("photo.jpg").save("clean.jpg")'
    )

    def __init__(
        self,
        preset: str = "default",
        size: int = 256,
        encoder: str = "mobilenetv3_large_100.ra_in1k",
        width: int = 32,
        dilated: Sequence[str] = ("attention", "autoencoder"),
    ) -> None:
        super().__init__(preset=preset, size=size, encoder=encoder, width=width, dilated=[*dilated])
        if preset == "default":
            self.network = LightFieldNetwork(encoder)
        elif preset == "paper":
            self.network = PaperNetwork(width, "attention" in dilated, "autoencoder" in dilated)
        else:
            raise ModelError(f"unknown preset {preset!r}")

    def working_size(self, height: int, width: int) -> tuple[int, int]:
        """The size of the finished field. The network proper always sees `size` x `size`."""
        size = self.config["size"]
        if self.config["preset"] == "paper":
            return size, size
        rows, columns = (
            2 * torch.sym_min(torch.sym_max(side, size) // 2, FACTORS[-1] * size // 2)
            for side in (height, width)
        )
        return rows, columns

    def _refine(self, fine: Tensor, small: Tensor, *field: Tensor) -> tuple[Tensor, ...]:
        if isinstance(self.network, LightFieldNetwork):
            return self.network.refiner(fine, small, *field)
        return field

    def forward(self, image: Tensor) -> Tensor:
        """N x 3 x H x W sRGB in [0, 1], in and out."""
        fine = self.shrink(image)
        small = resample(fine, (self.config["size"],) * 2)
        maps = self.network(small)
        scale, offset = self._refine(fine, small, maps["scale"], maps["offset"])
        return (image * upsample(scale, image) + upsample(offset, image)).clamp(0, 1)

    @torch.inference_mode()
    def predict_field(self, small: Pixels, icc: bytes | None = None) -> LightField:
        fine, small = small, shrink_pixels(small, (self.config["size"],) * 2)
        profile = foreign_profile(icc)
        seen = profile.to_srgb(small) if profile else small
        field = LightField(*self.predict(seen, "scale", "offset", "matte")).like(small)
        field = field.for_profile(profile, small, seen) if profile else field
        if fine.shape == small.shape:
            return field
        maps = (
            to_tensor(as_rgb(x)).to(self.device) for x in (fine, small, field.scale, field.offset)
        )
        scale, offset = map(to_pixels, self._refine(*maps))
        return LightField(scale, offset, field.matte).like(small)

    def light_field(self, photo: Photo) -> LightField:
        """Everything that the network has to say about a photo, in the photo's own colour space."""
        return self.predict_field(self.small_copy(photo.pixels), photo.icc)

    def remove(self, photo: Source, strength: float = 1.0, mask: Source | None = None) -> Removal:
        """Remove `strength` (0 to 1) of each shadow; with a `mask`, only where that is white."""
        check_strength(strength)
        photo = read_photo(photo)
        cover = None if mask is None else read_mask(mask, photo)
        return self.light_field(photo).apply(photo, strength, cover)
