"""PNG and TIFF containers around libdeflate.

No one library writes either format with 16 bits, alpha, a profile and EXIF together, and this is
also over twice as fast as the quickest general encoder.
"""

import struct
import zlib
from typing import IO

import imagecodecs
import numpy as np
from PIL.ExifTags import Base
from PIL.PngImagePlugin import putchunk

from unshade.photo.metadata import CREDITS, decode_text, load_exif
from unshade.photo.pixels import Photo, Pixels


def deflate_rows(pixels: Pixels) -> bytes:
    """H x W x C integers as PNG's compressed rows, which a PDF can hold too."""
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    raw = big_endian.reshape(len(pixels), -1).view(np.uint8)
    rows = np.empty((len(raw), 1 + raw.shape[1]), np.uint8)
    rows[:, 0], rows[0, 1:] = 2, raw[0]  # Filter 2: each row as its difference from the one above.
    np.subtract(raw[1:], raw[:-1], out=rows[1:, 1:])
    return imagecodecs.deflate_encode(rows, level=1)


def write_png(photo: Photo, file: IO[bytes]) -> None:
    pixels = np.atleast_3d(photo.array)
    height, width, channels = pixels.shape
    file.write(b"\x89PNG\r\n\x1a\n")
    colour_type = (0, 4, 2, 6)[channels - 1]
    putchunk(file, b"IHDR", struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, colour_type))
    if photo.icc:
        putchunk(file, b"iCCP", b"ICC profile\0\0", zlib.compress(photo.icc))
    if photo.dpi:
        putchunk(file, b"pHYs", struct.pack(">IIB", *(round(x / 0.0254) for x in photo.dpi), 1))
    if photo.exif:
        putchunk(file, b"eXIf", photo.exif.removeprefix(b"Exif\0\0"))
        tags = load_exif(photo.exif)
        for tag, (keyword, *_) in CREDITS.items():  # Few programs look for these in a PNG's EXIF.
            if isinstance(text := tags.get(tag), bytes) and text.strip(b" \0"):
                text = decode_text(text).replace("\0", " ").encode()
                putchunk(file, b"iTXt", keyword.encode(), bytes(5), text)
    data = deflate_rows(pixels)
    for start in range(0, len(data), 1 << 20):
        putchunk(file, b"IDAT", bytes(data[start : start + (1 << 20)]))
    putchunk(file, b"IEND")


def write_tiff(photo: Photo, file: IO[bytes]) -> None:
    """An EXIF block is a TIFF file with no picture, so Pillow writes all but the pixels."""
    pixels = np.atleast_3d(photo.array)
    height, width, channels = pixels.shape
    steps = pixels.astype(pixels.dtype.newbyteorder("<"), order="C")
    steps[:, 1:] -= pixels[:, :-1]
    data = imagecodecs.deflate_encode(steps.view(np.uint8), level=1)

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
