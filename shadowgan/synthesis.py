"""Made-up shadows, pages and dark objects: what real pairs of sunlit pavement do not teach."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unshade.photo import Pixels, as_type
from unshade.training.augment import (
    blend,
    colour_matrix,
    log_uniform,
    random_shapes,
    random_view,
    scale_channels,
    smooth_noise,
    spread,
    tint,
)
from unshade.training.task import Rng

Texture = Callable[[], Pixels]
"""Gives another shadow-free picture of the same size."""
SKY = np.array([-1.0, 0.0, 1.3], np.float32)
"""The direction in which skylight tints a shadow."""
PAGE_LAYOUTS = 48


def _log_gain(image: Pixels, target: Pixels) -> Pixels:
    return np.log((cv2.blur(target, (3, 3)) + 0.03) / (cv2.blur(image, (3, 3)) + 0.03))


def real_matte(image: Pixels, target: Pixels) -> Pixels:
    """The shape of a real pair's shadow, from 0 to 1, without the surface it fell on."""
    depth = cv2.medianBlur(cv2.cvtColor(_log_gain(image, target), cv2.COLOR_RGB2GRAY), 5)
    deepest = max(float(np.percentile(depth[::4, ::4], 97)), 0.3)
    lost = (1 - np.exp(-2.2 * depth)) / (1 - np.exp(-2.2 * deepest))
    return ((lost - 0.2) / 0.76).clip(0, 1).astype(np.float32)


def random_matte(rng: Rng, side: int, softest: float) -> Pixels:
    """A shadow whose penumbra widens across the frame."""
    shape = random_shapes(rng, side, rng.uniform(1, 1.8))
    sigma = side * log_uniform(rng, 0.002, softest)

    def soften(sigma: float) -> Pixels:
        small = max(8, int(side / max(1.0, sigma / 2)))
        reduced = cv2.resize(shape, (small, small), interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(reduced, (0, 0), sigma * small / side), (side, side))

    mix = (0.5 + 0.5 * smooth_noise(rng, side, 2)).clip(0, 1)
    return soften(sigma) * mix + soften(sigma * rng.uniform(1, 3)) * (1 - mix)


def cast_shadow(rng: Rng, target: Pixels, matte: Pixels, outdoors: bool) -> Pixels:
    """Take a share of the light away, in linear terms, and pass it through a camera's curve."""
    side = len(target)
    blue = rng.uniform(-0.08, 0.4) if outdoors else rng.normal(-0.03, 0.13)
    left = log_uniform(rng, 0.035, 0.5) if outdoors else log_uniform(rng, 0.09, 0.7)
    colour = left * np.exp(blue * SKY) * tint(rng, 0.06 if outdoors else 0.11)
    uneven = np.exp(rng.uniform(0, 0.18) * smooth_noise(rng, side, int(rng.integers(2, 5))))
    ambient = np.minimum(scale_channels(spread(uneven), colour), 0.9)
    gain = cv2.pow(1 - spread(matte) * (1 - ambient), 1 / 2.2)
    toe = rng.uniform(-0.03, 0.1)
    return ((target + toe) * gain - toe).clip(0, 1)


def restyle_shadow(rng: Rng, image: Pixels, target: Pixels) -> Pixels:
    """A real pair's input, with its shadow deeper or lighter, and in another tint."""
    power = rng.uniform(0.65, 1.7) * np.exp(-rng.uniform(-0.1, 0.2) * SKY) * tint(rng, 0.03)
    depth = np.maximum(_log_gain(image, target) - 0.04, 0)
    return ((image + 0.03) * np.exp(scale_channels(depth, 1 - power)) - 0.03).clip(0, 1)


def _sky(rng: Rng, side: int) -> tuple[Pixels, Pixels]:
    """A sky, and its cover from the top of the frame down to a ragged horizon."""
    down = np.tile(np.linspace(0, 1, side, dtype=np.float32)[:, None], side)
    horizon = rng.uniform(0.1, 0.75) + 0.05 * smooth_noise(rng, side, int(rng.integers(2, 20)))
    blue = rng.uniform(0.25, 0.95) * np.exp(rng.uniform(0.1, 0.8) * (SKY - 1.3))
    haze = rng.uniform(0.1, 0.9) * down**2
    sky = scale_channels(spread(0.8 + 0.6 * down), blue.astype(np.float32)) + spread(haze)
    billows = sum(smooth_noise(rng, side, cells) / cells**0.6 for cells in (6, 14, 40))
    clouds = spread(rng.uniform(0.6, 0.95) + 0.06 * smooth_noise(rng, side, 12))
    cover = ((horizon - down) * side).clip(0, 1)
    return blend(sky, clouds, (3 * np.asarray(billows) - rng.uniform(0, 4)).clip(0, 1)), cover


