"""Rows of pictures on one sheet."""

from collections.abc import Sequence

import cv2
import numpy as np

from unshade.photo.pixels import Pixels, as_rgb, as_type


def thumbnail(pixels: Pixels, side: int = 256) -> Pixels:
    pixels = as_type(as_rgb(np.atleast_3d(pixels)), np.uint8)
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def contact_sheet(rows: Sequence[Sequence[Pixels]]) -> Pixels:
    return np.vstack([np.hstack([thumbnail(picture) for picture in row]) for row in rows])
