"""Turns whatever people have into a `Photo`."""

import io
import os
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import cv2
import imagecodecs
import numpy as np
import pi_heif
from PIL import Image, ImageCms, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base

from unshade.errors import PhotoError
from unshade.photo.color import foreign_profile, open_profile, profile_space
from unshade.photo.metadata import (
    clean_exif,
    is_lossless_webp,
    jpeg_settings,
    read_exif,
    resolution,
)
from unshade.photo.pixels import Photo, Pixels, as_type

Source = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Pixels | Photo

MAX_PIXELS = 256_000_000
MAX_SIDE = 65_500
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF")
LIMITS = f"the limits are {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"
DECODER_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    TypeError,
    struct.error,
    cv2.error,
)

pi_heif.register_heif_opener()
for order in (TiffImagePlugin.II, TiffImagePlugin.MM):  # Pillow lacks 16-bit grey with alpha.
    TiffImagePlugin.OPEN_INFO.setdefault((order, 1, (1,), 1, (16, 16), (2,)), ("LA", "LA;16B"))
# Pillow's own guard would refuse a 200 MP phone photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_photo(source: Source, name: str | None = None) -> Photo:
    """Decode a path, bytes, a file object, a PIL image or an array. Errors start with `name`."""
    if isinstance(source, Photo):
        return source
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    try:
        if isinstance(source, np.ndarray):
            return _from_array(source)
        if isinstance(source, Image.Image):
            return _from_image(source, _unread_file(source))
        with _open_stream(source) as file:
            return replace(_from_image(_open_image(file), file), path=path)
    except DECODER_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise PhotoError(f"{name or path or 'the photo'}: {cause}") from error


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


def _open_stream(source: Any) -> IO[bytes]:
    if isinstance(source, str | os.PathLike):
        return open(source, "rb")
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        return io.BytesIO(source.read())
    kinds = "a path, bytes, a binary file, a PIL image or a NumPy array"
    raise ValueError(f"expected {kinds}, not {type(source).__name__}")


def _unread_file(image: Image.Image) -> IO[bytes] | None:
    return getattr(image, "fp", None) if getattr(image, "tile", None) else None


def _open_image(file: IO[bytes]) -> Image.Image:
    """Read the header alone."""
    if not file.read(1):
        raise ValueError("the file is empty")
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        kinds = "JPEG, PNG, 8 or 16-bit TIFF, WebP, AVIF, HEIC, BMP or GIF"
        raise ValueError(f"not an image, or a damaged one (expected {kinds})") from None
    except Image.DecompressionBombError:
        raise ValueError(f"too large: {LIMITS}") from None


def file_format(path: Path) -> str | None:
    """Pillow's name for what the file really holds, or None if that is no photo."""
    if not path.is_file():
        return None
    with suppress(*DECODER_ERRORS), path.open("rb") as file:
        return _open_image(file).format
    return None


def _check_size(width: int, height: int) -> None:
    if not width or not height:
        raise ValueError("it has no pixels")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(f"{width}x{height} is too large: {LIMITS}")


def _pages(image: Image.Image) -> int:
    """Pictures in the file, not counting the previews and depth maps that cameras add."""
    if image.format in ("MPO", "HEIF"):
        return 1
    count = getattr(image, "n_frames", 1)
    if isinstance(image, TiffImagePlugin.TiffImageFile) and count == 2 and image.tell() == 0:
        image.seek(1)
        count -= image.tag_v2.get(Base.NewSubfileType, 0) & 1
        image.seek(0)
    return count


def _from_image(image: Image.Image, file: IO[bytes] | None) -> Photo:
    _check_size(*image.size)
    tags = getattr(image, "tag_v2", {})
    if Base.DNGVersion in tags or (tags.get(Base.NewSubfileType, 0) & 1 and Base.SubIFDs in tags):
        raise ValueError("it is a camera raw file; export it as TIFF or JPEG first")
    if (pages := _pages(image)) > 1:
        raise ValueError(f"it holds {pages} pages or frames; save each as a file of its own")
    deep = _read_16_bit(image, file) if file else None
    if deep is None:
        image.load()  # Pillow turns a TIFF upright here, and drops its orientation tag.
    exif, jpeg, dpi = clean_exif(image), jpeg_settings(image), resolution(image)
    icc = image.info.get("icc_profile") or None
    turn = read_exif(image).get(Base.Orientation, 1)
    try:
        if deep is not None:
            array = _upright(np.ascontiguousarray(deep), turn)
        elif image.mode == "CMYK" and icc and profile_space(icc) == "CMYK":
            srgb = ImageCms.createProfile("sRGB")
            transform = ImageCms.buildTransform(open_profile(icc), srgb, "CMYK", "RGB")
            array = _copy_upright(transform.apply(image), turn)
        else:
            array = _copy_upright(image, turn)
        photo = _from_array(array)
        fitting = ("RGB",) if photo.pixels.shape[2] == 3 else ("RGB", "GRAY")
        icc = icc if icc and profile_space(icc) in fitting else None
        foreign_profile(icc)
    except (OSError, ImageCms.PyCMSError) as error:
        raise ValueError("its colour profile is damaged") from error
    lossless = image.format == "WEBP" and file is not None and is_lossless_webp(file)
    return replace(
        photo,
        icc=icc,
        exif=exif,
        jpeg=jpeg,
        dpi=dpi,
        lossless=lossless,
        lossy=image.format in ("JPEG", "MPO", "HEIF", "AVIF", "WEBP") and not lossless,
    )


