"""A decoded photo, with everything needed to write it back faithfully."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

Pixels = NDArray[Any]
"""Height x width x channels: uint8, uint16, or floats from 0 to 1."""
DEPTHS = {"uint8": cv2.CV_8U, "uint16": cv2.CV_16U, "float32": cv2.CV_32F}


def white(dtype: DTypeLike) -> int:
    return int(np.iinfo(dtype).max) if np.issubdtype(dtype, np.integer) else 1  # type: ignore[type-var]


def as_type(pixels: Pixels, dtype: DTypeLike) -> Pixels:
    """The same picture at another bit depth."""
    if pixels.dtype == dtype:
        return pixels
    levels = np.multiply(pixels, white(dtype) / white(pixels.dtype), dtype=np.float32)
    if white(dtype) > 1:
        levels = np.rint(np.clip(levels, 0, white(dtype), out=levels), out=levels)
    return levels.astype(dtype, copy=False)


def scaled(values: Pixels, dtype: DTypeLike, factor: float = 1, offset: float = 0) -> Pixels:
    """`values * factor + offset` in one pass, rounded and saturated if `dtype` is an integer."""
    depth = DEPTHS[np.dtype(dtype).name]
    return cv2.addWeighted(values, factor, values, 0, offset, dtype=depth).reshape(values.shape)


def as_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.shape[2] == 3 else np.repeat(pixels, 3, axis=2)


@dataclass(frozen=True)
class Photo:
    """Upright pixels with one or three channels, in the colour space that `icc` describes."""

    pixels: Pixels = field(repr=False)
    alpha: Pixels | None = field(default=None, repr=False)
    icc: bytes | None = field(default=None, repr=False)
    exif: bytes = field(default=b"", repr=False)
    dpi: tuple[float, float] | None = None
    jpeg: dict[str, Any] = field(default_factory=dict, repr=False)
    """The source's JPEG settings, if it was one."""
    lossless: bool = False
    """Whether the source was a lossless WebP."""
    lossy: bool = False
    """Whether the source was compressed with loss, in any format."""
    path: Path | None = None
    inputs: tuple[Path, ...] = ()
    """Other files that went into it, such as a mask. No writer replaces these or `path`."""

    @property
    def files(self) -> tuple[Path, ...]:
        """`path` and `inputs` together."""
        return (self.path, *self.inputs) if self.path else self.inputs

    @property
    def array(self) -> Pixels:
        """The pixels as users expect them: alpha last, and no channel axis for plain grey."""
        if self.alpha is not None:
            return np.dstack([self.pixels, self.alpha])
        return self.pixels[..., 0] if self.pixels.shape[2] == 1 else self.pixels

    @property
    def image(self) -> Image.Image:
        """An 8-bit PIL image that carries the colour profile."""
        image = Image.fromarray(as_type(self.array, np.uint8))
        if self.icc:
            image.info["icc_profile"] = self.icc
        return image
