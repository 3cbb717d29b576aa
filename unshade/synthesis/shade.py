"""Made-up shadows: their shapes, and the light that is left in them."""

import cv2
import numpy as np

from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import (
    Rng,
    log_uniform,
    random_shapes,
    scale_channels,
    smooth_noise,
    spread,
    tint,
)

SKY = np.array([-1.0, 0.0, 1.3], np.float32)
"""The direction in which skylight tints a shadow."""


def penumbra(rng: Rng, shape: Pixels, softest: float) -> Pixels:
    """Soften a square shape, by an amount that changes across the frame."""
    side = len(shape)
    sigma = side * log_uniform(rng, 0.0015, softest)

    def soften(sigma: float) -> Pixels:
        small = max(8, int(side / max(1.0, sigma / 2)))
        reduced = cv2.resize(shape, (small, small), interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(reduced, (0, 0), sigma * small / side), (side, side))

    mix = (0.5 + 0.5 * smooth_noise(rng, side, 2)).clip(0, 1)
    return soften(sigma) * mix + soften(sigma * rng.uniform(1, 3)) * (1 - mix)


def random_matte(rng: Rng, side: int, softest: float) -> Pixels:
    return penumbra(rng, random_shapes(rng, side, rng.uniform(1, 2)), softest)


def dappled_matte(rng: Rng, side: int) -> Pixels:
    """The shade of a tree, with flecks of sun in it."""
    cells = int(rng.integers(12, max(13, side // 4)))
    crown = rng.uniform(0.7, 2) * smooth_noise(rng, side, int(rng.integers(2, 6)))
    leaves = 0.7 * smooth_noise(rng, side, cells) + 0.5 * smooth_noise(rng, side, cells // 2)
    return (rng.uniform(0.8, 3) * (crown + leaves + rng.uniform(-0.6, 1))).clip(0, 1)


def drifting_light(rng: Rng, side: int, brightness: float, colour: float) -> Pixels:
    """Factors near 1 that change slowly across the frame, with these deviations in their logs."""
    cells = int(rng.integers(2, 5))
    grid = brightness * rng.standard_normal((cells, cells, 1), np.float32)
    grid = grid + colour * rng.standard_normal((cells, cells, 3), np.float32)
    return cv2.resize(np.exp(grid), (side, side), interpolation=cv2.INTER_CUBIC).clip(min=0.05)


def light_left(rng: Rng, matte: Pixels, outdoors: bool) -> Pixels:
    """The share of each channel's linear light that still reaches each pixel."""
    if outdoors:
        left, blue, cast = log_uniform(rng, 0.016, 0.5), rng.uniform(-0.08, 0.42), 0.06
    else:
        deepest = rng.choice([0.045, 0.006], p=[0.75, 0.25])  # One lamp in a dark room.
        left, blue = log_uniform(rng, deepest, 0.75), rng.normal(-0.05, 0.15)
        cast = float(rng.choice([0.05, 0.15]))
    drift = drifting_light(rng, len(matte), rng.uniform(0, 0.25), cast * rng.random())
    ambient = scale_channels(drift, left * np.exp(blue * SKY) * tint(rng, cast))
    return 1 - spread(matte) * (1 - np.minimum(ambient, 0.9))
