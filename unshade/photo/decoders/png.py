"""PNG at any depth, with its colour chunks and its text."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import PngImageFile

from unshade.photo.decoders.base import Decoded, check_single, check_size
from unshade.photo.decoders.pillow import copy_pixels
from unshade.photo.pixels import Pixels, as_type, white

SIGNATURE_BYTES = 8
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
PLAIN_TEXTS = ("Author", "Copyright")
BINARY_TEXTS = {"XML:com.adobe.xmp": "xmp", "exif": "exif"}
HEX_TEXTS = {
    "Raw profile type exif": "exif",
    "Raw profile type APP1": "exif",
    "Raw profile type iptc": "iptc",
    "Raw profile type 8bim": "iptc",
    "Raw profile type xmp": "xmp",
}
"""ImageMagick's and GIMP's text chunks, and the keys in `Decoded.info` that they go under."""
LONGEST_TEXT = 1 << 24
"""Bytes that are unpacked of a compressed chunk. The rest of a longer one is ignored."""


def decode(data: bytes) -> Decoded:
    width, height, depth, interlaced = struct.unpack_from(">IIB3xB", data, SIGNATURE_BYTES + 8)
    check_size(width, height)
    picture, others = [memoryview(data)[:SIGNATURE_BYTES]], dict[bytes, bytes]()
    texts: dict[str, tuple[bytes, bytes]] = {}
    for kind, chunk in _chunks(data):
        if kind in PIXEL_CHUNKS:
            picture.append(chunk)
        elif kind in TEXT_CHUNKS:
            key, _, body = bytes(chunk[8:-4]).partition(b"\0")
            texts.setdefault(key.decode("latin-1"), (kind, body))
        else:
            others.setdefault(kind, bytes(chunk[8:-4]))
    check_single(int.from_bytes(others.get(b"acTL", b"")[:4]))
    # The decoder gets the pixels alone, so it has no metadata to refuse or warn about.
    bare = b"".join(picture)
    if interlaced and depth <= 8:  # imagecodecs logs a warning for each of these.
        array = copy_pixels(PngImageFile(io.BytesIO(bare)))
    else:
        array = imagecodecs.png_decode(bare)
    if others.get(b"cICP", b"")[3:] == b"\0":
        array = _from_video_range(array)
    return Decoded(array, _text_info(texts) | _chunk_info(others))


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and the whole chunk with its length and checksum."""
    start, kind = SIGNATURE_BYTES, b""
    while kind != b"IEND" and start < len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        yield kind, memoryview(data)[start : start + length + 12]
        start += length + 12


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, LONGEST_TEXT)


def _chunk_info(chunks: dict[bytes, bytes]) -> dict[str, Any]:
    """A chunk that does not parse counts as absent, as it does in viewers."""
    info: dict[str, Any] = {}
    for kind, body in chunks.items():
        with suppress(struct.error, zlib.error):
            if kind == b"iCCP":
                info["icc_profile"] = _inflate(body.partition(b"\0")[2][1:])
            elif kind == b"cICP":
                info["cicp"] = struct.unpack("BB2x", body)
            elif kind == b"sRGB":
                info["srgb"] = True
            elif kind == b"gAMA":
                info["gamma"] = int.from_bytes(body) / 100_000
            elif kind == b"cHRM":
                info["chromaticity"] = tuple(x / 100_000 for x in struct.unpack(">8I", body))
            elif kind == b"pHYs" and body.endswith(b"\x01"):  # In pixels a metre.
                info["dpi"] = tuple(x * 0.0254 for x in struct.unpack(">IIx", body))
            elif kind == b"eXIf":
                info["exif"] = body
    if "cicp" in info:  # It outranks a profile, which is there for older viewers.
        info.pop("icc_profile", None)
    return info


def _text_info(texts: dict[str, tuple[bytes, bytes]]) -> dict[str, Any]:
    info: dict[str, Any] = {}
    for key, (kind, body) in texts.items():
        with suppress(ValueError, IndexError, zlib.error):
            if key in PLAIN_TEXTS:
                info[key] = _unpack_text(kind, body)
            elif key in BINARY_TEXTS:
                info[BINARY_TEXTS[key]] = _unpack_text(kind, body)
            elif key in HEX_TEXTS:
                _name, _length, digits = _unpack_text(kind, body).decode().split(None, 2)
                info.setdefault(HEX_TEXTS[key], bytes.fromhex(digits))
    return info


def _unpack_text(kind: bytes, body: bytes) -> bytes:
    if kind == b"iTXt":
        _language, _translated_key, text = body[2:].split(b"\0", 2)
        return _inflate(text) if body[0] else text
    return _inflate(body[1:]) if kind == b"zTXt" else body


def _from_video_range(array: Pixels) -> Pixels:
    """Stretch colours that run from 16 to 235 (of 256) to the whole range."""
    array, step = np.atleast_3d(array), (white(array.dtype) + 1) // 256
    colours = array[..., : 3 if array.shape[2] > 2 else 1]
    colours[:] = as_type((colours - np.float32(16 * step)) / (219 * step), array.dtype)
    return array
