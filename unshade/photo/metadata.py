"""Reading a photo's metadata, and choosing which of it outlives an edit."""

import html
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from PIL import Image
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
CREDITS = {
    Base.Artist: ("Author", 80, b"dc:creator"),
    Base.Copyright: ("Copyright", 116, b"dc:rights"),
}
"""For each EXIF tag, the PNG keyword, IPTC data set and XMP element that say the same."""
SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""
EXIF_ERRORS = (SyntaxError, ValueError, TypeError, LookupError, OSError, struct.error)
SONY_ADOBE_RGB, UNCALIBRATED = 2, 0xFFFF
"""Values of the ColorSpace tag."""


def read_exif(source: Image.Image | dict[Any, Any]) -> Image.Exif:
    """The EXIF of an image or of its `info`. A block that does not parse counts as none."""
    if isinstance(source, dict):
        info, source = source, Image.Image()
        source.info = info
    with suppress(*EXIF_ERRORS):
        return source.getexif()
    return Image.Exif()


def _value(exif: Image.Exif, tag: int) -> Any:
    """None if the tag is absent or damaged: Pillow parses each one when it is asked for."""
    with suppress(*EXIF_ERRORS):
        return exif[tag]
    return None


def orientation(exif: Image.Exif) -> int:
    """From 1, which is upright, to 8."""
    value = _value(exif, Base.Orientation)
    return int(value) if value in range(1, 9) else 1


def _directory(exif: Image.Exif, pointer: int) -> dict[int, Any]:
    with suppress(*EXIF_ERRORS):
        return exif.get_ifd(pointer)
    return {}


def says_adobe_rgb(exif: Image.Exif) -> bool:
    """Whether a camera flagged the photo as Adobe RGB, which cameras do with no profile."""
    space = _directory(exif, IFD.Exif).get(Base.ColorSpace)
    index = _directory(exif, IFD.Interop).get(Base.InteropIndex)
    return space == SONY_ADOBE_RGB or (space == UNCALIBRATED and index == "R03")


def clean_exif(old: Image.Exif, info: Mapping[Any, Any]) -> bytes:
    """Capture date, camera data and credits, without GPS, thumbnail or orientation."""
    tags: dict[int, Any] = {tag: value for tag in KEPT if (value := _value(old, tag))}
    for tag, names in CREDITS.items():
        # Cameras fill these with spaces when they are unset.
        if not str(tags.get(tag, "")).strip(" \0") and (text := _credit(info, *names)):
            tags[tag] = text.encode()
    capture = {tag: x for tag, x in _directory(old, IFD.Exif).items() if tag not in DROPPED}
    if capture.get(Base.ColorSpace) == SONY_ADOBE_RGB:  # The result's profile says so, if it is.
        capture[Base.ColorSpace] = UNCALIBRATED
    new = _writable_exif(tags, capture)
    return new.tobytes() if new else b""


def load_exif(block: bytes) -> Image.Exif:
    """What `clean_exif` returned, ready to be added to and saved again. Its text is bytes."""
    exif = read_exif({"exif": block})
    return _writable_exif({tag: exif[tag] for tag in KEPT if tag in exif}, exif.get_ifd(IFD.Exif))


def _writable_exif(tags: Mapping[int, Any], capture: Mapping[int, Any]) -> Image.Exif:
    exif = Image.Exif()
    exif.update(_writable(tags))
    if capture := _writable(capture, IFD.Exif):
        exif[IFD.Exif] = capture
    return exif


def _writable(tags: Mapping[int, Any], group: int | None = None) -> dict[int, Any]:
    """Without the tags that a camera or editor stored under the wrong type."""
    kept = {}
    for tag, value in tags.items():
        trial = ImageFileDirectory_v2(group=group)
        with suppress(TypeError, ValueError, AttributeError, struct.error):
            trial[tag] = value
            if isinstance(value, str) and (tag in KEPT or not value.isascii()):
                # Pillow reads text as Latin-1, but would write "?" for all that is not ASCII.
                trial[tag] = value = value.encode("latin-1" if max(value + " ") <= "ÿ" else "utf-8")
            if len(trial.tobytes()) < LARGEST_TAG:
                kept[tag] = value
    return kept


def decode_text(text: bytes | str) -> str:
    """Metadata's text is UTF-8 in new files and Latin-1 in old ones, and seldom says which."""
    if isinstance(text, str):
        return text
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def _credit(info: Mapping[Any, Any], keyword: str, data_set: int, element: bytes) -> str:
    """The author or the copyright, from PNG text, IPTC or XMP."""
    if text := info.get(keyword):
        return decode_text(text)
    iptc = info.get("iptc") or info.get("photoshop", {}).get(0x0404, b"")
    if values := [value for number, value in _iptc_fields(iptc) if number == data_set]:
        return "; ".join(map(decode_text, values))
    xmp = info.get("xmp") or b""
    xmp = xmp.encode() if isinstance(xmp, str) else xmp
    inside = xmp.partition(b"<" + element)[2].partition(b"</" + element)[0][:LARGEST_TAG]
    items = re.findall(rb"<rdf:li[^<>]*>([^<]+)</", inside)
    return html.unescape("; ".join(map(decode_text, items)))


def _iptc_fields(block: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and value of each data set in record 2, bare or inside Photoshop's resources."""
    resource = re.search(rb"8BIM\x04\x04\0\0.{4}", block, re.DOTALL)
    start = resource.end() if resource else 0
    while block[start : start + 1] == b"\x1c" and start + 5 <= len(block):
        record, number, length = struct.unpack_from(">BBH", block, start + 1)
        start += 5 + length
        if record == 2:
            yield number, block[start - length : start]


def resolution(info: Mapping[Any, Any], sideways: bool) -> tuple[float, float] | None:
    """The upright photo's dots per inch, unless the file gives a placeholder or nonsense."""
    x, y = map(float, info.get("dpi", (0, 0)))
    if not (1 < x < 65_535 and 1 < y < 65_535):
        return None
    return (y, x) if sideways else (x, y)
