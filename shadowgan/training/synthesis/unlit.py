"""Pictures whose darkness is no shadow, and which must come back as they are."""

import cv2
import numpy as np

from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import (
    Rng,
    blend,
    log_uniform,
    random_shapes,
    scale_channels,
    smooth_noise,
    spread,
    tint,
)
from unshade.synthesis.shade import SKY


def plain_backdrop(rng: Rng, side: int) -> Pixels:
    """A blank frame or a night sky: one colour, most often dark, with slow changes and noise."""
    level = rng.choice([0, log_uniform(rng, 0.02, 0.3), rng.random()], p=[0.15, 0.55, 0.3])
    colour = level * np.exp(
        rng.choice([0, 0.3]) * (rng.normal(0.7, 1) * SKY + rng.normal(0, 0.5, 3))
    )
    glow = np.exp(rng.choice([0, 0.1, 0.3]) * smooth_noise(rng, side, 2))
    image = scale_channels(spread(glow.astype(np.float32)), colour)
    for _ in range(rng.choice([0, 2, 80])):  # Stars, lamps or the moon.
        radius = int(log_uniform(rng, 1, side / 12)) if rng.random() < 0.05 else 0
        light = [level + (1 - level) * rng.random()] * 3
        cv2.circle(image, rng.integers(side, size=2).tolist(), radius, light, -1)
    noise = rng.choice([0, 0.004, 0.015]) * rng.standard_normal(image.shape, np.float32)
    return as_type(as_type(image + noise, np.uint8), np.float32)


def points_of_light(rng: Rng, side: int) -> Pixels:
    """A sky full of stars, or a city at night: many glows of several sizes, on near black."""
    image = np.full((side, side, 3), log_uniform(rng, 0.01, 0.12) * tint(rng, 0.25), np.float32)
    density, colour = log_uniform(rng, 0.001, 0.06), rng.uniform(0.05, 0.5)
    for sigma in (0.5, 1.0, 2.2):
        count = rng.poisson(density * side**2 / (2 * sigma) ** 4)
        points = np.zeros_like(image)
        lights = np.exp(rng.normal(-1.3, 0.9, (count, 1)) + rng.normal(0, colour, (count, 3)))
        points[*rng.integers(side, size=(2, count))] = 2 * np.pi * sigma**2 * lights
        image += cv2.GaussianBlur(points, (0, 0), sigma)
    image += rng.uniform(0, 0.015) * rng.standard_normal(image.shape, np.float32)
    return as_type(as_type(image, np.uint8), np.float32)


def flat_drawing(rng: Rng, side: int) -> Pixels:
    """A logo or a silhouette: hard shapes in even colours, often black or white."""

    def fill(black: float, white: float) -> Pixels:
        choices = np.zeros(3), np.ones(3), rng.random() * tint(rng, rng.choice([0, 0.6]))
        colour = choices[rng.choice(3, p=[black, white, 1 - black - white])]
        return np.full((side, side, 3), colour.clip(0, 1), np.float32)

    image = fill(0.15, 0.5)
    for _ in range(rng.integers(1, 5)):
        image = blend(image, fill(0.45, 0.1), random_shapes(rng, side, rng.uniform(0.4, 1.6)))
    return image
