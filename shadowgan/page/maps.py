"""Filters for small maps: H x W, or H x W x 3."""

from collections.abc import Sequence

import cv2
import numpy as np

from unshade.photo.pixels import Pixels


def grey(colours: Pixels) -> Pixels:
    return cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)


def thrice(plane: Pixels) -> Pixels:
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def brightest(colours: Pixels) -> Pixels:
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def chroma(colours: Pixels) -> Pixels:
    """The largest channel minus the smallest."""
    return brightest(colours) + brightest(-colours)


def resize(image: Pixels, shape: Sequence[int]) -> Pixels:
    """Bilinear, but averaging over areas when that would skip pixels."""
    method = cv2.INTER_AREA if len(image) > 2 * shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def halve(image: Pixels) -> Pixels:
    return resize(image, (image.shape[0] // 2, image.shape[1] // 2))


def blur(image: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def grow(image: Pixels, radius: int) -> Pixels:
    """The local maximum of a map or a boolean mask."""
    if image.dtype == bool:
        return grow(image.view(np.uint8), radius).view(bool)
    return cv2.dilate(image, np.ones((2 * radius + 1,) * 2, np.uint8))


def close(image: Pixels, radius: int) -> Pixels:
    """Fill in dark marks up to 2 x radius wide, and leave all other edges where they are."""
    if image.dtype == bool:
        return close(image.view(np.uint8), radius).view(bool)
    return cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((2 * radius + 1,) * 2, np.uint8))


def fill(values: Pixels, known: Pixels, smooth: int = 0) -> Pixels:
    """`values` where the H x W mask `known` is set, interpolated everywhere else (push-pull).

    Known values too are averaged over about 2 ** `smooth` pixels.
    """
    weight = known.astype(np.float32)
    weight = thrice(weight) if values.ndim == 3 else weight
    levels = [(values * weight, weight)]
    while max(levels[-1][1].shape[:2]) > 1:
        total, weight = levels[-1]
        levels.append((cv2.pyrDown(total), cv2.pyrDown(weight)))
    total, weight = levels.pop()
    filled = total / np.maximum(weight, 1e-12)
    for level, (total, weight) in reversed(list(enumerate(levels))):
        filled = cv2.pyrUp(filled, dstsize=weight.shape[1::-1])
        if level >= smooth:
            filled += (total - weight * filled) / np.maximum(weight, 0.25)
    return filled