def _read_16_bit(image: Image.Image, file: IO[bytes]) -> Pixels | None:
    """The pixels of a 16-bit file that Pillow would cut to 8 bits or misread."""
    modes = {"PNG": ("RGB", "RGBA", "LA"), "TIFF": ("RGB", "RGBA", "LA", "I;16", "I;16B")}
    if image.mode not in modes.get(image.format or "", ()):
        return None
    layout, tags = str(image.tile[0].args), getattr(image, "tag_v2", {})  # type: ignore[attr-defined]
    if 16 not in tags.get(Base.BitsPerSample, [16] if ";16" in layout else []):
        return None
    file.seek(0)
    try:
        if image.format == "PNG":
            return imagecodecs.png_decode(file.read())
        pixels = imagecodecs.tiff_decode(file.read())
    except (RuntimeError, IndexError) as error:
        raise ValueError("the file is truncated or damaged") from error
    if pixels.ndim == 3 and tags.get(Base.PlanarConfiguration) == 2:
        pixels = np.moveaxis(pixels, 0, 2)
    if tags.get(Base.ExtraSamples) == (1,):  # Colours multiplied by alpha.
        pixels[..., :-1] = as_type(pixels[..., :-1] / np.maximum(pixels[..., -1:], 1), np.uint16)
    if tags.get(Base.ExtraSamples) == (0,):  # A spare channel that is not alpha.
        pixels = pixels[..., :-1]
    return ~pixels if tags.get(Base.PhotometricInterpretation) == 0 else pixels  # 0 is white.


def _upright(pixels: Pixels, turn: int) -> Pixels:
    """Apply an EXIF orientation."""
    if turn in (5, 6, 7, 8):
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(turn)
    return pixels if flip is None else cv2.flip(pixels, flip, pixels)


def _copy_upright(image: Image.Image, turn: int) -> Pixels:
    """Copy out of Pillow strip by strip, which stays in the cache and needs no second copy."""
    mode = image.mode
    if not mode.startswith(("I", "F")):
        grey = Image.getmodebase(mode) == "L" and mode not in ("P", "PA")
        mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
    width, height = image.size
    first = np.asarray(image.crop((0, 0, 1, 1)).convert(mode))
    sideways, backwards = turn in (5, 6, 7, 8), turn in (3, 4, 6, 7)
    shape = (width, height) if sideways else (height, width)
    pixels = np.empty(shape + first.shape[2:], first.dtype.newbyteorder("="))
    for top in range(0, height, 64):
        bottom = min(top + 64, height)
        strip = image.crop((0, top, width, bottom))
        values = np.array(strip if strip.mode == mode else strip.convert(mode), pixels.dtype)
        rows = slice(height - bottom, height - top) if backwards else slice(top, bottom)
        pixels[(slice(None), rows) if sideways else rows] = _upright(values, turn)
    if mode == "I" and pixels.min() >= 0 and 255 < pixels.max() <= 65535:
        return pixels.astype(np.uint16)
    return pixels


def _from_array(array: Pixels) -> Photo:
    shape = array.shape
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= shape[2] <= 4):
        hint = "; this one has its channels first" if array.ndim == 3 and shape[0] <= 4 else ""
        raise ValueError(f"an array must be height x width x 1 to 4 channels, not {shape}{hint}")
    _check_size(shape[1], shape[0])
    if array.dtype == bool:
        array = array * np.uint8(255)
    elif array.dtype.kind == "f":
        low, high = array.min(), array.max()
        if not np.isfinite([low, high]).all():
            raise ValueError("it holds NaN or infinite values")
        if low < -1e-3 or high > 1 + 1e-3:
            raise ValueError(
                f"float values must lie in [0, 1], but these run from {low:g} to {high:g}; "
                "divide by 255 if they are 8-bit levels"
            )
        array = array.astype(np.float32, copy=False)
    elif array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    else:
        raise ValueError(f"{array.dtype} values have no known white; use uint8, uint16 or floats")
    array = array.reshape(*shape[:2], -1)
    if array.shape[2] in (2, 4):
        return Photo(np.ascontiguousarray(array[..., :-1]), array[..., -1:].copy())
    return Photo(np.ascontiguousarray(array))
