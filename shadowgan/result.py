"""From a small light field to a full-size result."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path

import numpy as np

from shadowgan.field import Gain
from shadowgan.page import scan
from unshade.errors import UnshadeError
from unshade.photo.bands import resize_field
from unshade.photo.edited import EditedPhoto
from unshade.photo.pixels import Photo, Pixels, as_type
from unshade.photo.write import write_linear, write_photo

LEAST_SHADOW = 0.001
"""The share of the frame that the matte must mark for a shadow to count as found."""


def check_strength(strength: float) -> None:
    if not (isinstance(strength, Real) and 0 <= float(strength) <= 1):
        raise UnshadeError(f"the strength must be from 0 to 1, not {strength!r}")


@dataclass(frozen=True)
class LightField:
    """What the network found in a photo. It applies to that photo, or to a copy of any size."""

    copy: Pixels
    """The photo at the working size."""
    matte: Pixels
    coarse: Gain
    """The network's own answer."""
    refine: Callable[[], Gain]

    @cached_property
    def fine(self) -> Gain:
        """That answer at the size of `copy`, refined along its edges. Scans do without it."""
        return self.refine()

    def apply(
        self, photo: Photo, strength: float = 1.0, mask: Pixels | None = None, page: bool = False
    ) -> "Removal":
        """The arguments are those of `remove`, but `mask` is H x W x 1 at the photo's size."""
        if page:
            found = self.copy, self.coarse.scale, self.coarse.offset
            if scanned := scan(photo, *found, strength, mask):
                return Removal(scanned, self.matte, page_found=True)
        relit = replace(photo, pixels=self.fine.apply(photo.pixels, strength, mask))
        return Removal(relit, self.matte, page_found=False)


class Removal(EditedPhoto):
    """A photo without its shadows, upright and at full size."""

    def __init__(self, photo: Photo, small_matte: Pixels, page_found: bool) -> None:
        super().__init__(photo)
        self._small_matte = small_matte
        self.shadow_found = bool((small_matte > 0.5).mean() >= LEAST_SHADOW)
        self.page_found = page_found

    @cached_property
    def matte(self) -> Pixels:
        """Height x width float32: 1 where a shadow was found, 0 where it was lit."""
        return resize_field(self._small_matte, self.photo.pixels.shape)[..., 0].clip(0, 1)

    def save_matte(self, path: str | os.PathLike[str]) -> Path:
        """Write the matte as a grey picture, in the format that the name asks for."""
        if Path(path).suffix.lower() == ".exr":  # Coverage is linear already.
            return write_linear(Photo(self.matte[..., None], inputs=self.photo.files), Path(path))
        matte = resize_field(as_type(self._small_matte, np.uint8), self.photo.pixels.shape)
        return write_photo(Photo(matte, inputs=self.photo.files), path)
