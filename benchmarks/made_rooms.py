"""Rendered rooms, in which every pixel's surface is known."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from unshade.photo.color import to_encoded
from unshade.photo.pixels import Pixels, as_type
from unshade.render import furniture, scenes, staged
from unshade.render.trace import trace
from unshade.synthesis import paint
from unshade.synthesis.augment import Rng

SIDE = 384


def traced_room(seed: int, index: int, libraries: Sequence[Path]) -> dict[str, Pixels]:
    """The buffers of one room. Two in three have the libraries' furniture, if there are any."""
    rng = np.random.default_rng((seed, index))
    pieces = [piece for library in libraries for piece in furniture.catalogue(library)]
    return trace(
        rng, staged.lounge(rng, pieces) if pieces and index % 3 else scenes.room(rng), SIDE
    )


def painted_room(rng: Rng, buffers: dict[str, Pixels]) -> tuple[Pixels, Pixels]:
    """Linear albedo and shading, drawn as for training."""
    surfaces = buffers["surfaces"]
    albedo = paint.paint(rng, surfaces, None, buffers["colours"]) * paint.solid(surfaces)
    return albedo, paint.illuminate(rng, buffers["lights"])


def photograph(rng: Rng, linear: Pixels, clipped: float = 2) -> Pixels:
    """8-bit sRGB with a little blur and noise, exposed so that `clipped` percent burns out."""
    linear = cv2.GaussianBlur(linear / np.percentile(linear, 100 - clipped), (0, 0), 0.6)
    return as_type(to_encoded(linear.clip(0, 1)) + rng.normal(0, 0.004, linear.shape), np.uint8)
