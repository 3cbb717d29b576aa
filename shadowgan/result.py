"""From a small light field to a full-size result."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from unshade.errors import UnshadeError
from unshade.modeling.backbone import BLACK
from unshade.photo.bands import in_bands, resize_field
from unshade.photo.color import Profile
from unshade.photo.edited import EditedPhoto
from unshade.photo.pixels import Photo, Pixels, as_type, white
from unshade.photo.write import write_photo

DEPTHS = {"uint8": cv2.CV_8U, "uint16": cv2.CV_16U, "float32": cv2.CV_32F}


def check_strength(strength: float) -> None:
    if not 0 <= strength <= 1:
        raise UnshadeError(f"the strength must be from 0 to 1, not {strength}")


@dataclass(frozen=True)
class LightField:
    """Small maps for which `photo * scale + offset` has no shadow."""

    scale: Pixels
    offset: Pixels
    matte: Pixels

    def like(self, pixels: Pixels) -> "LightField":
        """With one channel if `pixels` has one, so that grey stays grey."""
        if pixels.shape[2] == 3:
            return self
        scale, offset = (x.mean(2, keepdims=True) for x in (self.scale, self.offset))
        return LightField(scale, offset, self.matte)

    def for_profile(self, profile: Profile, own: Pixels, srgb: Pixels) -> "LightField":
        """The field that changes `own` as this one changes `srgb`, its copy in that space."""
        relit = (srgb * self.scale + self.offset).clip(0, 1)
        wanted = own + profile.from_srgb(relit) - profile.from_srgb(srgb)
        error = wanted - (own * self.scale + self.offset).clip(0, 1)
        more = cv2.blur(error / (own + BLACK), (3, 3)).reshape(own.shape)  # Evens out 8-bit steps.
        return LightField(self.scale + more, self.offset + BLACK * more, self.matte)

    def apply(self, photo: Photo, strength: float = 1.0, mask: Pixels | None = None) -> "Removal":
        source, top = photo.pixels, white(photo.pixels.dtype)
        result = np.empty_like(source)

        def relight(rows: slice, gain: Pixels, change: Pixels) -> None:
            gain *= source[rows]
            if mask is not None:
                cover = as_type(mask[rows], np.float32)
                gain, change = gain * cover, change * cover
            change += gain
            # OpenCV rounds and saturates on the way back to integers.
            cv2.add(change, source[rows], result[rows], dtype=DEPTHS[source.dtype.name])
            if top == 1:
                np.clip(result[rows], 0, 1, out=result[rows])

        fields = float(strength) * (self.scale - 1), float(strength) * top * self.offset
        in_bands(source.shape, fields, relight)
        return Removal(replace(photo, pixels=result), self.matte)


class Removal(EditedPhoto):
    """A photo without its shadows, upright and at full size."""

    def __init__(self, photo: Photo, small_matte: Pixels) -> None:
        super().__init__(photo)
        self._small_matte = small_matte

    @cached_property
    def matte(self) -> Pixels:
        """Height x width float32: 1 where a shadow was found, 0 where it was lit."""
        return resize_field(self._small_matte, self.photo.pixels.shape)[..., 0].clip(0, 1)

    def save_matte(self, path: str | os.PathLike[str]) -> Path:
        matte = resize_field(as_type(self._small_matte, np.uint8), self.photo.pixels.shape)
        return write_photo(Photo(matte, path=self.photo.path), path)
