"""PNG and TIFF containers around ISA-L's deflate.

No one library writes either format with 16 bits, alpha, a profile and EXIF together, and this is
also several times as fast as the quickest general encoder.
"""

import struct
from collections.abc import Iterator
from typing import IO

import numpy as np
from isal import isal_zlib
from PIL.ExifTags import Base

from unshade.photo.metadata import CREDITS, decode_text, load_exif
from unshade.photo.pixels import Photo, Pixels

LEVELS = {1: 2, 2: 1}
"""By bytes a sample. The low bytes of 16 bits are noise, which no effort packs."""
STRIP_BYTES = 1 << 19
"""Small enough to stay in the processor's cache from filter to compressor."""
UP_FILTER = 2
"""PNG's code for a row that is stored as its difference from the one above."""


def deflate_rows(pixels: Pixels) -> Iterator[bytes]:
    """H x W x C integers as PNG's compressed rows, which a PDF can hold too, piece by piece."""
    compressor, above = isal_zlib.compressobj(LEVELS[pixels.itemsize]), np.uint8(0)
    step = max(1, STRIP_BYTES // pixels[0].nbytes)
    for top in range(0, len(pixels), step):
        strip = np.ascontiguousarray(pixels[top : top + step], pixels.dtype.newbyteorder(">"))
        raw = strip.reshape(len(strip), -1).view(np.uint8)
        rows = np.empty((len(raw), 1 + raw.shape[1]), np.uint8)
        rows[:, 0], rows[0, 1:], above = UP_FILTER, raw[0] - above, raw[-1]
        np.subtract(raw[1:], raw[:-1], out=rows[1:, 1:])
        yield compressor.compress(rows.data)
    yield compressor.flush()


def _write_chunk(file: IO[bytes], kind: bytes, body: bytes = b"") -> None:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(kind))
    file.writelines([len(body).to_bytes(4), kind, body, checksum.to_bytes(4)])


def write_png(photo: Photo, file: IO[bytes]) -> None:
    pixels = np.atleast_3d(photo.array)
    height, width, channels = pixels.shape
    file.write(b"\x89PNG\r\n\x1a\n")
    colour_type = (0, 4, 2, 6)[channels - 1]
    _write_chunk(
        file, b"IHDR", struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, colour_type)
    )
    if photo.icc:
        _write_chunk(file, b"iCCP", b"ICC profile\0\0" + isal_zlib.compress(photo.icc))
    if photo.dpi:
        _write_chunk(file, b"pHYs", struct.pack(">IIB", *(round(x / 0.0254) for x in photo.dpi), 1))
    if photo.exif:
        _write_chunk(file, b"eXIf", photo.exif.removeprefix(b"Exif\0\0"))
        tags = load_exif(photo.exif)
        for tag, (keyword, *_) in CREDITS.items():  # Few programs look for these in a PNG's EXIF.
            if isinstance(text := tags.get(tag), bytes) and text.strip(b" \0"):
                text = decode_text(text).replace("\0", " ").encode()
                _write_chunk(file, b"iTXt", keyword.encode() + bytes(5) + text)
    for piece in filter(None, deflate_rows(pixels)):
        _write_chunk(file, b"IDAT", piece)
    _write_chunk(file, b"IEND")


def write_tiff(photo: Photo, file: IO[bytes]) -> None:
    """An EXIF block is a TIFF file with no picture, so Pillow writes all but the pixels."""
    pixels = np.atleast_3d(photo.array)
    height, width, channels = pixels.shape
    steps = pixels.astype(pixels.dtype.newbyteorder("<"), order="C")
    steps[:, 1:] -= pixels[:, :-1]
    data = isal_zlib.compress(steps.data, LEVELS[pixels.itemsize])

    tags = load_exif(photo.exif)
    tags.endian = "<"
    fields = {
        Base.ImageWidth: width,
        Base.ImageLength: height,
        Base.BitsPerSample: (8 * pixels.itemsize,) * channels,
        Base.SamplesPerPixel: channels,
        Base.PhotometricInterpretation: 2 if channels > 2 else 1,
        Base.ExtraSamples: None if photo.alpha is None else 2,
        Base.Compression: 8,
        Base.Predictor: 2,
        Base.RowsPerStrip: height,
        Base.StripOffsets: 0,  # Pillow counts it from the end of the tags.
        Base.StripByteCounts: len(data),
        Base.InterColorProfile: photo.icc,
        Base.XResolution: photo.dpi and photo.dpi[0],
        Base.YResolution: photo.dpi and photo.dpi[1],
        Base.ResolutionUnit: photo.dpi and 2,
    }
    tags.update({tag: value for tag, value in fields.items() if value is not None})
    file.write(tags.tobytes().removeprefix(b"Exif\0\0"))
    file.write(data)
