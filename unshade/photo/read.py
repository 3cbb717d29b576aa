"""Turns whatever people have into a `Photo`."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image

from unshade.errors import PhotoError, cause_of
from unshade.photo import metadata
from unshade.photo.color import cmyk_to_srgb, foreign_profile
from unshade.photo.decoders.base import RAW_ADVICE, Decoded, check_size
from unshade.photo.decoders.color_tags import apply_color_tags
from unshade.photo.decoders.pillow import from_image
from unshade.photo.formats import HEAD_BYTES, READABLE, identify
from unshade.photo.pixels import Photo, Pixels, as_type, white

Source = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Pixels | Photo

EXPECTED = "JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP or GIF"
REFUSALS = {
    None: f"not an image, or a damaged one (expected {EXPECTED})",
    "raw": RAW_ADVICE,
    "video": "it is a video, not a photo; save a frame of it as JPEG or PNG first",
}
BRIGHTEST_MEAN = 4
"""A float file that is brighter on average holds levels, not highlights above white."""
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""`cv2.flip`'s code for each EXIF orientation, once a sideways photo is transposed."""


def read_photo(source: Source, name: str | None = None, as_stored: bool = False) -> Photo:
    """Decode a path, bytes, a file object, a PIL image or an array. Errors start with `name`.

    `as_stored` ignores every colour tag, for masks and for values that are measurements.
    """
    if isinstance(source, Photo):
        return source
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    try:
        if isinstance(source, np.ndarray):
            return _from_array(source)
        photo = _to_photo(_decode(source), as_stored)
    except (OSError, ValueError) as error:
        raise PhotoError(f"{name or path or 'the photo'}: {cause_of(error)}") from error
    return replace(photo, path=path.absolute()) if path else with_inputs(photo, source)


def with_inputs(photo: Photo, *sources: Source | None) -> Photo:
    """The photo, noting the files behind `sources` so that its results never replace them."""
    files = list(photo.inputs)
    for source in sources:
        name = getattr(source, "filename" if isinstance(source, Image.Image) else "name", None)
        name = source if isinstance(source, str | os.PathLike) else name
        if isinstance(source, Photo):
            files += source.files
        elif name and isinstance(name, str | bytes | os.PathLike):
            files.append(Path(os.fsdecode(name)).absolute())
    return replace(photo, inputs=tuple(files))


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    """Libraries fail on a damaged file in any way, and in words that mean nothing to a user."""
    try:
        yield
    except (PhotoError, MemoryError, ImportError):
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError("it is too large for this kind of file; save it as PNG") from error
    except Exception as error:
        raise PhotoError(message) from error


def _decode(source: Any) -> Decoded:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return _decode_file(file)
    if isinstance(source, bytes | bytearray | memoryview):
        return _decode_file(io.BytesIO(source))
    if isinstance(source, Image.Image):
        if unread := _unread_file(source):
            unread.seek(0)
            return _decode_file(unread)
        with _failing_as("the image is closed, truncated or damaged"):
            return from_image(source)
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        return _decode_file(source)
    kinds = "a path, bytes, a binary file, a PIL image or a NumPy array"
    raise PhotoError(f"expected {kinds}, not {type(source).__name__}")


def _unread_file(image: Image.Image) -> IO[bytes] | None:
    """The file of an image that is only opened, where it holds more than Pillow would give."""
    unread = getattr(image, "tile", None) or image.format in ("AVIF", "HEIF")
    deep = image.format in ("PNG", "TIFF", "AVIF", "HEIF")
    return getattr(image, "fp", None) if unread and deep else None


def _decode_file(file: IO[bytes]) -> Decoded:
    head = file.read(HEAD_BYTES)
    if not head:
        raise PhotoError("the file is empty")
    kind = identify(head)
    if kind is None or kind not in READABLE:
        raise PhotoError(REFUSALS.get(kind, f"{kind} files cannot be read (expected {EXPECTED})"))
    data = head + file.read()
    module = "pillow" if kind in ("BMP", "GIF") else kind.lower()
    decoder = import_module(f"unshade.photo.decoders.{module}")
    with _failing_as(f"the {kind} file is truncated or damaged"):
        return decoder.decode(data)


def _to_photo(decoded: Decoded, as_stored: bool) -> Photo:
    """Upright, with one description of its colours and the metadata that may be kept."""
    array, info, icc = decoded.array, decoded.info, None
    exif = metadata.read_exif(info) if decoded.exif is None else decoded.exif
    turn = metadata.orientation(exif)
    if decoded.cmyk:
        with _failing_as("its colour profile is damaged"):
            colours = cmyk_to_srgb(array[..., :4], info.get("icc_profile"))
        array, as_stored = np.dstack([colours, as_type(array[..., 4:], np.uint8)]), True
    photo = _from_array(array, may_exceed_white=not as_stored)
    pixels = photo.pixels
    if not as_stored:
        with _failing_as("its colour profile is damaged"):
            pixels, icc = apply_color_tags(pixels, info, metadata.says_adobe_rgb(exif))
            foreign_profile(icc)
    return Photo(
        _upright(pixels, turn),
        None if photo.alpha is None else _upright(photo.alpha, turn),
        icc=icc,
        exif=metadata.clean_exif(exif, info),
        dpi=metadata.resolution(info, turn in metadata.SIDEWAYS),
        jpeg=decoded.jpeg,
        lossless=decoded.lossless_webp,
        lossy=decoded.lossy,
    )


def _upright(pixels: Pixels, turn: int) -> Pixels:
    """Apply an EXIF orientation to H x W x C pixels."""
    sideways = turn in metadata.SIDEWAYS
    pixels = cv2.transpose(pixels) if sideways else pixels
    if turn in FLIPS:
        pixels = cv2.flip(pixels, FLIPS[turn], pixels if sideways else None)
    return np.atleast_3d(pixels)


def _from_array(array: Pixels, may_exceed_white: bool = False) -> Photo:
    shape = array.shape
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= shape[2] <= 4):
        hint = "; this one has its channels first" if array.ndim == 3 and shape[0] <= 4 else ""
        raise PhotoError(f"an array must be height x width x 1 to 4 channels, not {shape}{hint}")
    check_size(shape[1], shape[0])
    if array.dtype == bool:
        array = array * np.uint8(255)
    elif array.dtype.kind == "f":
        array = _checked_floats(array, may_exceed_white)
    elif array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    else:
        raise PhotoError(f"{array.dtype} values have no known white; use uint8, uint16 or floats")
    array = array.reshape(*shape[:2], -1)
    if array.shape[2] in (2, 4):
        alpha = array[..., -1:].clip(max=white(array.dtype))
        return Photo(np.ascontiguousarray(array[..., :-1]), alpha)
    return Photo(np.ascontiguousarray(array))


def _checked_floats(array: Pixels, may_exceed_white: bool) -> Pixels:
    """As float32. An editor's file may stray outside [0, 1], but most of it lies inside."""
    low, high = array.min(), array.max()
    if not np.isfinite([low, high]).all():
        raise PhotoError("it holds NaN or infinite values")
    if may_exceed_white and 0 <= array.mean(dtype=np.float64) <= BRIGHTEST_MEAN:
        return array.astype(np.float32, copy=False).clip(min=0)
    if low < -1e-3 or high > 1 + 1e-3:
        raise PhotoError(
            f"float values must lie in [0, 1], but these run from {low:g} to {high:g}; "
            "divide by 255 if they are 8-bit levels"
        )
    return array.astype(np.float32, copy=False)
