"""The maps that relight a photo, and the pass that applies them at full size."""

from dataclasses import dataclass

import cv2
import numpy as np

from unshade.modeling.predictor import BLACK
from unshade.photo.bands import in_tiles
from unshade.photo.color import Profile
from unshade.photo.pixels import DEPTHS, Pixels, as_rgb, as_type, white


def add_into(result: Pixels, a: Pixels, b: Pixels) -> None:
    """Store the sum of two float32 images in `result`, rounded and clipped to its type's range."""
    # Before OpenCV 5, `add` takes a hundred times as long to change the type.
    cv2.addWeighted(a, 1, b, 1, 0, result, DEPTHS[result.dtype.name])
    if result.dtype == np.float32:
        result.clip(0, 1, out=result)


@dataclass(frozen=True)
class Gain:
    """Small float32 maps for which `photo * scale + offset + grey * luma` has no shadow.

    `scale` and `offset` are H x W x 1 or 3. `luma` is H x W x 1, and `grey` is the mean of the
    photo's channels: it brings detail through without its chroma noise.
    """

    scale: Pixels
    offset: Pixels
    luma: Pixels | None = None

    @property
    def changed(self) -> Pixels:
        """H x W booleans: where the photo changes at all."""
        one, zero = (1, 1, 1, 1), (0, 0, 0, 0)
        return (cv2.inRange(self.scale, one, one) & cv2.inRange(self.offset, zero, zero)) == 0

    def like(self, pixels: Pixels) -> "Gain":
        """With one channel if `pixels` has one, so that grey stays grey."""
        if pixels.shape[2] == 3:
            return self
        scale, offset = (x.mean(2, keepdims=True) for x in (self.scale, self.offset))
        return Gain(scale if self.luma is None else scale + self.luma, offset)

    def for_profile(self, profile: Profile, own: Pixels, srgb: Pixels) -> "Gain":
        """The gain that changes `own` as this one changes `srgb`, its copy in that space."""
        relit = (srgb * self.scale + self.offset).clip(0, 1)
        wanted = own + profile.from_srgb(relit) - profile.from_srgb(srgb)
        error = wanted - (own * self.scale + self.offset).clip(0, 1)
        more = cv2.blur(error / (own + BLACK), (3, 3)).reshape(own.shape)  # Evens out 8-bit steps.
        return Gain(self.scale + more, self.offset + BLACK * more)

    def apply(self, pixels: Pixels, strength: float = 1.0, mask: Pixels | None = None) -> Pixels:
        """Relit pixels of the same shape and type. Only those in shadow cost any arithmetic."""
        top, result = white(pixels.dtype), pixels.copy()
        maps = [self.scale - 1, top * self.offset, *([] if self.luma is None else [self.luma])]
        maps = [np.float32(strength) * (as_rgb(x) if pixels.shape[2] == 3 else x) for x in maps]
        to_grey = np.full((3, 3), 1 / 3, np.float32)

        def relight(tile: tuple[slice, slice], gain: Pixels, change: Pixels, *luma: Pixels) -> None:
            source = pixels[tile].astype(np.float32)
            cv2.accumulateProduct(gain, source, change)
            for weight in luma:
                cv2.accumulateProduct(weight, cv2.transform(source, to_grey), change)
            if mask is not None:
                change *= as_type(mask[tile], np.float32)
            add_into(result[tile], source, change)

        in_tiles(pixels.shape, maps, self.changed, relight)
        return result
