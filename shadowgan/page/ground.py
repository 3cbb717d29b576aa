"""The ground of a page: what it would look like with no print on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from shadowgan.page.maps import close, grey, grow, halve, resize, thrice
from unshade.photo.pixels import Pixels

FLOOR = 0.02
"""Added to every colour, so that ratios stay steady near black."""
LEAST_RADIUS, MOST_RADIUS = 5, 12
"""Half the width of the widest mark that counts as print, for small and for large letters."""
LEAST_LETTERS = 12


@dataclass(frozen=True)
class Ground:
    """Fine maps are H x W, and coarse ones H/2 x W/2 x 3."""

    level: Pixels
    """Fine: the brightness of the ground, shadows included."""
    marks: Pixels
    """Fine: the photo's brightness over `level`, which is about 1 where nothing is printed."""
    colour: Pixels
    """Coarse: the colour of the ground, shadows included."""
    lift: Pixels
    """Coarse: the gain with which the shadow remover takes the shadows out of `colour`."""


def _letters(marks: Pixels, within: Pixels) -> tuple[Pixels, float]:
    """The size of each separate dark mark within a mask, and how deep the darkest marks are."""
    darkest = max(1 - float(np.percentile(marks[::3, ::3][within[::3, ::3]], 0.3)), 0.1)
    dark = within & (marks < 1 - darkest / 2)
    boxes = cv2.connectedComponentsWithStats(dark.view(np.uint8))[2][1:]
    return boxes[boxes[:, cv2.CC_STAT_AREA] >= 4, 2:4].max(1), darkest


def _radius(brightness: Pixels) -> int:
    marks = brightness / close(brightness, MOST_RADIUS)
    sizes, _ = _letters(marks, np.ones(marks.shape, bool))
    return int(np.clip(0.85 * np.median(sizes) if len(sizes) else 0, LEAST_RADIUS, MOST_RADIUS))


def find_ground(small: Pixels, scale: Pixels, offset: Pixels) -> Ground:
    """`small` is the fine photo plus `FLOOR`; `scale` and `offset` are its coarse light field."""
    brightness = grey(small)
    radius = _radius(brightness)
    closed = close(small, radius)
    colour, level = halve(closed), grey(closed)
    lift = np.maximum(scale + (offset + FLOOR * (1 - scale)) / colour, 0.5)
    # A closing fills narrow shadows as it does print, but the shadow remover can tell them apart.
    gain = resize(grey(colour * lift) / grey(colour), level.shape)
    np.minimum(level, close(brightness * gain, radius) / gain, out=level)
    # On a steep slope of light it misses faint marks, so close again with the slope taken out.
    level = cv2.medianBlur(level, 5)
    level *= close(brightness / level, radius)
    return Ground(level, brightness / level, colour * thrice(halve(level) / grey(colour)), lift)


def looks_printed(ground: Ground, paper: Pixels) -> bool:
    """Whether the coarse mask `paper` holds many distinct marks on a clean ground.

    Walls, pavements and skies have too few marks, or a texture with marks of every depth.
    """
    inner = resize(grow(~paper, 5).astype(np.float32), ground.marks.shape) == 0
    if inner[::3, ::3].mean() < 0.015:
        return False
    letters, darkest = _letters(ground.marks, inner)
    if len(letters) < LEAST_LETTERS:
        return False
    depth = (1 - ground.marks) / darkest
    printed = inner & (depth > 0.5)
    between = inner & grow(printed, 24) & ~grow(printed, 3)
    texture = depth[between].mean() if between.any() else 1
    halftones = (inner & (depth > 0.15)).sum() / printed.sum() - 1
    return bool(texture * halftones < 0.25 * min(len(letters) / 50, 1) ** 2)
