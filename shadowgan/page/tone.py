"""From a page's ground and layout to the small maps that make its scan."""

from dataclasses import dataclass

import cv2
import numpy as np

from shadowgan.page.ground import FLOOR, Ground
from shadowgan.page.maps import (
    blur,
    brightest,
    chroma,
    close,
    fill,
    grey,
    grow,
    halve,
    resize,
    thrice,
)
from shadowgan.page.paper import Layout, outline
from unshade.photo.pixels import Pixels

MARGIN = 0.03
"""Marks that are less than this much darker than the paper become white."""
MOST_CONTRAST = 3.2
CRISPNESS = 0.55
"""The strength of the unsharp mask that keeps darkened letters from running together."""


@dataclass(frozen=True)
class Tones:
    """The scan is `photo * colour + luma * sharp + blurred luma * soft + base`, from 0 to 1.

    `colour` has three channels, and the others one. Bare paper and black print come from the
    luma alone, so they have no colour noise. Figures come from the photo's own colours.
    """

    colour: Pixels
    sharp: Pixels
    soft: Pixels
    base: Pixels


def _light(ground: Ground, layout: Layout, inner: Pixels) -> Pixels:
    """Coarse: the colour that bare paper would have at each place in the photo."""
    lit = ground.colour * ground.lift
    surface = fill(lit / np.exp(layout.paint), inner | layout.panels, smooth=1)
    around = ~outline(layout.paper)
    if around.any():  # A desk is brightened with the page, but never until it burns out.
        excess = fill(np.maximum(brightest(lit / surface) / 0.92, 1), around, smooth=3)
        surface *= thrice(np.where(around, excess, 1))
    light = surface / ground.lift
    cv2.copyTo(ground.colour / np.exp(layout.paint), (inner | layout.panels).view(np.uint8), light)
    return np.maximum(light - FLOOR, FLOOR)


def _colourfulness(small: Pixels, light: Pixels, marks: Pixels, doubt: Pixels) -> Pixels:
    """Coarse: above 1 where a mark has more colour than noise and tinted light explain."""
    tint = chroma(cv2.blur(halve(small) - FLOOR, (2, 2)) / light)
    flare = 0.6 * chroma(np.log(light)) * (1 + grow(-marks, 1))
    return close(grow(tint / (np.maximum(doubt, 0.04) + flare), 1), 2)


def _ink_depth(ground: Ground, steady: Pixels, noise: Pixels) -> Pixels:
    """Coarse: how much darker than the paper the print nearby is."""
    depth = 1 + grow(-ground.marks, 3)[::2, ::2]
    least = np.maximum(0.45 * np.percentile(depth[steady], 99), 0.05 + 2 * noise)
    printed = steady & (depth > least)
    return fill(depth, printed, smooth=3) if printed.any() else np.ones_like(depth)


def find_tones(small: Pixels, ground: Ground, layout: Layout, grain: float, zoom: float) -> Tones:
    """`small` is the fine photo plus `FLOOR`.

    The full-size photo is `zoom` times as large, and `grain` is the noise of its pixels.
    """
    fine, marks = ground.marks.shape, halve(ground.marks)
    inner = ~grow(~layout.paper, 1)
    light = _light(ground, layout, inner)
    level = grey(light)
    noise = grain / level
    # Across the rim of a deep shadow, small maps cannot follow the light exactly.
    rim = (np.log(grow(level, 2) / -grow(-level, 2)) - 0.3).clip(0, 1)
    doubt = 3.5 * grain * brightest(1 / light) + 0.4 * rim
    colourful = _colourfulness(small, light, marks, doubt)
    plain = blur(layout.paper * (3 - 2 * colourful).clip(0, 1), 0.7)
    # Thin coloured lines are darkened like print, but keep their hue.
    hue = plain * (grow(5 * colourful - 2.5, 2).clip(0, 1) * (3 - doubt / 0.04).clip(0, 1))

    blank = inner & (marks > 0.97 - 2 * noise)  # The ground runs along the top of the noise.
    depth = _ink_depth(ground, inner, noise)
    knee = fill(marks, blank, smooth=3) - MARGIN - np.minimum(1.5 * noise + 0.15 * rim * depth, 0.2)
    # Thin strokes are darker at full size than they look in a small copy.
    span = (0.8 + 0.05 * min(zoom, 6)) * (depth - (1 - knee))
    contrast = plain / np.maximum(span, 1 / MOST_CONTRAST)
    halo = 0.98 - blur(ground.marks, 1)
    # It fades again inside bold type, which would otherwise turn grey.
    halo = np.minimum(halo, resize(2.4 * depth, fine) - 2.5 * halo).clip(0)
    base = resize(plain - contrast * knee, fine) + resize(CRISPNESS * contrast, fine) * halo

    exact = resize(inner.astype(np.float32), fine) > 0.5
    fine_level = np.where(exact, np.maximum(ground.level - FLOOR, FLOOR), resize(level, fine))
    smoothing = ((noise - 0.015) / 0.035).clip(0, 1) * (contrast + 1 - plain)
    sharp, soft = (resize(x, fine) / fine_level for x in (contrast - smoothing, smoothing))
    colour = thrice((1 - plain) / 0.98 + hue) / light
    return Tones(colour, sharp - resize(hue / level, fine), soft, base)
