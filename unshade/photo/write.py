"""Writes a `Photo` in the format that its new name asks for."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image

from unshade.errors import PhotoError
from unshade.files import atomic
from unshade.photo.color import foreign_profile, profile_space
from unshade.photo.formats import WRITABLE
from unshade.photo.lossless import write_png, write_tiff
from unshade.photo.pixels import Photo, Pixels, as_rgb, as_type

LOSSY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 92, "method": 2},
    "AVIF": {"quality": 85, "speed": 8},
}
LONGEST_SIDE = {"WEBP": 16_383, "AVIF": 32_768}


def write_photo(photo: Photo | Pixels, path: str | os.PathLike[str]) -> Path:
    """Write atomically: `path` ends up whole or untouched."""
    photo, path = photo if isinstance(photo, Photo) else Photo(photo), Path(path)
    suffix = path.suffix.lower()
    kind = "EXR" if suffix == ".exr" else WRITABLE.get(suffix)
    try:
        if kind is None:
            raise ValueError(f"its name must end in one of {', '.join(WRITABLE)}")
        if photo.path and path.exists() and photo.path.exists() and path.samefile(photo.path):
            raise ValueError("that would overwrite the original photo")
        if max(photo.pixels.shape[:2]) > LONGEST_SIDE.get(kind, np.inf):
            raise ValueError(f"{kind} holds at most {LONGEST_SIDE[kind]:,} pixels a side")
        photo = _fit(photo, kind)
        with atomic(path) as partial, partial.open("w+b") as file:
            _encode(photo, file, kind)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PhotoError(f"cannot write {path}: {cause}") from error
    return path


def _fit(photo: Photo, kind: str) -> Photo:
    """The nearest thing to `photo` that the format can hold."""
    deep = kind in ("PNG", "TIFF") and photo.pixels.dtype != np.uint8
    dtype = np.float32 if kind == "EXR" else np.uint16 if deep else np.uint8
    pixels, icc = as_type(photo.pixels, dtype), photo.icc
    alpha = None if photo.alpha is None else as_type(photo.alpha, dtype)
    if alpha is not None and kind in ("JPEG", "BMP"):
        cover = alpha.astype(np.uint16)  # Show it over white, as viewers do.
        pixels, alpha = (255 - ((255 - pixels) * cover + 127) // 255).astype(np.uint8), None
    # BMP holds no profile, and WebP and transparent AVIF hold no grey.
    widen = pixels.shape[2] == 1 and (kind == "WEBP" or (kind == "AVIF" and alpha is not None))
    if icc and (kind == "BMP" or (widen and profile_space(icc) == "GRAY")):
        profile = foreign_profile(icc)
        pixels, icc = profile.to_srgb(pixels) if profile else pixels, None
    return replace(photo, pixels=as_rgb(pixels) if widen else pixels, alpha=alpha, icc=icc)


def _encode(photo: Photo, file: IO[bytes], kind: str) -> None:
    if kind == "PNG":
        return write_png(photo, file)
    if kind == "TIFF":
        return write_tiff(photo, file)
    if kind == "EXR":
        return _write_exr(photo, file.name)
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


def _write_exr(photo: Photo, path: str) -> None:
    """The values as they are: the caller makes them linear."""
    import OpenEXR

    pixels = replace(photo, pixels=as_rgb(photo.pixels)).array
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header, {"RGBA"[: pixels.shape[2]]: pixels}).write(path)
