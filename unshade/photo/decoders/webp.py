"""WebP, lossy or lossless."""

import struct

import imagecodecs

from unshade.photo.decoders.base import Decoded, check_single, check_size

METADATA = {b"ICCP": "icc_profile", b"EXIF": "exif", b"XMP ": "xmp"}


def decode(data: bytes) -> Decoded:
    chunks, frames = dict[bytes, bytes](), 0
    start, end = 12, 8 + int.from_bytes(data[4:8], "little")
    while start + 8 <= end:
        kind, length = struct.unpack_from("<4sI", data, start)
        chunks.setdefault(kind, data[start + 8 : start + 8 + length])
        frames += kind == b"ANMF"
        start += 8 + length + length % 2
    check_single(frames)
    check_size(*_size(chunks))
    info = {key: chunks[kind] for kind, key in METADATA.items() if kind in chunks}
    lossless = b"VP8L" in chunks
    return Decoded(imagecodecs.webp_decode(data), info, lossy=not lossless, lossless_webp=lossless)


def _size(chunks: dict[bytes, bytes]) -> tuple[int, int]:
    if header := chunks.get(b"VP8X"):
        return int.from_bytes(header[4:7], "little") + 1, int.from_bytes(header[7:10], "little") + 1
    if header := chunks.get(b"VP8L"):
        bits = int.from_bytes(header[1:5], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", chunks[b"VP8 "], 6)
    return width & 0x3FFF, height & 0x3FFF
