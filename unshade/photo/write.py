"""Writes a `Photo` in the format that its new name asks for."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image

from unshade.errors import PhotoError, cause_of
from unshade.files import atomic, is_among
from unshade.photo.color import decode, profile_space
from unshade.photo.encoders.lossless import write_png, write_tiff
from unshade.photo.formats import WRITABLE
from unshade.photo.pixels import Photo, Pixels, as_rgb, as_type
from unshade.photo.preview import in_srgb

LOSSY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 92, "method": 2},
    "AVIF": {"quality": 96, "speed": 8, "subsampling": "4:4:4"},
}
LONGEST_SIDE = {"WEBP": 16_383, "AVIF": 32_768}


def write_photo(photo: Photo | Pixels, path: str | os.PathLike[str]) -> Path:
    """Write a photo, or H x W x C sRGB pixels, atomically: `path` ends up whole or untouched."""
    photo, path = photo if isinstance(photo, Photo) else Photo(photo), Path(path)
    kind = WRITABLE.get(path.suffix.lower())
    if kind is None:
        raise PhotoError(f"cannot write {path}: its name must end in one of {', '.join(WRITABLE)}")
    if kind == "EXR":
        return write_linear(replace(photo, pixels=decode(in_srgb(photo).pixels)), path)
    if max(photo.pixels.shape[:2]) > LONGEST_SIDE.get(kind, np.inf):
        limit = f"{kind} holds at most {LONGEST_SIDE[kind]:,} pixels a side"
        raise PhotoError(f"cannot write {path}: {limit}")
    protect_inputs(photo.files, path)
    with new_file(path) as file:
        encode_photo(fit_to_format(photo, kind), file, kind)
    return path


def write_linear(layer: Photo, path: Path) -> Path:
    """Write float32 pixels that are linear already, in sRGB's primaries, as premultiplied EXR."""
    import OpenEXR

    pixels = as_rgb(layer.pixels)
    if layer.alpha is not None:
        alpha = as_type(layer.alpha, np.float32)
        pixels = np.dstack([pixels * alpha, alpha])
    # ZIP takes fifteen times as long, and saves only a quarter on a photo's 32-bit floats.
    header = {"compression": OpenEXR.NO_COMPRESSION, "type": OpenEXR.scanlineimage}
    protect_inputs(layer.files, path)
    with new_file(path) as file:
        OpenEXR.File(header, {"RGBA"[: pixels.shape[2]]: np.ascontiguousarray(pixels)}).write(file)
    return path


def protect_inputs(inputs: tuple[Path, ...], path: Path) -> None:
    """Raise PhotoError if writing `path` would replace one of `inputs`."""
    if is_among(path, inputs):
        raise PhotoError(f"cannot write {path}: that would overwrite the original")


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """An open file that becomes `path` if the block succeeds. A failed write is a PhotoError."""
    try:
        with atomic(path) as partial, partial.open("w+b") as file:
            yield file
    except (OSError, RuntimeError) as error:
        raise PhotoError(f"cannot write {path}: {cause_of(error)}") from error


def fit_to_format(photo: Photo, kind: str) -> Photo:
    """The photo with the bit depth, channels and profile that the format can hold."""
    dtype = np.uint16 if kind in ("PNG", "TIFF") and photo.pixels.dtype != np.uint8 else np.uint8
    # BMP holds no profile, and WebP and transparent AVIF hold no grey.
    no_grey = kind == "WEBP" or (kind == "AVIF" and photo.alpha is not None)
    widen = photo.pixels.shape[2] == 1 and no_grey
    if photo.icc and (kind == "BMP" or (widen and profile_space(photo.icc) == "GRAY")):
        photo = in_srgb(photo)
    pixels = as_type(photo.pixels, dtype)
    alpha = None if photo.alpha is None else as_type(photo.alpha, dtype)
    if alpha is not None and kind in ("JPEG", "BMP"):
        cover = alpha.astype(np.uint16)  # Show it over white, as viewers do.
        pixels, alpha = (255 - ((255 - pixels) * cover + 127) // 255).astype(np.uint8), None
    return replace(photo, pixels=as_rgb(pixels) if widen else pixels, alpha=alpha)


def encode_photo(photo: Photo, file: IO[bytes], kind: str) -> None:
    """Write a photo that `fit_to_format` returned into an open file."""
    if kind == "PNG":
        return write_png(photo, file)
    if kind == "TIFF":
        return write_tiff(photo, file)
    options = LOSSY.get(kind, {})
    if kind == "JPEG" and photo.jpeg:
        options = photo.jpeg
    elif kind == "WEBP" and photo.lossless:
        options = {"lossless": True, "exact": True, "method": 1, "quality": 25}
    extras = {"icc_profile": photo.icc, "exif": photo.exif, "dpi": photo.dpi}
    options = options | {name: value for name, value in extras.items() if value}
    # Given a real file, Pillow takes a write that a full disk cut short for a whole one. But only
    # then does it let other threads run while it encodes, so a JPEG is checked afterwards instead.
    if kind == "JPEG":
        _for_jpeg(photo).save(file, kind, **options)
        file.seek(-2, os.SEEK_END)
        if file.read() != b"\xff\xd9":
            raise OSError("the disk is full")
    else:
        memory = io.BytesIO()
        photo.image.save(memory, kind, **options)
        file.write(memory.getbuffer())
    return None


def _for_jpeg(photo: Photo) -> Image.Image:
    if photo.pixels.shape[2] == 1:
        return photo.image
    # Pillow's own layout, which it reads in place. Its own copy takes as long as half the encode.
    padded = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2RGBA)
    return Image.frombuffer("RGBX", padded.shape[1::-1], padded, "raw", "RGBX", 0, 1)
