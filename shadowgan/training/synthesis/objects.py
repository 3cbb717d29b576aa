"""Things that are dark or coloured in themselves, and so must stay as they are."""

import cv2
import numpy as np

from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import (
    Rng,
    Texture,
    blend,
    colour_matrix,
    log_uniform,
    random_shapes,
    scale_channels,
    smooth_noise,
    spread,
    tint,
)
from unshade.synthesis.shade import SKY

Thing = tuple[Pixels, Pixels]
"""A surface the size of the frame, and how much of each pixel it covers."""


def sky(rng: Rng, side: int) -> Thing:
    """A sky, and its cover from the top of the frame down to a ragged horizon."""
    down = np.tile(np.linspace(0, 1, side, dtype=np.float32)[:, None], side)
    horizon = rng.uniform(0.1, 0.75) + 0.05 * smooth_noise(rng, side, int(rng.integers(2, 20)))
    blue = rng.uniform(0.25, 0.95) * np.exp(rng.uniform(0.1, 0.8) * (SKY - 1.3))
    haze = rng.uniform(0.1, 0.9) * down**2
    clear = scale_channels(spread(0.8 + 0.6 * down), blue.astype(np.float32)) + spread(haze)
    billows = sum(smooth_noise(rng, side, cells) / cells**0.6 for cells in (6, 14, 40))
    clouds = spread(rng.uniform(0.6, 0.95) + 0.06 * smooth_noise(rng, side, 12))
    cover = ((horizon - down) * side).clip(0, 1)
    return blend(clear, clouds, (3 * np.asarray(billows) - rng.uniform(0, 4)).clip(0, 1)), cover


def _dark_surface(rng: Rng, texture: Texture) -> Pixels:
    surface, kind = texture(), rng.random()
    side = len(surface)
    if kind < 0.45:
        matrix = colour_matrix(rng, rng.uniform(0.3, 2), 0.8) * log_uniform(rng, 0.35, 1.3)
        return cv2.pow(cv2.transform(surface, matrix).clip(0, 1), rng.uniform(1, 1.6))
    colour = log_uniform(rng, 0.09, 0.7) * tint(rng, rng.choice([0.1, 0.5]))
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


def made_up_thing(rng: Rng, side: int, texture: Texture) -> Thing:
    return _dark_surface(rng, texture), random_shapes(rng, side, log_uniform(rng, 0.25, 1.1))


def _repaint(rng: Rng, surface: Pixels) -> Pixels:
    """Another colour, and often nearly black with the highlights kept, like gloss paint."""
    matrix = colour_matrix(rng, rng.uniform(0.1, 1.3), rng.choice([0.1, 1.5]))
    surface = cv2.transform(surface, matrix * tint(rng, 0.07)[:, None]).clip(0, 1)
    if rng.random() < 0.4:
        return surface * rng.uniform(0.7, 1.1)
    # It keeps its highlights: a shape that is black all over is more often a shadow.
    surface /= max(float(surface[::3, ::3].max()), 0.2)
    dark = cv2.pow(surface, rng.uniform(1.2, 4)) * rng.uniform(0.4, 1)
    return dark + rng.uniform(0.01, 0.1) * np.exp(rng.uniform(-0.1, 0.4) * SKY)


def _resized(rng: Rng, cutout: Pixels, length: float) -> tuple[Pixels, Pixels]:
    """The colours and cover of an RGBA cut-out, about `length` pixels long and maybe mirrored."""
    scale = length / max(cutout.shape[:2])
    size = np.maximum(2, scale * np.exp(rng.normal(0, 0.15, 2)) * cutout.shape[1::-1])
    cutout = cutout[:, :: rng.choice([-1, 1])]
    filtering = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    cutout = cv2.resize(cutout, size.astype(int).tolist(), interpolation=filtering)
    surface, cover = (as_type(x.copy(), np.float32) for x in (cutout[..., :3], cutout[..., 3]))
    return surface, cover


