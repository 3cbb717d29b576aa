"""From clicks to a selection, whose edge is matted afresh at any size."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from intrinsicgan.selection.merging import border_model, merge_rounds
from intrinsicgan.selection.patches import find_patches
from unshade.photo.bands import resize_field
from unshade.photo.pixels import Pixels, as_type

SIDE = 512
"""Surfaces are found on a copy of this size."""


@dataclass(frozen=True)
class Selection:
    """Small maps that fit the photo at any size."""

    cover: Pixels
    """1 inside and 0 outside. The edge lies somewhere in between."""
    colours: Pixels | None = None
    """H x W x 2 x 3: the photo's linear colours inside and outside the nearest edge.

    Without them, `cover` is a finished mask.
    """

    def cover_for(self, shape: Sequence[int]) -> Pixels:
        return resize_field(self.cover, shape)

    def matte(self, cover: Pixels, rows: slice, linear: Pixels) -> tuple[Pixels, Pixels]:
        """For some `rows` of `cover_for`'s result and the `linear` photo in those rows: the share
        of each pixel that is selected, and on edges the inside's colour minus the outside's.
        """
        share, contrast = as_type(cover[rows], np.float32), np.zeros_like(linear)
        if self.colours is None:
            return share, contrast
        edge = np.nonzero((share[..., 0] > 0) & (share[..., 0] < 1))
        y = (edge[0] + rows.start) * len(self.colours) // len(cover)
        x = edge[1] * self.colours.shape[1] // cover.shape[1]
        inside, outside = self.colours[y, x].swapaxes(0, 1)
        contrast[edge] = inside - outside
        # The edge is taken to be where it was drawn, as far as the colours do not say otherwise.
        drawn, unit = share[edge], inside + outside + np.float32(0.01)
        guess, axis = (3 * drawn - 1).clip(0, 1), (inside - outside) / unit
        error = (linear[edge] - outside) / unit - guess * axis
        guess += (error * axis).sum(1, keepdims=True) / ((axis**2).sum(1, keepdims=True) + 0.005)
        guess = (1.16 * guess - 0.08).clip(0, 1)  # Grain is not a mixture.
        share[edge] = guess.clip(1 - 16 * (1 - drawn), 16 * drawn)
        return share, contrast


def _around(region: Pixels, linear: Pixels, sigma: float) -> Selection:
    """A selection whose edge is within about 2 x `sigma` pixels of the H x W mask `region`'s."""
    cover = as_type(cv2.GaussianBlur(region.astype(np.float32), (0, 0), sigma), np.uint8)
    sides = []
    for side in (cover, 255 - cover):
        # Mixed pixels count for little, but thin parts have no others.
        weight = cv2.merge([cv2.pow(as_type(side, np.float32), 8) + 1e-6] * 3)
        total, weight = (
            cv2.GaussianBlur(x, (0, 0), 1.5 * sigma) for x in (linear * weight, weight)
        )
        sides.append(total / weight)
    return Selection(cover[..., None], np.stack(sides, 2))


def select_surface(
    albedo: Pixels,
    shading: Pixels,
    include: Sequence[tuple[int, int]],
    exclude: Sequence[tuple[int, int]],
    tolerance: float,
) -> Selection:
    """The surfaces at some (x, y) pixels of H x W x 3 linear layers, without those at others."""
    labels, graph = find_patches(albedo, shading, [*include, *exclude])
    sides = np.zeros(len(graph.regions))
    for side, points in ((1, include), (-1, exclude)):
        sides[[labels[y, x] for x, y in points]] = side
    limit = 1.5 * np.log((tolerance + 1e-3) / (1 - tolerance + 1e-3))
    _, groups = deque(merge_rounds(graph, border_model(), limit, sides), maxlen=1).pop()
    region = np.isin(groups, groups[sides > 0])[labels]

    linear = albedo * shading
    rough = _around(region, linear, 2)  # Patches can miss an edge by a few pixels.
    snapped, _ = rough.matte(rough.cover, slice(0, None), linear)
    region = snapped[..., 0] > 0.5
    for x, y in set(include) - set(exclude):
        if not region[y, x]:  # A click selects its own spot, however little joined it.
            region[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] = True
    return _around(region, linear, 1.2)
