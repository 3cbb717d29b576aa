"""Antialiased shrinking, with the filter that the networks use on tensors."""

import cv2
import numpy as np
from PIL import Image

from unshade.photo.pixels import Pixels, as_type

LARGE = 1 << 19
"""Above this many pixels, a photo is never held whole as floats."""


def shrink_pixels(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """H x W x C pixels of any type, resized to (height, width) by a triangle filter, as float32."""
    height, width, channels = pixels.shape
    if (height, width) == size:
        return as_type(pixels, np.float32)
    if height * width <= LARGE:
        return _resize_floats(pixels, size)
    if pixels.dtype != np.uint8:
        strips = np.array_split(pixels, min(height, height * width // LARGE))
        return _resize_floats(
            np.vstack([_resize_floats(x, (len(x), size[1])) for x in strips]), size
        )
    # Halving first is several times faster, and changes the filter little.
    while pixels.shape[0] >= 3 * size[0] and pixels.shape[1] >= 3 * size[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    image = Image.fromarray(pixels.reshape(pixels.shape[:2]) if channels == 1 else pixels)
    small = np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR))
    return as_type(small.reshape(*size, channels), np.float32)


def _resize_floats(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    planes = (Image.fromarray(plane) for plane in cv2.split(as_type(pixels, np.float32)))
    resized = [np.asarray(plane.resize(size[::-1], Image.Resampling.BILINEAR)) for plane in planes]
    return cv2.merge(resized).reshape(*size, -1)
