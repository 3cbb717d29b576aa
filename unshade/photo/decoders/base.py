"""What every decoder returns, and the checks and conversions that they share."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from PIL import Image

from unshade.errors import PhotoError
from unshade.photo.pixels import Pixels, as_type

MAX_PIXELS = 256_000_000
MAX_SIDE = 65_500
RAW_ADVICE = "it is a camera raw file; export it as TIFF or JPEG first"


@dataclass(frozen=True)
class Decoded:
    """A file's values as stored: not yet upright, and with no colour tag applied."""

    array: Pixels
    """H x W, or H x W x C with any alpha last, not premultiplied."""
    info: dict[Any, Any]
    """Metadata under Pillow's keys, plus "iptc" (bytes) and "cicp" (primaries, transfer)."""
    exif: Image.Exif | None = None
    """Given where it is not in `info`."""
    cmyk: bool = False
    lossy: bool = False
    lossless_webp: bool = False
    jpeg: dict[str, Any] = field(default_factory=dict)


def check_size(width: int, height: int) -> None:
    if not width or not height:
        raise PhotoError("it has no pixels")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        limits = f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"
        raise PhotoError(f"{width}x{height} is too large: the limits are {limits}")


def check_single(count: int) -> None:
    if count > 1:
        raise PhotoError(f"it holds {count} pages or frames; save each as a file of its own")


def to_full_range(array: Pixels, bits: int) -> Pixels:
    """Integers of 1 to 16 bits as uint8 or uint16, so that white is the type's largest value."""
    if bits in (8, 16):
        return array
    levels = np.arange(256 if bits < 8 else 65536) / (2**bits - 1)
    table = as_type(levels, np.uint8 if bits < 8 else np.uint16)
    return cv2.LUT(array.astype(table.dtype, copy=False), table).reshape(array.shape)


def narrow_integers(array: Pixels) -> Pixels:
    """Signed or 32-bit integers as uint16, where their values show which range is meant."""
    if array.min() >= 0 and 255 < array.max() <= 65535:
        return array.astype(np.uint16)
    deep = array.dtype == np.uint32 and array.max() > 65535
    return (array >> 16).astype(np.uint16) if deep else array


def unpremultiply(array: Pixels) -> Pixels:
    """H x W x C with its colours divided by its last channel."""
    alpha = array[..., -1:]
    colours = np.divide(array[..., :-1], np.where(alpha > 0, alpha, 1), dtype=np.float32)
    return np.dstack([as_type(colours, array.dtype), alpha])