def _dark_surface(rng: Rng, texture: Texture) -> Pixels:
    surface, kind = texture(), rng.random()
    side = len(surface)
    if kind < 0.45:
        matrix = colour_matrix(rng, rng.uniform(0.3, 2), 0.8) * log_uniform(rng, 0.25, 1.3)
        return cv2.pow(cv2.transform(surface, matrix).clip(0, 1), rng.uniform(1, 1.6))
    colour = log_uniform(rng, 0.06, 0.7) * tint(rng, rng.choice([0.1, 0.5]))
    folds = np.exp(0.35 * rng.random() * smooth_noise(rng, side, int(rng.integers(3, 24))))
    cloth = scale_channels(
        spread(folds) * (1 + rng.uniform(0, 1.5) * (surface - surface.mean())), colour
    )
    if kind < 0.75:
        return cloth
    # Gloss: a warped reflection of somewhere else, and highlights.
    warp = [side * (0.5 + 0.25 * smooth_noise(rng, side, 4)) for _ in "xy"]
    mirrored = cv2.remap(texture(), *warp, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    shine = (smooth_noise(rng, side, int(rng.integers(6, 40))) - rng.uniform(1.2, 2.5)).clip(0, 1)
    return 0.5 * cloth + rng.uniform(0.2, 0.7) * mirrored**3 + spread(shine)


def add_objects(rng: Rng, images: list[Pixels], texture: Texture) -> list[Pixels]:
    """Paste things that are dark or coloured in themselves, and so must stay as they are."""
    side = len(images[0])
    for index in range(rng.integers(1, 4)):
        if index == 0 and rng.random() < 0.25:
            surface, cover = _sky(rng, side)
        else:
            surface = _dark_surface(rng, texture)
            cover = random_shapes(rng, side, log_uniform(rng, 0.35, 1.2))
        images = [blend(image, surface.clip(0, 1), cover) for image in images]
    return images


def uneven_light(rng: Rng, image: Pixels) -> Pixels:
    """The slow falling-off of a lamp across a page."""
    dimming = smooth_noise(rng, len(image), int(rng.integers(2, 5))) + rng.uniform(-0.3, 0.5)
    return image * spread(np.exp(-rng.uniform(0, 0.14) * dimming.clip(min=0)))


@cache
def _print(layout: int) -> Pixels:
    """The ink on one page of made-up words, with headings, rules and gaps."""
    rng, side = np.random.default_rng(layout), 768
    page = Image.new("L", (side, side))
    draw, letters = ImageDraw.Draw(page), list("etaoinshrdlucmfwypvbgk0123TAM.,      ")
    columns, margin, body = (
        int(rng.integers(1, 4)),
        int(rng.integers(20, 110)),
        log_uniform(rng, 8, 24),
    )
    width = (side - 2 * margin) // columns
    for left in range(margin, margin + columns * width, width):
        top = float(margin)
        while top < side - margin:
            kind = rng.random()
            size = body * (rng.uniform(1.5, 3.5) if kind < 0.06 else 1)
            if kind < 0.92:
                length = 1.9 * (width - 16) / size * min(1.0, rng.uniform(0.3, 4))
                words = "".join(rng.choice(letters, max(1, int(length))))
                font = ImageFont.load_default(round(size))
                draw.text((left, top), words, 255, font, stroke_width=int(kind < 0.04))
            elif kind < 0.95:
                draw.line((left, top, left + width - 16, top), 255, int(rng.integers(1, 4)))
            top += size * (rng.uniform(1.15, 1.35) if kind < 0.95 else rng.uniform(2, 9))
    return np.asarray(page)


def random_page(rng: Rng, side: int, texture: Texture) -> Pixels:
    """An evenly lit printed page with pictures on it, sometimes lying on a table."""
    (ink,) = random_view(rng, [_print(int(rng.integers(PAGE_LAYOUTS)))], side, 0.45)
    paper = np.minimum(rng.uniform(0.55, 0.95) * tint(rng, rng.choice([0.02, 0.07])), 1)
    page = scale_channels(spread(1 - ink * rng.uniform(0.6, 1)), paper)
    for _ in range(rng.integers(0, 5)):
        top, left = rng.integers(0, side, 2)
        box = np.s_[
            top : top + rng.integers(side // 3) + 2, left : left + rng.integers(side // 2) + 2
        ]
        if rng.random() < 0.55:
            page[box] = cv2.transform(texture()[box], colour_matrix(rng, rng.uniform(0, 2.5), 1))
        else:
            page[box] *= np.minimum(rng.uniform(0.1, 1) * tint(rng, 0.5), 1)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 4), rng.uniform(0.85, 1.2))
    table = texture() * np.float32(rng.uniform(0.15, 1.1))
    border = cv2.BORDER_TRANSPARENT if rng.random() < 0.5 else cv2.BORDER_REFLECT
    return cv2.warpAffine(page, turn, (side, side), table, borderMode=border).clip(0, 1)


def other_camera(rng: Rng, images: list[Pixels]) -> list[Pixels]:
    """The same change of exposure, contrast and colour for each image, at 8 bits."""
    amount = rng.choice([0.25, 1.0])
    matrix = colour_matrix(rng, 1 + amount * rng.uniform(-0.35, 0.7), 0.2 * amount)
    headroom = 1.03 / (np.percentile(images[-1][::8, ::8], 95) + 0.01)
    exposure = min(np.exp(amount * rng.uniform(-0.2, 0.5)), headroom)
    matrix *= tint(rng, 0.05 * amount)[:, None] * exposure
    levels = np.linspace(0, 1, 256) ** np.exp(amount * rng.uniform(-0.25, 0.3))
    levels += amount * rng.uniform(-0.1, 0.7) * (levels**2 * (3 - 2 * levels) - levels)
    curve = (np.rint(255 * levels) / 255).astype(np.float32)
    return [cv2.LUT(as_type(cv2.transform(image, matrix), np.uint8), curve) for image in images]
