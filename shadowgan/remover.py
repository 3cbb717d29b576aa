"""Everything that `remove` does round the network, whichever runtime that is under."""

from pathlib import Path

import numpy as np

from shadowgan.field import Gain
from shadowgan.result import LightField, Removal, check_strength
from unshade.errors import UnshadeError
from unshade.modeling.predictor import Predictor
from unshade.photo.color import foreign_profile
from unshade.photo.mask import read_mask, read_strokes
from unshade.photo.pixels import Photo, Pixels, as_rgb
from unshade.photo.read import Source, read_photo, with_inputs
from unshade.photo.resize import shrink_pixels

BUNDLED = Path(__file__).parent / "weights"


class Remover(Predictor):
    """Removes shadows from photos of any size."""

    takes_hints = True

    def light_field(self, photo: Photo, hint: Source | None = None) -> LightField:
        """Everything that the network has to say about a photo, in the photo's own colour space."""
        size = (self.working_size.smallest,) * 2
        fine = self.small_copy(photo)
        small = shrink_pixels(fine, size)
        profile = foreign_profile(photo.icc)
        seen = profile.to_srgb(small) if profile else small
        marked = self._read_hint(hint, photo, size)
        scale, offset, matte = self.run_network("predict", as_rgb(seen), marked)
        coarse = Gain(scale, offset).like(small)
        coarse = coarse.for_profile(profile, small, seen) if profile else coarse

        def refine() -> Gain:
            if fine.shape == small.shape or not coarse.changed.any():
                return coarse
            maps = map(as_rgb, (fine, small, coarse.scale, coarse.offset))
            return Gain(*self.run_network("refine", *maps)).like(fine)

        return LightField(fine, matte, coarse, refine)

    def _read_hint(self, hint: Source | None, photo: Photo, size: tuple[int, int]) -> Pixels:
        if hint is None:
            return np.zeros((*size, 1), np.float32)
        if not self.takes_hints:
            raise UnshadeError("this model was not trained to take a hint")
        # A thin stroke on a large photo covers little of any pixel of the small copy.
        return np.minimum(4 * shrink_pixels(read_strokes(hint, photo, "hint"), size), 1)

    def remove(
        self,
        photo: Source,
        strength: float = 1.0,
        mask: Source | None = None,
        hint: Source | None = None,
        page: bool = False,
    ) -> Removal:
        """Remove `strength` (0 to 1) of each shadow.

        Only pixels where `mask` is white may change. `hint` is white on shadows that might be
        missed. With `page`, a photo of paper becomes a scan.
        """
        check_strength(strength)
        photo = with_inputs(read_photo(photo), mask, hint)
        cover = None if mask is None else read_mask(mask, photo)
        return self.light_field(photo, hint).apply(photo, strength, cover, page)
