"""JPEG, and the first picture of a phone's MPO or gain-map file."""

import io
import re
import struct

import imagecodecs
from PIL.JpegImagePlugin import JpegImageFile

from unshade.photo.decoders.base import Decoded, check_size
from unshade.photo.decoders.pillow import jpeg_settings

SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
"""A marker that has a length, and that length."""
FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
SCAN_MARKER = 0xDA
END_OF_IMAGE = b"\xff\xd9"


def decode(data: bytes) -> Decoded:
    size_at, scan_at = _find_size_and_scan(data)
    height, width = struct.unpack_from(">HH", data, size_at)
    check_size(width, height)
    if data.rfind(END_OF_IMAGE, scan_at) < 0:  # libjpeg would fill the missing part with grey.
        raise EOFError
    # Pillow reads the metadata. It is told of one pixel, as its own size limit is below ours.
    one_pixel = data[:size_at] + struct.pack(">HH", 1, 1) + data[size_at + 4 : scan_at]
    header = JpegImageFile(io.BytesIO(one_pixel))
    array, cmyk = imagecodecs.jpeg8_decode(data), header.mode == "CMYK"
    array = ~array if cmyk else array  # Adobe stores the inks inverted.
    return Decoded(array, header.info, cmyk=cmyk, lossy=True, jpeg=jpeg_settings(header))


def _find_size_and_scan(data: bytes) -> tuple[int, int]:
    """The offsets of the picture's height and width, and of its first compressed byte."""
    position = size_at = 0
    while segment := SEGMENT.search(data, position):
        marker = segment[1][0]
        position = segment.start(2) + int.from_bytes(segment[2])
        if marker in FRAME_MARKERS:
            size_at = segment.end() + 1
        elif marker == SCAN_MARKER and size_at:
            return size_at, position
    raise EOFError