def stand(rng: Rng, cutout: Pixels, side: int, sun: Pixels, horizon: float) -> tuple[Thing, Pixels]:
    """An RGBA cut-out standing below the horizon, and the shape of its shadow on the ground.

    `sun` is where the shadow of a point falls, from the foot of it, for each unit of its height.
    """
    share = rng.uniform(0.8, 1.8) if rng.random() < 0.12 else log_uniform(rng, 0.08, 0.8)
    surface, cover = _resized(rng, cutout, side * share)
    height, width = cover.shape
    lowest = max(horizon, min(0.7, height / side / 2))
    x, y = side * rng.uniform(0, 1) - width / 2, side * rng.uniform(lowest, 1.05)

    def placed(image: Pixels, lean: tuple[float, float]) -> Pixels:
        warp = np.array([[1, -lean[0], x + lean[0] * height], [0, -lean[1], y + lean[1] * height]])
        return cv2.warpAffine(image, warp, (side, side))

    thing = placed(_repaint(rng, surface), (0, -1)), placed(cover, (0, -1))
    if rng.random() < 0.35:  # A low, wide thing sits on its own shadow.
        y += height * rng.uniform(0.05, 0.25)
        return thing, placed(cover, (sun[0] / 2, -0.6))
    y -= 0.04 * height
    return thing, placed(cover, (sun[0], sun[1]))


def touching(rng: Rng, cutout: Pixels, shadow: Pixels) -> Thing:
    """An RGBA cut-out with its foot in a square mask's outline, like a shoe or a tyre."""
    side = len(shadow)
    outline = cv2.morphologyEx((shadow > 0.5).view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    points = np.argwhere(outline) if outline.any() else rng.integers(side, size=(1, 2))
    surface, cover = _resized(rng, cutout, side * log_uniform(rng, 0.06, 0.4))
    top, left = rng.choice(points) - np.array([rng.uniform(0.6, 1), rng.random()]) * cover.shape
    warp = np.array([[1, 0, left], [0, 1, top]])
    surface, cover = (
        cv2.warpAffine(x, warp, (side, side)) for x in (_repaint(rng, surface), cover)
    )
    return surface, cover


def add_markings(rng: Rng, images: list[Pixels]) -> list[Pixels]:
    """Paint lines or patches on the ground, so that a shadow crosses from one colour to another."""
    side = len(images[0])
    if rng.random() < 0.5:
        cover = random_shapes(rng, side, rng.uniform(0.6, 1.5))
    else:
        canvas = np.zeros((side, side), np.uint8)
        for start, end in rng.integers(-side // 2, 3 * side // 2, (rng.integers(1, 5), 2, 2)):
            thick = int(side * log_uniform(rng, 0.01, 0.15)) + 1
            cv2.line(canvas, start.tolist(), end.tolist(), 255, thick, cv2.LINE_AA)
        cover = as_type(canvas, np.float32)
    ground = np.array(cv2.mean(images[-1])[:3], np.float32) + 0.05
    colour = np.exp(rng.normal(-0.1, 0.2) * SKY) * tint(rng, 0.12)
    gain = np.minimum(rng.uniform(0.35, 1) * colour / colour.max() / ground, 2.2)
    return [blend(image, scale_channels(image, gain).clip(0, 1), cover) for image in images]


def plain_wall(rng: Rng, ground: Pixels) -> Pixels:
    """One colour, often a strong one, with a trace of another surface's grain."""
    colour = np.exp(rng.normal(-0.15, 0.25) * SKY) * tint(rng, 0.12)
    grain = cv2.cvtColor(ground, cv2.COLOR_RGB2GRAY)
    wall = spread(1 + log_uniform(rng, 0.02, 0.5) * (grain - grain.mean()))
    return scale_channels(wall, rng.uniform(0.45, 0.95) * colour / colour.max()).clip(0, 1)


def paste(image: Pixels, things: list[Thing]) -> Pixels:
    for surface, cover in things:
        image = blend(image, surface.clip(0, 1), cover)
    return image
