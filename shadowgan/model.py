"""The shadow remover."""

from collections.abc import Sequence

from torch import Tensor

from shadowgan.networks import LightFieldNetwork
from shadowgan.paper import PaperNetwork
from shadowgan.result import LightField, Removal, check_strength
from unshade.backbone import enlarge
from unshade.color import foreign_profile
from unshade.errors import ModelError
from unshade.model import FieldModel
from unshade.photo import Photo
from unshade.read import Source, read_mask, read_photo


class ShadowGAN(FieldModel):
    """Removes shadows from photos of any size, with no mask.

    `encoder` belongs to the `default` preset; `width` and `dilated` belong to `paper`.
    """

    task = "shadow"
    output_names = ("result",)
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

    def forward(self, image: Tensor) -> Tensor:
        """N x 3 x H x W sRGB in [0, 1], in and out."""
        field = self.network(self.shrink(image))
        return (image * enlarge(field["scale"], image) + enlarge(field["offset"], image)).clamp(
            0, 1
        )

    def light_field(self, photo: Photo) -> LightField:
        """Everything that the network has to say about a photo, in the photo's own colour space."""
        small, profile = self.small_copy(photo.pixels), foreign_profile(photo.icc)
        seen = profile.to_srgb(small) if profile else small
        maps = self.predict(seen)
        field = LightField(maps["scale"], maps["offset"], maps["matte"])
        field = field.for_grey() if small.shape[2] == 1 else field
        return field.for_profile(profile, small, seen) if profile else field

    def remove(self, photo: Source, strength: float = 1.0, mask: Source | None = None) -> Removal:
        """Remove `strength` (0 to 1) of each shadow; with a `mask`, only where that is white."""
        check_strength(strength)
        photo = read_photo(photo)
        cover = None if mask is None else read_mask(mask, photo)
        return self.light_field(photo).apply(photo, strength, cover)
