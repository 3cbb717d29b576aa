"""Measures of what is left of a shadow. Images are float32 sRGB in [0, 1], H x W x 3."""

import math

import cv2
import numpy as np
from PIL import Image

from unshade.photo.color import to_linear
from unshade.photo.pixels import Pixels, as_rgb, as_type

THRESHOLD = 30 / 255
TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.95047], [1.0], [1.08883]])
TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


def shadow_mask(image: Pixels, target: Pixels) -> Pixels:
    """The paper's mask: where the target is brighter than the input by more than 30 of 255."""
    return (target - image) @ np.full(3, 1 / 3, np.float32) > THRESHOLD + 1e-5


def at_size(pixels: Pixels, side: int | None) -> Pixels:
    """As the field scores it: antialiased bicubic to a square, in 8 bits. None keeps the size."""
    pixels = as_rgb(pixels)
    if side:
        image = Image.fromarray(as_type(pixels, np.uint8))
        pixels = np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))
    return as_type(pixels, np.float32)


def lab(image: Pixels) -> Pixels:
    xyz = to_linear(image) @ TO_XYZ.T.astype(np.float32)
    curved = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return curved @ TO_LAB.T - np.array([16, 0, 0], np.float32)


def blurred(plane: Pixels, sigma: float = 4) -> Pixels:
    return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)


def edge_step(image: Pixels, shadow: Pixels) -> float:
    """The median, along a boolean mask's outline, of log brightness just outside less just inside.

    It is NaN if the outline is too short to tell.
    """
    grey, mask = np.log(image.mean(2) + 0.02), shadow.astype(np.uint8)
    square = np.ones((5, 5), np.uint8)
    inside, outside = cv2.erode(mask, square), 1 - cv2.dilate(mask, square)
    line = (mask > cv2.erode(mask, None)) & (blurred(inside) > 0.05) & (blurred(outside) > 0.05)
    if line.sum() < 30:
        return math.nan
    lit, shaded = (blurred(grey * side)[line] / blurred(side)[line] for side in (outside, inside))
    return float(np.median(lit - shaded))


def mask_at_size(mask: Pixels, side: int = 256) -> Pixels:
    """A height x width x channels mask as side x side booleans."""
    plane = as_type(mask[..., 0], np.float32)
    return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA) > 0.5


def gone(image: Pixels, result: Pixels, shadow: Pixels) -> float | None:
    """100 if under a fifth of a clear edge step is left, else 0. None if the step was not clear."""
    step = edge_step(image, shadow)
    return 100.0 * (abs(edge_step(result, shadow)) < step / 5) if step > 0.15 else None


def ghost(lab_error: Pixels, shadow: Pixels) -> float | None:
    """The distance between the mean errors inside a boolean mask and outside, if it has both."""
    if shadow.all() or not shadow.any():
        return None
    inside, outside = (lab_error[region].mean(0, np.float64) for region in (shadow, ~shadow))
    return float(np.linalg.norm(inside - outside))
