"""Measures that both tasks use. Images are floats in [0, 1], height x width x channels."""

import cv2
import numpy as np

from unshade.photo.pixels import Pixels


def mse(a: Pixels, b: Pixels) -> float:
    return float(np.mean(np.square(a - b), dtype=np.float64))


def ssim(a: Pixels, b: Pixels) -> float:
    """Wang et al. 2004: Gaussian 11x11, sigma 1.5, k1 = 0.01, k2 = 0.03, the mean over channels."""

    def local(x: Pixels) -> Pixels:
        mean = cv2.GaussianBlur(x, (11, 11), 1.5)
        return mean[5:-5, 5:-5] if min(x.shape[:2]) > 10 else mean

    def channel(x: Pixels, y: Pixels) -> float:
        mean_x, mean_y = local(x), local(y)
        squares, product = mean_x**2 + mean_y**2, mean_x * mean_y
        structure = (2 * (local(x * y) - product) + 9e-4) / (local(x * x + y * y) - squares + 9e-4)
        return float(np.mean((2 * product + 1e-4) / (squares + 1e-4) * structure))

    planes = (
        (a[..., c].astype(np.float64), b[..., c].astype(np.float64)) for c in range(a.shape[2])
    )
    return float(np.mean([channel(x, y) for x, y in planes]))


def best_scale(estimate: Pixels, target: Pixels) -> float:
    """The least-squares factor that brings `estimate` to `target`."""
    energy = np.sum(np.square(estimate), dtype=np.float64)
    return float(np.sum(estimate * target, dtype=np.float64) / energy) if energy > 1e-10 else 0.0


def mean_scores(rows: list[dict[str, float]]) -> dict[str, float]:
    """Each score's mean over the rows that have it."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: float(np.mean([row[name] for row in rows if name in row])) for name in names}
