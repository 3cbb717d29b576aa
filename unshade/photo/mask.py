"""Reading a mask that says where a photo may change."""

import os

import cv2
import numpy as np

from unshade.errors import PhotoError
from unshade.photo.pixels import Photo, Pixels, white
from unshade.photo.read import Source, read_photo


def read_mask(source: Source, photo: Photo) -> Pixels:
    """H x W x 1 at the photo's size."""
    plane, size = read_strokes(source, photo, "mask"), photo.pixels.shape[1::-1]
    return cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT)[..., None]


def read_strokes(source: Source, photo: Photo, what: str) -> Pixels:
    """H x W x 1 in the photo's shape, at any size. Strokes on a clear layer count in any colour.

    `what` is the word for it in error messages.
    """
    if isinstance(source, np.ndarray) and source.dtype.kind in "iu" and not (source >> 1).any():
        source = source.astype(bool)  # Zeros and ones.
    name = None if isinstance(source, str | os.PathLike) else f"the {what}"
    mask = read_photo(source, name, as_stored=True)
    clear = mask.alpha is not None and mask.alpha.min() < white(mask.alpha.dtype)
    plane = mask.alpha if clear and mask.alpha is not None else mask.pixels.max(2, keepdims=True)
    (rows, columns), (height, width) = plane.shape[:2], photo.pixels.shape[:2]
    if abs(rows * width - columns * height) > max(width, height, rows, columns):
        raise PhotoError(
            f"the {what} is {columns}x{rows}, another shape than the {width}x{height} photo"
        )
    return plane
