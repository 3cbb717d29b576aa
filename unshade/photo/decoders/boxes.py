"""The properties of the main picture in an AVIF or HEIC file, which their libraries hold back."""

import io
import struct
from collections.abc import Iterator


def primary_properties(data: bytes) -> list[tuple[bytes, bytes]]:
    """The type and contents of each property box of the primary item."""
    meta = dict(_boxes(next(body for kind, body in _boxes(data) if kind == b"meta")[4:]))
    primary, listing = int.from_bytes(meta[b"pitm"][4:]), list(_boxes(meta[b"iprp"]))
    properties = [(kind, bytes(body)) for kind, body in _boxes(dict(listing)[b"ipco"])]
    return [
        properties[index - 1]
        for kind, body in listing
        if kind == b"ipma"
        for item, index in _associations(bytes(body))
        if item == primary and index
    ]


def code_points(properties: list[tuple[bytes, bytes]]) -> dict[str, tuple[int, ...]]:
    """{"cicp": (primaries, transfer)} from an nclx box, or nothing."""
    found = [body for kind, body in properties if kind == b"colr" and body[:4] == b"nclx"]
    return {"cicp": struct.unpack_from(">HH", found[0], 4)} if found else {}


def _boxes(data: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    rest = memoryview(data)
    while len(rest) >= 8:
        (size, kind), header = struct.unpack_from(">I4s", rest), 8
        if size == 1:
            size, header = int.from_bytes(rest[8:16]), 16
        size = max(size or len(rest), header)
        yield kind, rest[header:size]
        rest = rest[size:]


def _associations(box: bytes) -> Iterator[tuple[int, int]]:
    """Pairs of an item's id and the index, from 1, of one of its properties."""
    id_bytes, index_bytes = 4 if box[0] else 2, 2 if box[3] & 1 else 1
    index_bits = (1 << 8 * index_bytes - 1) - 1  # The top bit says "essential".
    entries = io.BytesIO(box[8:])
    while item := entries.read(id_bytes):
        for _ in range(int.from_bytes(entries.read(1))):
            yield int.from_bytes(item), int.from_bytes(entries.read(index_bytes)) & index_bits
