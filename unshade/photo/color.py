"""The sRGB curve and ICC profiles."""

import io
from functools import cache, lru_cache
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import DTypeLike
from PIL import Image, ImageCms

from unshade.photo.pixels import Pixels, as_type, scaled, white

Values = TypeVar("Values")


def to_linear(encoded: Values) -> Values:
    """Undo the sRGB curve on a float array or tensor."""
    x: Any = encoded
    toe = x <= 0.04045
    return toe * (x / 12.92) + ~toe * ((x.clip(min=0.04) + 0.055) / 1.055) ** 2.4


def to_encoded(linear: Values) -> Values:
    """Apply the sRGB curve to a float array or tensor."""
    x: Any = linear
    toe = x <= 0.0031308
    return toe * (12.92 * x) + ~toe * (1.055 * x.clip(min=0.003) ** (1 / 2.4) - 0.055)


@cache
def _decoding_table(dtype: np.dtype[Any]) -> Pixels:
    return to_linear(np.linspace(0, 1, white(dtype) + 1)).astype(np.float32)


@cache
def _encoding_table() -> Pixels:
    return as_type(to_encoded(np.linspace(0, 1, 65536)), np.uint8)


def decode(pixels: Pixels) -> Pixels:
    """sRGB pixels of any depth as linear float32."""
    if pixels.dtype == np.float32:
        return to_linear(pixels)
    return cv2.LUT(pixels, _decoding_table(pixels.dtype)).reshape(pixels.shape)


def encode(linear: Pixels, dtype: DTypeLike) -> Pixels:
    """Linear values, none negative, as sRGB pixels. Anything above 1 is white."""
    if np.dtype(dtype) != np.uint8:
        # `to_encoded` in fewer passes: the straight toe lies below the curve only near black.
        top, curve = white(dtype), np.log(linear.clip(0.0031308, 1))
        curve *= 1 / 2.4
        curve = scaled(np.exp(curve, out=curve), dtype, 1.055 * top, -0.055 * top)
        return np.minimum(curve, scaled(linear, dtype, 12.92 * top), out=curve)
    return cv2.LUT(scaled(linear, np.uint16, 65535), _encoding_table()).reshape(linear.shape)


def open_profile(icc: bytes) -> ImageCms.ImageCmsProfile:
    return ImageCms.ImageCmsProfile(io.BytesIO(icc))


def profile_space(icc: bytes) -> str:
    """The kind of pixels that a profile describes, such as "RGB", "GRAY" or "CMYK"."""
    return open_profile(icc).profile.xcolor_space.strip()


def cmyk_to_srgb(inks: Pixels, icc: bytes | None) -> Pixels:
    """H x W x 4 inks as H x W x 3 uint8, through the file's CMYK profile if it has one."""
    image = Image.frombytes("CMYK", inks.shape[1::-1], as_type(inks, np.uint8).tobytes())
    if not icc or profile_space(icc) != "CMYK":
        return np.asarray(image.convert("RGB"))
    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.buildTransform(open_profile(icc), srgb, "CMYK", "RGB").apply(image))


class Profile:
    """Converts between an RGB or grey ICC profile and sRGB, at any bit depth."""

    def __init__(self, icc: bytes) -> None:
        self.grey = profile_space(icc) == "GRAY"
        own, srgb, mode = (
            open_profile(icc),
            ImageCms.createProfile("sRGB"),
            "L" if self.grey else "RGB",
        )
        flags = ImageCms.Flags.NOCACHE  # The cache is not safe to share between threads.
        self._to = ImageCms.buildTransform(own, srgb, mode, "RGB", flags=flags)
        self._from = ImageCms.buildTransform(srgb, own, "RGB", mode, flags=flags)

    def to_srgb(self, pixels: Pixels) -> Pixels:
        return self._convert(pixels, self._to)

    def from_srgb(self, pixels: Pixels) -> Pixels:
        return self._convert(pixels, self._from)

    @staticmethod
    def _convert(pixels: Pixels, transform: ImageCms.ImageCmsTransform) -> Pixels:
        coarse = as_type(pixels, np.uint8)
        image = Image.fromarray(coarse[..., 0] if coarse.shape[2] == 1 else coarse)
        image = transform.apply(image.convert(transform.input_mode))
        converted = np.atleast_3d(np.asarray(image.convert("L" if coarse.shape[2] == 1 else "RGB")))
        if pixels.dtype == np.uint8:
            return converted
        # Pillow converts 8 bits; carrying the lower bits across keeps gradients smooth.
        shift = (converted.astype(np.float32) - coarse) / 255
        return as_type((as_type(pixels, np.float32) + shift).clip(0, 1), pixels.dtype)


@lru_cache(maxsize=16)
def foreign_profile(icc: bytes | None) -> Profile | None:
    """The converter for `icc`, or None if pixels in it are sRGB already."""
    if not icc:
        return None
    profile = Profile(icc)
    probe = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 36, 6).T.astype(np.uint8)
    probe = np.ascontiguousarray(probe[..., :1] if profile.grey else probe)
    return profile if np.abs(profile.to_srgb(probe).astype(int) - probe).max() > 1 else None
