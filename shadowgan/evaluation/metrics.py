"""Scores for shadow removal. Images are float32 sRGB in [0, 1], height x width x 3."""

import math

import numpy as np
from PIL import Image

from unshade.evaluation.metrics import best_scale, mse, ssim
from unshade.photo.color import to_linear
from unshade.photo.pixels import Pixels, as_rgb, as_type

THRESHOLD = 30 / 255
MAX_PSNR = 60.0
"""A perfect match would otherwise make every mean infinite."""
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


def rmse(a: Pixels, b: Pixels) -> float:
    """The paper's RMSE: in RGB, on the 0-255 scale."""
    return 255 * math.sqrt(mse(a, b))


def psnr(a: Pixels, b: Pixels) -> float:
    return min(MAX_PSNR, 20 * math.log10(255 / max(rmse(a, b), 1e-9)))


def lab(image: Pixels) -> Pixels:
    xyz = to_linear(image) @ TO_XYZ.T.astype(np.float32)
    curved = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return curved @ TO_LAB.T - np.array([16, 0, 0], np.float32)


def match_gain(result: Pixels, target: Pixels) -> Pixels:
    """`result` after one least-squares gain per channel, for targets shot at another exposure."""
    gains = [best_scale(result[..., c], target[..., c]) for c in range(3)]
    return (result * np.array(gains, np.float32)).clip(0, 1)


def scores(result: Pixels, target: Pixels, shadow: Pixels) -> dict[str, float]:
    """Every score for one image. A region with no pixels has none.

    Region PSNR, SSIM and RMSE zero the other region and still average over the frame. Lab MAE sums
    the three channels and averages over the region. The ghost is the cast left in the shadow: the
    distance between the mean Lab errors of the two regions.
    """
    error, found = lab(result) - lab(target), {}
    for name, region in {"whole": np.ones_like(shadow), "shadow": shadow, "lit": ~shadow}.items():
        if region.any():
            a, b = result * region[..., None], target * region[..., None]
            found[f"{name} PSNR"], found[f"{name} SSIM"] = psnr(a, b), ssim(a, b)
            found[f"{name} RMSE"] = rmse(a, b)
            found[f"{name} Lab MAE"] = 3 * float(np.abs(error[region]).mean(dtype=np.float64))
    if shadow.any() and not shadow.all():
        inside, outside = (error[region].mean(0, np.float64) for region in (shadow, ~shadow))
        found["whole ghost"] = float(np.linalg.norm(inside - outside))
    return found
