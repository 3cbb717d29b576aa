"""Casting shadows on photos, and what lamps and cameras do to them."""

import cv2
import numpy as np

from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import (
    Rng,
    blend,
    colour_matrix,
    jpeg_copy,
    log_uniform,
    scale_channels,
    spread,
    tint,
)
from unshade.synthesis.shade import SKY, drifting_light, light_left


def _log_gain(image: Pixels, target: Pixels) -> Pixels:
    return np.log((cv2.blur(target, (3, 3)) + 0.03) / (cv2.blur(image, (3, 3)) + 0.03))


def shaded_share(image: Pixels, target: Pixels) -> Pixels:
    """One plane, which rises to 1 as `image` falls well short of `target` in proportion.

    A difference in levels would miss a shadow on a dark surface, and a faint one on paper.
    """
    depth = cv2.cvtColor(_log_gain(image, target), cv2.COLOR_RGB2GRAY)
    depth = cv2.morphologyEx(depth, cv2.MORPH_OPEN, np.ones((3, 3)))  # Pairs are a little askew.
    return ((depth - 0.08) / 0.24).clip(0, 1)


def real_matte(image: Pixels, target: Pixels) -> Pixels:
    """The shape of a real pair's shadow, from 0 to 1, without the surface it fell on."""
    depth = cv2.medianBlur(cv2.cvtColor(_log_gain(image, target), cv2.COLOR_RGB2GRAY), 5)
    deepest = max(float(np.percentile(depth[::4, ::4], 97)), 0.3)
    lost = (1 - np.exp(-2.2 * depth)) / (1 - np.exp(-2.2 * deepest))
    return ((lost - 0.2) / 0.76).clip(0, 1).astype(np.float32)


def _compressed(rng: Rng, image: Pixels) -> Pixels:
    """As a JPEG, whose colour may also have bled as in a frame of video."""
    if rng.random() < 0.5:
        grey = spread(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        image = grey + cv2.GaussianBlur(image - grey, (0, 0), log_uniform(rng, 0.6, 2.5))
    return jpeg_copy(image, int(rng.integers(60, 98)))


def cast_shadow(rng: Rng, target: Pixels, matte: Pixels, outdoors: bool) -> Pixels:
    """Take a share of the light away, in linear terms, and pass it through a camera's curve."""
    gain = cv2.pow(light_left(rng, matte, outdoors), 1 / 2.2)
    if rng.random() < 0.4:  # Lamps and lenses give a shadow's edge a colour of its own.
        fringe = rng.normal(0, 0.1) * SKY + rng.normal(0, 0.03, 3)
        gain *= 1 + scale_channels(spread(4 * matte * (1 - matte)) * (1 - gain), fringe)
    if rng.random() < 0.35:  # Cameras sharpen, which puts a halo on it.
        width = len(gain) * log_uniform(rng, 0.002, 0.012)
        gain += rng.uniform(0, 0.5) * (gain - cv2.GaussianBlur(gain, (0, 0), width))
    toe = rng.uniform(-0.05, 0.12)
    image = ((target + toe) * gain - toe).clip(0, 1)
    # Only in the shadow, so that lit pixels still have nothing to correct.
    noisy = rng.random() < (0.6 if gain.min() < 0.25 else 0.2)
    return blend(image, _compressed(rng, image), matte) if noisy else image


def restyle_shadow(rng: Rng, image: Pixels, target: Pixels) -> Pixels:
    """A real pair's input, with its shadow deeper or lighter, and in another tint."""
    power = rng.uniform(0.65, 1.7) * np.exp(-rng.uniform(-0.1, 0.2) * SKY) * tint(rng, 0.03)
    depth = np.maximum(_log_gain(image, target) - 0.04, 0)
    return ((image + 0.03) * np.exp(scale_channels(depth, 1 - power)) - 0.03).clip(0, 1)


def crush_shadow(rng: Rng, image: Pixels, target: Pixels, veiled: float = 0.5) -> Pixels:
    """A pair's input under a harsh tone curve: its shadow's weakest channel clips to black.

    With the chance `veiled`, that black is then lifted and tinted, as many cameras leave it.
    """
    matte = real_matte(image, target)
    if (matte > 0.9).mean() < 0.01:
        return image
    shade = np.array(cv2.mean(image, (matte > 0.9).view(np.uint8))[:3], np.float32)
    black = min(rng.uniform(0.55, 1.1) * shade.min(), 0.8 * shade.max())
    black = (black * np.exp(-rng.uniform(0, 0.3) * SKY)).astype(np.float32)
    crushed = ((image - black) / np.maximum(1 - black / (target + 0.01), 0.3)).clip(0, 1)
    if rng.random() < veiled:
        veil = rng.uniform(0.01, 0.09) * tint(rng, 0.35)
        faded = np.float32(rng.uniform(0.3, 1)) * crushed + veil
        crushed = blend(crushed, faded, matte**2).clip(0, 1)
    crushed = _compressed(rng, crushed) if rng.random() < 0.75 else crushed
    return blend(image, crushed, np.minimum(3 * matte, 1))


def sloping_light(rng: Rng, image: Pixels) -> Pixels:
    """The gentle slope of a distant lamp's light. It is no shadow, so the target has it too."""
    down, across = rng.normal(0, 0.05, (2, 1)) * np.linspace(-0.5, 0.5, len(image))
    slope = (down[:, None] + across).astype(np.float32)
    return np.minimum(image * spread(np.exp(slope)), 1)


def uneven_light(rng: Rng, image: Pixels) -> Pixels:
    """The slow falling-off of a lamp across a page, where light of another colour takes over."""
    drift = drifting_light(rng, len(image), rng.uniform(0, 0.13), 0)
    full = float(np.percentile(drift[::8, ::8, 0], rng.uniform(60, 90)))
    lost = (1 - drift / full).clip(min=0)
    return image * (1 - scale_channels(lost, tint(rng, 0.15)))


def other_camera(rng: Rng, images: list[Pixels]) -> list[Pixels]:
    """The same change of exposure, contrast and colour for each image, at 8 bits."""
    amount = rng.choice([0.25, 1.0])
    saturation = (1 + amount * rng.uniform(-0.35, 0.7)) * (rng.random() > 0.04)
    matrix = colour_matrix(rng, saturation, 0.2 * amount)
    headroom = 1.03 / (np.percentile(images[-1][::8, ::8], 95) + 0.01)
    exposure = min(np.exp(amount * rng.uniform(-0.2, 0.5)), headroom)
    matrix *= tint(rng, 0.05 * amount * bool(saturation))[:, None] * exposure
    levels = np.linspace(0, 1, 256) ** np.exp(amount * rng.uniform(-0.25, 0.3))
    contrast = amount * rng.uniform(-0.1, 0.7)
    if amount == 1 and rng.random() < 0.3:  # Harsh sun: what is lit burns out, or shade goes black.
        matrix *= max(1.0, rng.uniform(0.6, 1.3) * headroom / exposure) ** rng.random()
        contrast, levels = rng.uniform(0.5, 1), levels ** rng.uniform(1, 1.4)
    levels += contrast * (levels**2 * (3 - 2 * levels) - levels)
    curve = (np.rint(255 * levels) / 255).astype(np.float32)
    return [cv2.LUT(as_type(cv2.transform(image, matrix), np.uint8), curve) for image in images]
