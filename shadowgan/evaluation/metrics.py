"""Scores for shadow removal. Images are float32 sRGB in [0, 1], height x width x 3."""

import math

import cv2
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


def _blur(plane: Pixels, sigma: float = 4) -> Pixels:
    return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)


def texture(result: Pixels, image: Pixels, target: Pixels) -> dict[str, float]:
    """Fine contrast deep in the shadow, the result's over the target's, if there is any to see."""
    shadow = (_blur((target - image).mean(2), 3) > THRESHOLD).astype(np.uint8)
    deep = cv2.erode(shadow, np.ones((15, 15), np.uint8)) > 0
    if deep.sum() < 500:
        return {}
    greys = result.mean(2), target.mean(2)
    ours, wanted = ((_blur(grey, 0.7) - _blur(grey, 4))[deep].std() for grey in greys)
    return {"shadow texture": float(ours / wanted)} if wanted > 1e-4 else {}


def edge_step(image: Pixels, shadow: Pixels) -> float:
    """The median, along a boolean mask's outline, of log brightness just outside less just inside.

    It is NaN if the outline is too short to tell.
    """
    grey, mask = np.log(image.mean(2) + 0.02), shadow.astype(np.uint8)
    square = np.ones((5, 5), np.uint8)
    inside, outside = cv2.erode(mask, square), 1 - cv2.dilate(mask, square)
    line = (mask > cv2.erode(mask, None)) & (_blur(inside) > 0.05) & (_blur(outside) > 0.05)
    if line.sum() < 30:
        return math.nan
    lit, shaded = (_blur(grey * side)[line] / _blur(side)[line] for side in (outside, inside))
    return float(np.median(lit - shaded))


def mask_scores(
    image: Pixels, result: Pixels, shadow: Pixels, matte: Pixels | None = None
) -> dict[str, float]:
    """Scores that need a boolean mask but no target, at 256x256. "gone" is 0 or 100."""
    found = {}
    if (step := edge_step(image, shadow)) > 0.15:
        found["shadow gone"] = 100.0 * (abs(edge_step(result, shadow)) < step / 5)
    if matte is not None and shadow.any() and not shadow.all():
        missed, marked = (matte[shadow] <= 0.5).mean(), (matte[~shadow] > 0.5).mean()
        found["shadow BER"] = 50 * float(missed + marked)
    lit = cv2.dilate(shadow.astype(np.uint8), np.ones((11, 11), np.uint8)) == 0
    if lit.any():
        found["lit change-PSNR"] = psnr(result[lit], image[lit])
    return found


def mask_at_size(mask: Pixels, side: int = 256) -> Pixels:
    """A height x width x channels mask as side x side booleans."""
    plane = as_type(mask[..., 0], np.float32)
    return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA) > 0.5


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
