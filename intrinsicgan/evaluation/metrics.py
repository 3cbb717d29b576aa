"""Scores for intrinsic images, on stored values: float32 in [0, 1], height x width x 3."""

from collections.abc import Sequence

import numpy as np

from unshade.evaluation import shadows
from unshade.evaluation.metrics import best_scale, mse, ssim
from unshade.photo.color import to_linear
from unshade.photo.pixels import Pixels

Layers = tuple[Pixels, Pixels]
"""Albedo and shading."""


def scaled(estimate: Pixels, target: Pixels) -> Pixels:
    """After one least-squares scale for all channels, clipped at 1."""
    return np.minimum(best_scale(estimate, target) * estimate, 1)


def si_mse(estimate: Pixels, target: Pixels, mask: Pixels) -> float:
    return mse(scaled(estimate[mask], target[mask]), target[mask])


def _windows(shape: tuple[int, ...], size: int, whole: bool) -> list[tuple[slice, slice]]:
    step = max(size // 2, 1)
    tops, lefts = (range(0, max(n - size + (1 if whole else step), 1), step) for n in shape[:2])
    return [np.s_[top : top + size, left : left + size] for top in tops for left in lefts]


def si_lmse(estimate: Pixels, target: Pixels, mask: Pixels) -> float:
    """The mean si-MSE of half-overlapping windows, each a tenth of the longer side."""
    windows = _windows(mask.shape, max(max(mask.shape) // 10, 1), whole=False)
    return float(
        np.mean([si_mse(estimate[w], target[w], mask[w]) for w in windows if mask[w].any()])
    )


def mit_lmse(estimate: Pixels, target: Pixels, mask: Pixels) -> float:
    """Grosse et al.'s own measure: grey, windows of 20 at steps of 10, over the target's energy."""
    a, b = (x.mean(2) * mask for x in (estimate, target))
    windows = _windows(mask.shape, 20, whole=True)
    error = sum(np.square(best_scale(a[w], b[w]) * a[w] - b[w]).sum() for w in windows)
    return float(error / max(sum(np.square(b[w]).sum() for w in windows), 1e-12))


def dssim(estimate: Pixels, target: Pixels, mask: Pixels) -> float:
    estimate, target = estimate * mask[..., None], target * mask[..., None]
    return (1 - ssim(scaled(estimate, target), target)) / 2


def rs_mse(estimate: Layers, target: Layers, mask: Pixels) -> float:
    """The least mean MSE of (a A, S / a): the one freedom that keeps the product."""
    a, s, true_a, true_s = (x[mask].astype(np.float64).ravel() for x in (*estimate, *target))
    # The derivative is zero at the roots of a quartic in the factor.
    roots = np.roots(np.array([a @ a, -(a @ true_a), 0, s @ true_s, -(s @ s)]))
    factors = [1.0, *(root.real for root in roots if root.real > 0)]
    return min((mse(k * a, true_a) + mse(s / k, true_s)) / 2 for k in factors)


def scores(estimate: Layers, target: Layers, mask: Pixels, mit: bool = False) -> dict[str, float]:
    found = {}
    for name, ours, truth in zip(("albedo", "shading"), estimate, target, strict=True):
        found[f"{name} si-MSE"] = si_mse(ours, truth, mask)
        found[f"{name} si-LMSE"] = si_lmse(ours, truth, mask)
        found[f"{name} DSSIM"] = dssim(ours, truth, mask)
        found[f"{name} MSE"] = mse(ours[mask], truth[mask])
        if mit:
            found[f"{name} LMSE"] = mit_lmse(ours, truth, mask)
    return found | {"both rs-MSE": rs_mse(estimate, target, mask)}


def twin_scores(photos: Sequence[Pixels], albedos: Sequence[Pixels]) -> dict[str, float]:
    """From a shadowed photo and its shadow-free twin, and their albedos in sRGB.

    The level is the median linear albedo of the twin's brighter half: on a page, of the paper.
    """
    grey = photos[1].mean(2)
    level = np.median(to_linear(albedos[1][grey >= np.median(grey)]).mean(1))
    found = {"albedo twin MSE": mse(*albedos), "albedo level": float(level)}
    image, target, shadowed, free = (shadows.at_size(x, 256) for x in (*photos, *albedos))
    error = shadows.lab(shadowed) - shadows.lab(free)
    ghost = shadows.ghost(error, shadows.shadow_mask(image, target))
    return found if ghost is None else found | {"albedo ghost": ghost}


def mask_scores(photo: Pixels, albedo: Pixels, mask: Pixels) -> dict[str, float]:
    """The step that an sRGB albedo keeps across a shadow's outline, if the photo's is clear."""
    image, albedo = shadows.at_size(photo, 256), shadows.at_size(albedo, 256)
    shadow = shadows.mask_at_size(mask)
    if (gone := shadows.gone(image, albedo, shadow)) is None:
        return {}
    return {"albedo gone": gone, "albedo edge step": abs(shadows.edge_step(albedo, shadow))}


def power_rule(image: Pixels, power: float) -> Layers:
    """Shading as a power of grey, with no learning."""
    image = image + np.float32(1e-3)  # So that black has a hue: grey.
    shading = np.repeat(image.mean(2, keepdims=True) ** power, 3, axis=2)
    return image / shading, shading


BASELINES = {"albedo = image": 0.0, "chromaticity": 1.0, "no-learning rule": 0.7}
