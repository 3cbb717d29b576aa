"""The intrinsic decomposer."""

import torch
from torch import Tensor

from intrinsicgan.layers import log_grey, split
from intrinsicgan.networks.default import ShadingNetwork
from intrinsicgan.networks.paper import PaperNetwork
from intrinsicgan.result import Decomposition, ShadingField
from unshade.errors import ModelError
from unshade.modeling.backbone import upsample
from unshade.modeling.base import FieldModel
from unshade.photo.color import to_linear
from unshade.photo.pixels import Pixels
from unshade.photo.preview import in_srgb
from unshade.photo.read import Source, read_photo
from unshade.photo.resize import to_pixels, to_tensor


class IntrinsicGAN(FieldModel):
    """Splits photos of any size into albedo and shading, whose product is the photo.

    `encoder` belongs to the `default` preset; `width` belongs to `paper`.
    """

    task = "intrinsic"
    output_names = ("albedo", "shading")
    usage = (
        "from intrinsicgan import IntrinsicGAN\n\n"
        "model = IntrinsicGAN.from_pretrained(source)  # this folder, or its Hub id\n"
        'model.decompose("room.jpg").save("out/")'
    )

    def __init__(
        self,
        preset: str = "default",
        size: int = 384,
        encoder: str = "mobilenetv3_large_100.ra_in1k",
        width: int = 64,
    ) -> None:
        super().__init__(preset=preset, size=size, encoder=encoder, width=width)
        if preset == "default":
            self.network = ShadingNetwork(encoder)
        elif preset == "paper":
            self.network = PaperNetwork(width)
        else:
            raise ModelError(f"unknown preset {preset!r}")

    def working_size(self, height: int, width: int) -> tuple[int, int]:
        """The photo's own size, up to `size` a side. The default network needs whole blocks."""
        block, fewest = (32, 7) if self.config["preset"] == "default" else (1, 1)
        most = self.config["size"] // block
        rows, columns = (
            block * torch.sym_min(torch.sym_max((side + block - 1) // block, fewest), most)
            for side in (height, width)
        )
        return rows, columns

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """N x 3 x H x W sRGB in [0, 1] in; linear albedo and shading of that shape out."""
        small, linear = self.shrink(image), to_linear(image)
        field = self.network(small)
        detail = log_grey(linear) - upsample(log_grey(to_linear(small)), image)
        return split(
            linear, upsample(field["log_shading"], image) + upsample(field["share"], image) * detail
        )

    @torch.inference_mode()
    def predict_field(self, small: Pixels) -> ShadingField:
        log_shading, share = self.predict(small, "log_shading", "share")
        if small.shape[2] == 1:
            log_shading = log_shading.mean(2, keepdims=True)
        return ShadingField(log_shading, share, to_pixels(log_grey(to_linear(to_tensor(small)))))

    def decompose(self, photo: Source) -> Decomposition:
        photo = in_srgb(read_photo(photo))
        return Decomposition(photo, self.predict_field(self.small_copy(photo.pixels)))
