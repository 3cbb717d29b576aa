"""Scores for shadow removal. Images are float32 sRGB in [0, 1], height x width x 3."""

import math

import cv2
import numpy as np

from unshade.evaluation.metrics import best_scale, mse, ssim
from unshade.evaluation.shadows import THRESHOLD, blurred, ghost, gone, lab
from unshade.photo.pixels import Pixels

MAX_PSNR = 60.0
"""A perfect match would otherwise make every mean infinite."""


def rmse(a: Pixels, b: Pixels) -> float:
    """The paper's RMSE: in RGB, on the 0-255 scale."""
    return 255 * math.sqrt(mse(a, b))


def psnr(a: Pixels, b: Pixels) -> float:
    return min(MAX_PSNR, 20 * math.log10(255 / max(rmse(a, b), 1e-9)))


def match_gain(result: Pixels, target: Pixels) -> Pixels:
    """`result` after one least-squares gain per channel, for targets shot at another exposure."""
    gains = [best_scale(result[..., c], target[..., c]) for c in range(3)]
    return (result * np.array(gains, np.float32)).clip(0, 1)


def texture(result: Pixels, image: Pixels, target: Pixels) -> dict[str, float]:
    """Fine contrast deep in the shadow, the result's over the target's, if there is any to see."""
    shadow = (blurred((target - image).mean(2), 3) > THRESHOLD).astype(np.uint8)
    deep = cv2.erode(shadow, np.ones((15, 15), np.uint8)) > 0
    if deep.sum() < 500:
        return {}
    greys = result.mean(2), target.mean(2)
    ours, wanted = ((blurred(grey, 0.7) - blurred(grey, 4))[deep].std() for grey in greys)
    return {"shadow texture": float(ours / wanted)} if wanted > 1e-4 else {}


def mask_scores(
    image: Pixels, result: Pixels, shadow: Pixels, matte: Pixels | None = None
) -> dict[str, float]:
    """Scores that need a boolean mask but no target, at 256x256. "gone" is 0 or 100."""
    found = {}
    if (score := gone(image, result, shadow)) is not None:
        found["shadow gone"] = score
    if matte is not None and shadow.any() and not shadow.all():
        missed, marked = (matte[shadow] <= 0.5).mean(), (matte[~shadow] > 0.5).mean()
        found["shadow BER"] = 50 * float(missed + marked)
    lit = cv2.dilate(shadow.astype(np.uint8), np.ones((11, 11), np.uint8)) == 0
    if lit.any():
        found["lit change-PSNR"] = psnr(result[lit], image[lit])
    return found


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
    if (cast := ghost(error, shadow)) is not None:
        found["whole ghost"] = cast
    return found
