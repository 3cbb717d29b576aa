"""Repainting a surface in the albedo, where light and shade do not hide its extent."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageColor

from intrinsicgan.selection.surface import Selection
from unshade.errors import UnshadeError
from unshade.photo.color import decode
from unshade.photo.pixels import Pixels, as_type

Color = str | tuple[int, int, int]
"""A CSS colour, or sRGB levels from 0 to 255."""
Point = Sequence[float]
"""An (x, y) pixel of the upright photo, from its top left."""
Points = Point | Sequence[Point] | Pixels
SUM = np.ones((3, 1), np.float32)


def _linear(color: Color) -> Pixels:
    try:
        levels = np.array(ImageColor.getrgb(color)[:3] if isinstance(color, str) else color)
        if (
            levels.shape != (3,)
            or levels.dtype.kind not in "iu"
            or not 0 <= min(levels) <= max(levels) < 256
        ):
            raise ValueError
    except ValueError:
        raise UnshadeError(
            f"{color!r} is not a CSS colour or three whole levels from 0 to 255"
        ) from None
    return decode(levels.astype(np.uint8)[None, None])[0, 0]


def is_points(where: object, shape: Sequence[int]) -> bool:
    """Whether `where` gives points, and not a mask for a photo of `shape`."""
    if not isinstance(where, np.ndarray):
        return isinstance(where, tuple | list)
    pairs = where.ndim == 2 and where.shape[1] == 2 and where.shape != tuple(shape[:2])
    return where.ndim == 1 or pairs


def scale_points(points: Any, shape: Sequence[int], small: Sequence[int]) -> list[tuple[int, int]]:
    """None, one or several points in a photo of `shape`, as pixels of its `small` copy."""
    try:
        pairs = np.atleast_2d(np.array(points, float)) if len(points) else np.empty((0, 2))
        if pairs.shape[1:] != (2,):
            raise ValueError
    except (TypeError, ValueError):
        raise UnshadeError(
            f"{reprlib.repr(points)} is not an (x, y) point or a list of such points"
        ) from None
    for x, y in pairs:
        if not (0 <= x < shape[1] and 0 <= y < shape[0]):
            raise UnshadeError(
                f"the point ({x:g}, {y:g}) is outside the {shape[1]}x{shape[0]} photo"
            )
    scaled = (np.floor(pairs) + 0.5) * small[1::-1] / shape[1::-1]
    return [(int(x), int(y)) for x, y in scaled]


@dataclass(frozen=True)
class Coat:
    """New paint on a selection. It fits the photo at any size."""

    selection: Selection
    old: Pixels
    """The mean albedo under it."""
    new: Pixels
    files: tuple[Path, ...] = ()
    """The mask's file, if it had one, which no result may replace."""

    @classmethod
    def on(cls, selection: Selection, albedo: Pixels, color: Color) -> "Coat":
        weight = as_type(selection.cover_for(albedo.shape), np.float32) + 1e-9
        return cls(selection, (albedo * weight).sum((0, 1)) / weight.sum(), _linear(color))


def _without_false_colour(linear: Pixels, shading: Pixels) -> Pixels:
    """Factors that make H x W x 3 shading grey where strong light has burnt the photo out.

    The camera paled the old paint there, which left its opposite colour in the shading.
    """
    grey = shading @ SUM / 3
    burnt = np.maximum.reduce([*np.moveaxis(linear, 2, 0)])[..., None]
    return 1 + (3 * burnt - 1.2).clip(0, 1) * (grey - 1).clip(0, 1) * (grey / shading - 1)


def paint(
    albedo: Pixels, shading: Pixels, rows: slice, coats: Sequence[Coat], covers: Sequence[Pixels]
) -> Pixels:
    """Some `rows` of the albedo under all the coats, the last on top, with its grain kept.

    `covers` are from each selection's `cover_for`. A pixel on an edge is a mixture of two
    surfaces, and only the selected one's part of it is replaced, which leaves no fringe.
    """
    here = [(coat, cover) for coat, cover in zip(coats, covers, strict=True) if cover[rows].any()]
    if not here:
        return albedo
    linear = albedo * shading
    neutral = _without_false_colour(linear, shading)
    painted, taken, facing = albedo, None, np.float32(0)
    for coat, cover in here[::-1]:
        share, contrast = coat.selection.matte(cover, rows, linear)
        old = np.maximum(albedo + (1 - share) * contrast / shading, 0)
        if taken is not None:  # On an edge, a later coat is either on this side or on the other.
            other_side = (contrast * facing) @ SUM < 0
            share = np.where(other_side, np.minimum(share, 1 - taken), (share - taken).clip(0))
        taken, facing = share if taken is None else taken + share, facing + share * contrast
        grain = (old @ SUM + 0.01) / (coat.old.sum() + 0.01)
        new = np.minimum(coat.new * grain, 1) * neutral
        painted = painted + share * (new - old)
    return np.maximum(painted, 0)
