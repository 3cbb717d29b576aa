"""Repainting a surface in the albedo, where light and shade do not hide its extent."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ImageColor

from unshade.errors import UnshadeError
from unshade.photo.bands import resize_field
from unshade.photo.color import decode
from unshade.photo.pixels import Pixels, as_type

Color = str | tuple[int, int, int]
"""A CSS colour, or sRGB levels from 0 to 255."""
SIDE = 512
"""Surfaces are found on a copy of this size."""
LIKENESS = np.array([[2, -2, 0], [0.8, 0.8, -1.6], [0.25, 0.25, 0.25]], np.float32)
"""Distances in log albedo. Hue counts most, since what is left of the light is mostly lightness."""


def _likeness(albedo: Pixels, colour: Pixels) -> Pixels:
    """One plane: 1 for the same paint, falling to 0 for another."""
    apart = cv2.transform(np.log((albedo + 0.04) / (colour + 0.04)), LIKENESS)
    return (2.5 - 2.5 * np.sqrt(np.einsum("yxc,yxc->yx", apart, apart)) / 0.9).clip(0, 1)


def _linear(color: Color) -> Pixels:
    try:
        levels = np.array(ImageColor.getrgb(color)[:3] if isinstance(color, str) else color)
        if (
            levels.shape != (3,)
            or levels.dtype.kind not in "iu"
            or not 0 <= min(levels) <= max(levels) < 256
        ):
            raise ValueError
    except ValueError:
        raise UnshadeError(
            f"{color!r} is not a CSS colour or three whole levels from 0 to 255"
        ) from None
    return decode(levels.astype(np.uint8)[None, None])[0, 0]


@dataclass(frozen=True)
class Coat:
    """New paint where `cover` is set. With `by_colour`, only on pixels like the old paint."""

    cover: Pixels
    old: Pixels
    new: Pixels
    by_colour: bool

    def cover_for(self, shape: Sequence[int]) -> Pixels:
        return resize_field(self.cover, shape)

    def apply(self, painted: Pixels, albedo: Pixels, cover: Pixels) -> Pixels:
        """Paint over `painted`, keeping the grain of the original `albedo`."""
        if not cover.any():
            return painted
        cover = as_type(cover, np.float32)
        if self.by_colour:
            cover = cover * _likeness(albedo, self.old)[..., None]
        grain = (albedo @ np.ones((3, 1), np.float32) + 0.01) / (self.old.sum() + 0.01)
        return painted + cover * (np.minimum(self.new * grain, 1) - painted)


def coat_under(albedo: Pixels, mask: Pixels, color: Color) -> Coat:
    weight = resize_field(as_type(mask, np.float32), albedo.shape) + 1e-9
    return Coat(mask, (albedo * weight).sum((0, 1)) / weight.sum(), _linear(color), by_colour=False)


def coat_at(albedo: Pixels, point: tuple[int, int], shape: Sequence[int], color: Color) -> Coat:
    """The connected patch of like colour around `point`, an (x, y) in a photo of `shape`."""
    if not (0 <= point[0] < shape[1] and 0 <= point[1] < shape[0]):
        raise UnshadeError(f"the point {point} is outside the {shape[1]}x{shape[0]} photo")
    x, y = int(point[0] * albedo.shape[1] / shape[1]), int(point[1] * albedo.shape[0] / shape[0])
    smooth = cv2.medianBlur(albedo, 5)
    labels = cv2.connectedComponents((_likeness(smooth, smooth[y, x]) > 0.5).astype(np.uint8))[1]
    patch = labels == labels[y, x]
    cover = cv2.dilate(patch * np.uint8(255), np.ones((5, 5), np.uint8))
    return Coat(cover, np.median(albedo[patch], axis=0), _linear(color), by_colour=True)
