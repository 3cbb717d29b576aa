"""Which of a photo's metadata outlives an edit."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from PIL import Image, JpegImagePlugin
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

KEPT = {
    Base.ImageDescription,
    Base.Make,
    Base.Model,
    Base.Software,
    Base.DateTime,
    Base.Artist,
    Base.Copyright,
}
# Maker notes can hide a position or a preview, and the rest describe the old pixels.
DROPPED = {Base.MakerNote, Base.ExifImageWidth, Base.ExifImageHeight, IFD.Interop}
LARGEST_TAG = 16_000
"""Bytes. All of a JPEG's tags must fit in 64 kB."""


def _writable(tags: Mapping[int, Any], group: int | None = None) -> dict[int, Any]:
    """Without the tags that a camera or editor stored under the wrong type."""
    kept = {}
    for tag, value in tags.items():
        trial = ImageFileDirectory_v2(group=group)
        with suppress(TypeError, ValueError, AttributeError, struct.error):
            trial[tag] = value
            if len(trial.tobytes()) < LARGEST_TAG:
                kept[tag] = value
    return kept


def read_exif(image: Image.Image) -> Image.Exif:
    """A block that does not parse counts as none, as it does in viewers."""
    with suppress(SyntaxError, struct.error):
        return image.getexif()
    return Image.Exif()


def clean_exif(image: Image.Image) -> bytes:
    """Capture date and camera data, without GPS, thumbnail or orientation."""
    old, new = read_exif(image), Image.Exif()
    new.update(_writable({tag: old[tag] for tag in KEPT if tag in old}))
    capture = {tag: value for tag, value in old.get_ifd(IFD.Exif).items() if tag not in DROPPED}
    if capture := _writable(capture, IFD.Exif):
        new[IFD.Exif] = capture
    return new.tobytes() if new else b""


def resolution(image: Image.Image) -> tuple[float, float] | None:
    """Dots per inch, unless the file gives a placeholder or nonsense."""
    x, y = map(float, image.info.get("dpi", (0, 0)))
    return (x, y) if 1 < x < 65_535 and 1 < y < 65_535 else None


def jpeg_settings(image: Image.Image) -> dict[str, Any]:
    """What makes Pillow encode at the quality that this JPEG has."""
    if not isinstance(image, JpegImagePlugin.JpegImageFile) or not image.quantization:
        return {}
    sampling = JpegImagePlugin.get_sampling(image)
    return {"qtables": list(image.quantization.values()), "subsampling": max(sampling, 0)}


def is_lossless_webp(file: IO[bytes]) -> bool:
    """Pillow does not say, so walk the RIFF chunks to the one that holds the picture."""
    file.seek(12)
    while len(header := file.read(8)) == 8 and not header.startswith(b"VP8 "):
        if header.startswith(b"VP8L"):
            return True
        size = int.from_bytes(header[4:], "little")
        file.seek(size + size % 2, 1)
    return False
