"""The regions round a shadow mask's outline."""

import cv2
import numpy as np

from unshade.photo.pixels import Pixels


def grown(region: Pixels, pixels: int) -> Pixels:
    """A boolean plane, widened by `pixels` on every side."""
    return cv2.dilate(region.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def outline_regions(mask: Pixels) -> Pixels:
    """H x W x 3 float32, 1 inside an H x W mask, outside it, and on the unsure band between."""
    inside, outside = ~grown(mask < 0.6, 1), ~grown(mask > 0.4, 2)
    return np.dstack([inside, outside, ~inside & ~outside]).astype(np.float32)
