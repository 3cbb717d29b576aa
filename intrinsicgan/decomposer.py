"""Everything that `decompose` does round the network, whichever runtime that is under."""

from pathlib import Path

from intrinsicgan.result import Decomposition, ShadingField
from unshade.modeling.predictor import Predictor
from unshade.photo.pixels import as_rgb
from unshade.photo.preview import in_srgb
from unshade.photo.read import Source, read_photo

BUNDLED = Path(__file__).parent / "weights"


class Decomposer(Predictor):
    """Splits photos of any size into albedo and shading."""

    def decompose(self, photo: Source) -> Decomposition:
        """The photo's layers, whose product is the photo in linear sRGB."""
        photo = in_srgb(read_photo(photo))
        small = self.small_copy(photo)
        log_shading, share, log_grey = self.run_network("predict", as_rgb(small))
        if small.shape[2] == 1:
            log_shading = log_shading.mean(2, keepdims=True)
        return Decomposition(photo, ShadingField(log_shading, share, log_grey))
