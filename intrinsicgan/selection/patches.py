"""Small patches that follow a photo's edges, and the evidence on each border between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from unshade.photo.pixels import Pixels

CELL = 6
"""The side of a patch, in pixels."""
AXES = np.array([[1, 1, 1], [2, -2, 0], [1, 1, -2]], np.float32) / 3
"""From log RGB to lightness and two axes of hue."""
WAVES = np.array(
    [[1, 0, 0], [3, 0, 0], [0, 6, 0], [0, 0, 6], [2, 5, 5], [2, -5, 5], [2, 5, -5], [2, -5, -5]]
).T
"""Frequencies along `AXES`. Means of such waves summarise a region's mix of colours."""
ALBEDO, SQUARES, SHADING, GRAIN, MIX = np.s_[:3], np.s_[3:6], np.s_[6:9], np.s_[9:11], np.s_[11:]
"""The columns of a region's means."""


def sum_by(groups: Pixels, values: Pixels, count: int) -> Pixels:
    """count x C: the rows of N x C `values`, summed within each group."""
    columns = values.shape[1]
    slots = (groups[:, None] * columns + np.arange(columns)).ravel()
    return np.bincount(slots, values.ravel(), count * columns).reshape(count, columns)


def _lightness_and_hue(colours: Pixels) -> list[Pixels]:
    """The size of ... x 3 differences along `AXES`."""
    return [np.abs(colours[..., 0]), np.sqrt(colours[..., 1] ** 2 + colours[..., 2] ** 2)]


@dataclass(frozen=True)
class Graph:
    """Regions, and the borders between them. Rows hold a count of pixels, then sums over those."""

    regions: Pixels
    borders: Pixels
    pairs: Pixels
    """2 x N: the regions on either side of each border."""

    def merged(self, groups: Pixels) -> "Graph":
        """With each region replaced by its number in `groups`, which counts from 0."""
        count = int(groups.max()) + 1
        first, second = groups[self.pairs]
        apart = first != second
        keys = (np.minimum(first, second) * count + np.maximum(first, second))[apart]
        keys, border = np.unique(keys, return_inverse=True)
        borders = sum_by(border, self.borders[apart], len(keys))
        return Graph(sum_by(groups, self.regions, count), borders, np.stack(np.divmod(keys, count)))

    def cues(self) -> Pixels:
        """N x C logarithms: the regions' sizes, contrast and texture, and the step between them."""
        area, length = self.regions[:, 0][self.pairs], self.borders[:, 0]
        means = (self.regions[:, 1:] / self.regions[:, :1]).astype(np.float32)
        spread = np.sqrt(np.abs(means[:, SQUARES] - means[:, ALBEDO] ** 2))
        texture = np.column_stack([*_lightness_and_hue(spread), means[:, GRAIN]])[self.pairs]
        gap = means[self.pairs[0]] - means[self.pairs[1]]
        photo = (means[:, ALBEDO] + means[:, SHADING])[self.pairs]
        hues = photo[..., 1:] / (_lightness_and_hue(photo)[1][..., None] + 0.05)
        cues = [
            area.min(0) / 1000,
            area.max(0) / 1000,
            length / np.sqrt(area.min(0)),
            *_lightness_and_hue(gap[:, ALBEDO]),
            *_lightness_and_hue(gap[:, SHADING]),
            *_lightness_and_hue(gap[:, ALBEDO] + gap[:, SHADING]),
            np.linalg.norm(gap[:, MIX], axis=1) / 4,
            # Sunlight that burns out takes a paint's saturation, but not its hue.
            np.linalg.norm(hues[0] - hues[1], axis=1),
            np.exp(np.sort(photo[..., 0], axis=0)).T,
            texture.min(0),
            texture.max(0),
            self.borders[:, 1:] / length[:, None],
        ]
        return np.log(np.column_stack(cues).astype(np.float32) + 0.02)


def _slope(image: Pixels) -> Pixels:
    across, down = (cv2.Sobel(image, -1, *axis, scale=0.25) for axis in ((1, 0), (0, 1)))
    return cv2.magnitude(across, down)


def _watershed(colours: Pixels, slope: Pixels, points: Sequence[tuple[int, int]]) -> Pixels:
    """H x W labels from 0, grown from the calmest pixel of each cell and from each (x, y)."""
    height, width = slope.shape
    slope = np.pad(slope, ((0, -height % CELL), (0, -width % CELL)), constant_values=np.inf)
    cells = slope.reshape(-1, CELL, slope.shape[1] // CELL, CELL).swapaxes(1, 2)
    calmest = cells.reshape(*cells.shape[:2], -1).argmin(2)
    seeds = np.zeros((height, width), bool)
    seeds[tuple(CELL * np.indices(calmest.shape) + np.divmod(calmest, CELL))] = True
    for x, y in points:
        seeds[y, x] = True
    # OpenCV overwrites the outermost pixels, so it is given a margin.
    markers = np.pad(seeds.cumsum(dtype=np.int32).reshape(seeds.shape) * seeds, 1)
    levels = (colours * 55 + 253).clip(0, 255).astype(np.uint8)
    cv2.watershed(np.pad(levels, ((1, 1), (1, 1), (0, 0)), "edge"), markers)
    labels = markers[1:-1, 1:-1].astype(np.float32)
    while (lines := labels <= 0).any():
        labels[lines] = cv2.dilate(labels, None)[lines]
    return labels.astype(np.intp) - 1


def find_patches(
    albedo: Pixels, shading: Pixels, points: Sequence[tuple[int, int]] = ()
) -> tuple[Pixels, Graph]:
    """H x W labels and their graph, from H x W x 3 linear layers. Each point has its own patch."""
    log_photo, log_albedo = (np.log(x + np.float32(0.01)) for x in (albedo * shading, albedo))
    photo, paint = (cv2.transform(x, AXES) for x in (log_photo, log_albedo))
    light = photo - paint
    steps = [step for x in (paint, photo, light) for step in _lightness_and_hue(_slope(x))]
    shared = [np.minimum(steps[0], steps[2]), np.minimum(steps[1], steps[3])]
    labels = _watershed(log_photo, cv2.blur(steps[2] + steps[3], (3, 3)), points)

    ones = np.ones(labels.shape, np.float32)
    grain = [cv2.erode(step, None) for step in shared]
    planes = [ones, *cv2.split(paint), *cv2.split(paint**2), *cv2.split(light), *grain]
    regions = np.column_stack([np.bincount(labels.ravel(), x.ravel()) for x in planes])
    area = regions[:, :1]
    phases = regions[:, 1:][:, ALBEDO] / area @ WAVES
    regions = np.hstack([regions, area * np.cos(phases), area * np.sin(phases)])

    # A mean step hides the stretches of a border that have none.
    gaps = np.exp(-20 * (steps[2] + steps[3]))
    along, pairs, borders = cv2.merge([ones, *steps, *shared, gaps]), [], []
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        apart = labels[here] != labels[there]
        pairs.append([labels[here][apart], labels[there][apart]])
        borders.append(np.maximum(along[here][apart], along[there][apart]))
    graph = Graph(regions, np.vstack(borders), np.hstack(pairs))
    return labels, graph.merged(np.arange(len(regions)))
