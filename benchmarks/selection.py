"""Score selection on rendered rooms: python -m benchmarks.selection [FURNITURE.sh3f ...]"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks import made_rooms
from intrinsicgan.result import Decomposition
from intrinsicgan.runtime import load
from unshade.photo.pixels import Pixels
from unshade.synthesis.paint import WALL

SEED, ROOMS, CLICKS = 2, 24, 3
"""recipes/borders.py learns from another seed."""
LEAST_AREA = 0.04
PLAIN = 0.15
"""The most that log albedo deviates on a surface with no pattern."""


def surfaces(materials: Pixels) -> Iterator[Pixels]:
    """A mask for each large, connected piece of one material."""
    for material in np.unique(materials[materials > 0]):
        count, pieces = cv2.connectedComponents(np.uint8(materials == material))
        masks = (pieces == piece for piece in range(1, count))
        yield from (mask for mask in masks if mask.mean() >= LEAST_AREA)


def middle(mask: Pixels) -> tuple[float, tuple[int, int]]:
    """How deep a mask is, and the (x, y) that is deepest in it."""
    depth = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    _, deepest, _, point = cv2.minMaxLoc(depth)
    return deepest, point


def overlaps(parts: Decomposition, truth: Pixels) -> Iterator[float]:
    """The IoU after each click, which goes in the middle of the largest error so far."""
    include, exclude, chosen = [], [], np.zeros_like(truth)
    for _ in range(CLICKS):
        (missed, add), (leaked, drop) = middle(truth & ~chosen), middle(chosen & ~truth)
        include += [add] * (missed >= leaked)
        exclude += [drop] * (missed < leaked)
        chosen = parts.select(include, exclude) > 0.5
        yield (chosen & truth).sum() / (chosen | truth).sum()


def main(*libraries: str) -> None:
    model, groups = load(None, "auto"), dict[str, list[list[float]]]()
    for index in range(ROOMS):
        buffers = made_rooms.traced_room(SEED, index, [*map(Path, libraries)])
        rng, materials = np.random.default_rng((SEED, index, 0)), buffers["surfaces"][..., 2]
        albedo, shading = made_rooms.painted_room(rng, buffers)
        parts = model.decompose(made_rooms.photograph(rng, albedo * shading))
        for truth in surfaces(materials):
            scores = [*overlaps(parts, truth)]
            kind = "Plain" if np.log(albedo[truth]).std(0).max() < PLAIN else "Patterned"
            for name in ["All", kind] + ["Walls"] * int(materials[truth][0] == WALL):
                groups.setdefault(name, []).append(scores)
    print("| Surfaces | Count | Median IoU, one click | Three clicks | Mean, one | Three |")
    for name, rows in sorted(groups.items()):
        figures = [*np.median(rows, 0)[[0, -1]], *np.mean(rows, 0)[[0, -1]]]
        print(f"| {name} | {len(rows)} |", *(f"{figure:.2f} |" for figure in figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
