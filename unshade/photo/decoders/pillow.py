"""BMP, GIF, and the PIL images that callers pass in."""

import io
from typing import Any

import numpy as np
from PIL import BmpImagePlugin, GifImagePlugin, Image, JpegImagePlugin
from PIL.ExifTags import Base

from unshade.photo.decoders.base import Decoded, check_single, check_size, narrow_integers
from unshade.photo.metadata import SIDEWAYS, read_exif
from unshade.photo.pixels import Pixels

STRIP_ROWS = 64


def decode(data: bytes) -> Decoded:
    plugin = BmpImagePlugin.BmpImageFile if data[:2] == b"BM" else GifImagePlugin.GifImageFile
    return from_image(plugin(io.BytesIO(data)))


def from_image(image: Image.Image) -> Decoded:
    check_size(*image.size)
    # The further pictures in the others are previews and depth maps.
    if image.format not in ("MPO", "HEIF", "TIFF"):
        check_single(getattr(image, "n_frames", 1))
    sideways = getattr(image, "tag_v2", {}).get(Base.Orientation) in SIDEWAYS
    image.load()  # Pillow turns a TIFF upright here and drops the tag, but leaves its dpi.
    info = dict(image.info)
    if sideways and "dpi" in info:
        info["dpi"] = info["dpi"][::-1]
    return Decoded(
        copy_pixels(image),
        info,
        read_exif(image),
        cmyk=image.mode == "CMYK",
        lossy=image.format in ("JPEG", "MPO", "HEIF", "AVIF", "WEBP"),
        jpeg=jpeg_settings(image),
    )


def copy_pixels(image: Image.Image) -> Pixels:
    """Copy out of Pillow strip by strip, which stays in the cache and needs no second copy."""
    mode = image.mode
    if not mode.startswith(("I", "F", "CMYK")):
        grey = Image.getmodebase(mode) == "L" and mode not in ("P", "PA")
        mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
    width, height = image.size
    first = np.asarray(image.crop((0, 0, 1, 1)).convert(mode))
    pixels = np.empty((height, width, *first.shape[2:]), first.dtype.newbyteorder("="))
    for top in range(0, height, STRIP_ROWS):
        strip = image.crop((0, top, width, min(top + STRIP_ROWS, height)))
        pixels[top : top + STRIP_ROWS] = strip if strip.mode == mode else strip.convert(mode)
    return narrow_integers(pixels) if mode == "I" else pixels


def jpeg_settings(image: Image.Image) -> dict[str, Any]:
    """The options that make Pillow encode at the quality that this JPEG has."""
    if not isinstance(image, JpegImagePlugin.JpegImageFile) or not image.quantization:
        return {}
    sampling = JpegImagePlugin.get_sampling(image)
    return {"qtables": list(image.quantization.values()), "subsampling": max(sampling, 0)}
