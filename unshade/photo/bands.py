"""Applying small fields to a full-size photo, a few rows at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from unshade.photo.pixels import Pixels
from unshade.threads import thread_count

BAND_PIXELS = 1 << 17
"""Small enough for a band's floats to stay in the processor's cache."""


Tile = tuple[slice, slice]


def _positions(span: slice, length: int, field_length: int) -> Pixels:
    """Where the pixels of `span`, in a side of `length`, lie in a field."""
    centres = (np.arange(span.start, span.stop) + 0.5) * (field_length / length) - 0.5
    return centres.clip(0, field_length - 1)


def _resize_tile(field: Pixels, tile: Tile, height: int, width: int) -> Pixels:
    """One tile of `field` as if it were resized, bilinearly, to height x width."""
    rows, columns = tile
    down, across = field.shape[0] / height, field.shape[1] / width
    left, top = (columns.start + 0.5) * across - 0.5, (rows.start + 0.5) * down - 0.5
    resized = cv2.warpAffine(
        field,
        np.array([[across, 0, left], [0, down, top]]),
        (columns.stop - columns.start, rows.stop - rows.start),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.atleast_3d(resized)


def in_tiles(
    shape: Sequence[int], fields: Sequence[Pixels], wanted: Pixels, work: Callable[..., object]
) -> None:
    """Call `work((rows, columns), *fields resized to that tile)`, on several threads.

    The tiles cover every pixel of an image of `shape` that a true cell of the small, two-axis
    `wanted` reaches when it is resized likewise.
    """
    height, width = shape[:2]
    step, cell = min(max(BAND_PIXELS // width, 4), 128), width / wanted.shape[1]
    tiles = []
    for rows in (slice(top, min(top + step, height)) for top in range(0, height, step)):
        first, last = _positions(rows, height, len(wanted))[[0, -1]].astype(int)
        if len(columns := np.flatnonzero(wanted[first : last + 2].any(0))):
            left, right = int((columns[0] - 1) * cell), int((columns[-1] + 2) * cell) + 1
            tiles.append((rows, slice(max(left, 0), min(right, width))))

    fields = [np.ascontiguousarray(field) for field in fields]

    def run(share: list[Tile]) -> None:
        for tile in share:
            work(tile, *(_resize_tile(field, tile, height, width) for field in fields))

    threads = thread_count() if height * width > 2 * BAND_PIXELS else 1
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, (tiles[index::threads] for index in range(threads))))


def in_bands(shape: Sequence[int], fields: Sequence[Pixels], work: Callable[..., object]) -> None:
    """Call `work(rows, *fields resized to those rows)` for each band of a whole image."""
    in_tiles(shape, fields, np.ones((1, 1), bool), lambda tile, *parts: work(tile[0], *parts))


def resize_field(field: Pixels, shape: Sequence[int]) -> Pixels:
    """`field` resized bilinearly to the height and width of `shape`, with a channel axis."""
    return cv2.resize(field, (shape[1], shape[0])).reshape(shape[0], shape[1], -1)
