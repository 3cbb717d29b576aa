"""AVIF at 8, 10 or 12 bits, cropped as it asks."""

import io
import struct

import imagecodecs
from PIL.AvifImagePlugin import AvifImageFile

from unshade.photo.decoders.base import Decoded, check_single, check_size, to_full_range
from unshade.photo.decoders.boxes import code_points, primary_properties
from unshade.photo.pixels import Pixels
from unshade.threads import thread_count

TWELVE_BIT = 0x20
"""A flag in the third byte of the av1C box."""


def decode(data: bytes) -> Decoded:
    header = AvifImageFile(io.BytesIO(data))  # It gives the rotation as an EXIF orientation.
    check_size(*header.size)
    check_single(header.n_frames)
    properties = primary_properties(data)
    boxes, array = dict(properties), imagecodecs.avif_decode(data, 0, numthreads=thread_count())
    if array.itemsize > 1:
        array = to_full_range(array, _deep_bits(boxes))
    if b"clap" in boxes:
        array = _crop(array, boxes[b"clap"])
    return Decoded(array, {**header.info, **code_points(properties)}, lossy=True)


def _deep_bits(boxes: dict[bytes, bytes]) -> int:
    """10 or 12. A grid of tiles has no av1C box of its own, and some old files have no pixi."""
    if b"pixi" in boxes:
        return boxes[b"pixi"][5]
    return 12 if boxes[b"av1C"][2] & TWELVE_BIT else 10


def _crop(array: Pixels, box: bytes) -> Pixels:
    """Apply a clean aperture: four fractions for its size, and its centre's offset."""
    numbers = struct.unpack(">IIIIiIiI", box)
    width, height, right, down = (a / b for a, b in zip(numbers[::2], numbers[1::2], strict=True))
    top = max(0, round((array.shape[0] - height) / 2 + down))
    left = max(0, round((array.shape[1] - width) / 2 + right))
    return array[top : top + round(height), left : left + round(width)]
