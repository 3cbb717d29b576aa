"""Writes a `Photo` in the format that its new name asks for."""

import os
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD

from unshade.color import foreign_profile, profile_space
from unshade.errors import PhotoError
from unshade.files import atomic
from unshade.formats import WRITABLE
from unshade.photo import Photo, Pixels, as_rgb, as_type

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
            {"PNG": _png, "TIFF": _tiff, "EXR": _exr}.get(kind, _pillow)(photo, file, kind)
    except (OSError, ValueError, RuntimeError, cv2.error) as error:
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
    widen = pixels.shape[2] == 1 and (
        kind == "WEBP" or (kind == "PNG" and deep and alpha is not None)
    )
    if icc and (kind == "BMP" or (widen and profile_space(icc) == "GRAY")):
        profile = foreign_profile(icc)
        pixels, icc = profile.to_srgb(pixels) if profile else pixels, None
    return replace(photo, pixels=as_rgb(pixels) if widen else pixels, alpha=alpha, icc=icc)


def _pillow(photo: Photo, file: IO[bytes], kind: str, **options: Any) -> None:
    if kind == "JPEG" and photo.jpeg:
        options |= photo.jpeg
    elif kind == "WEBP" and photo.lossless:
        options |= {"lossless": True, "exact": True, "method": 1, "quality": 25}
    else:
        options |= LOSSY.get(kind, {})
    extras = {"icc_profile": photo.icc, "exif": photo.exif, "dpi": photo.dpi}
    photo.image.save(file, kind, **options, **{name: x for name, x in extras.items() if x})


def _png(photo: Photo, file: IO[bytes], kind: str) -> None:
    """OpenCV encodes PNG several times faster than Pillow, and in 16 bits."""
    pixels = photo.array
    if pixels.ndim == 3 and pixels.shape[2] == 2:
        return _pillow(photo, file, kind, compress_level=3)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(
            pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        )
    blocks = {cv2.IMAGE_METADATA_ICCP: photo.icc, cv2.IMAGE_METADATA_EXIF: photo.exif[6:]}
    present = {code: np.frombuffer(block, np.uint8) for code, block in blocks.items() if block}
    done, data = cv2.imencodeWithMetadata(".png", pixels, list(present), list(present.values()))
    if not done:
        raise ValueError("the PNG encoder failed")
    file.write(data.data)


def _tiff(photo: Photo, file: IO[bytes], kind: str) -> None:
    import tifffile

    exif = Image.Exif()
    exif.load(photo.exif)
    # TIFF/EP keeps capture data among the main tags, where tifffile can write it.
    tags = {**exif, **exif.get_ifd(IFD.Exif)}
    texts = [
        (tag, "s", 0, text.encode(), True) for tag, text in tags.items() if isinstance(text, str)
    ]
    tifffile.imwrite(
        file,
        photo.array,
        photometric="rgb" if photo.pixels.shape[2] == 3 else "minisblack",
        planarconfig="contig" if photo.array.ndim == 3 else None,
        extrasamples=None if photo.alpha is None else ["unassalpha"],
        compression="zlib",
        compressionargs={"level": 1},
        predictor=True,
        iccprofile=photo.icc,
        resolution=(float(photo.dpi[0]), float(photo.dpi[1])) if photo.dpi else None,
        extratags=texts,
        software=False,
        metadata=None,
    )


def _exr(photo: Photo, file: IO[bytes], kind: str) -> None:
    """The values as they are: the caller makes them linear."""
    import OpenEXR

    pixels = replace(photo, pixels=as_rgb(photo.pixels)).array
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header, {"RGBA"[: pixels.shape[2]]: pixels}).write(file.name)
