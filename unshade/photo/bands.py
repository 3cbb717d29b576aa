"""Applying small fields to a full-size photo, a few rows at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch

from unshade.photo.pixels import Pixels

BAND_PIXELS = 1 << 17
"""Small enough for a band's floats to stay in the processor's cache."""


def _enlarge_rows(field: Pixels, rows: slice, height: int, width: int) -> Pixels:
    """Some rows of `field` as if it were resized, bilinearly, to height x width."""
    last = len(field) - 1
    at = ((np.arange(rows.start, rows.stop) + 0.5) * (len(field) / height) - 0.5).clip(0, last)
    above = at.astype(int)
    near = field[np.minimum(np.arange(above[0], above[-1] + 2), last)]
    wide = cv2.resize(near, (width, len(near))).reshape(len(near), width, -1)
    # A matrix product would be shorter, but BLAS lets one thread in at a time.
    band = np.diff(wide, axis=0)[above - above[0]]
    band *= (at - above).astype(np.float32)[:, None, None]
    band += wide[above - above[0]]
    return band


def in_bands(shape: Sequence[int], fields: Sequence[Pixels], work: Callable[..., object]) -> None:
    """Call `work(rows, *fields at those rows)` for each band, on as many threads as torch uses."""
    height, width = shape[:2]
    step = min(max(BAND_PIXELS // width, 4), 128)
    bands = [slice(top, min(top + step, height)) for top in range(0, height, step)]

    def run(share: list[slice]) -> None:
        for rows in share:
            work(rows, *(_enlarge_rows(field, rows, height, width) for field in fields))

    threads = torch.get_num_threads() if height * width > 2 * BAND_PIXELS else 1
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, (bands[index::threads] for index in range(threads))))


def resize_field(field: Pixels, shape: Sequence[int]) -> Pixels:
    return cv2.resize(field, (shape[1], shape[0])).reshape(shape[0], shape[1], -1)
