"""What is known about one training image, and the hints that a user might draw on it."""

from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from shadowgan.training.synthesis.lighting import shaded_share
from unshade.evaluation.shadows import shadow_mask
from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import Rng, blend, log_uniform, smooth_noise
from unshade.synthesis.masks import outline_regions

Array = TypeVar("Array")
MARGIN = 2, 8
"""Penumbras reach past a rough mask, so trust in lit pixels grows over these distances from it."""
DOUBTFUL = 0.2
"""Where a model-labelled mask is this grey, nothing is known of the target."""
LIT_WEIGHT = 0.8
"""How far an unmarked pixel is trusted to be lit, beside a pair's target."""
TWIN_WEIGHT = 0.5
"""Likewise, how far a model-made twin is trusted inside the mask."""


class Labelled(NamedTuple, Generic[Array]):
    """One example, as square float32 arrays; or a batch, as N x C x H x W tensors."""

    image: Array
    target: Array
    mask: Array
    """One plane: 1 in shadow, 0 in light, and grey where that is unsure."""
    known: Array
    """One plane: the weight of the target at each pixel."""
    regions: Array
    """For shadows with no target: the inside, the outside and the band between, as channels."""
    hint: Array
    """One plane: 1 under a user's strokes."""


def from_pair(image: Pixels, target: Pixels) -> Labelled:
    mask = np.maximum(shadow_mask(image, target), shaded_share(image, target))
    return Labelled(image, target, mask, np.ones_like(mask), np.zeros_like(image), 0 * mask)


def from_mask(photo: Pixels, mask: Pixels, shadowed: Pixels | None = None) -> Labelled:
    """A photo whose own shadows are under `mask`. `shadowed` is it with a made-up one added."""
    distance = cv2.distanceTransform((mask < DOUBTFUL).astype(np.uint8), cv2.DIST_L2, 3)
    known = ((distance - MARGIN[0]) / (MARGIN[1] - MARGIN[0])).clip(0, 1) * (1 - mask / DOUBTFUL)
    known = known.clip(min=0) * np.float32(LIT_WEIGHT if shadowed is None else 1)
    if shadowed is not None:
        mask = np.maximum(mask, from_pair(shadowed, photo).mask)
        return Labelled(shadowed, photo, mask, known, np.zeros_like(photo), 0 * known)
    return Labelled(photo, photo, mask, known, outline_regions(mask), 0 * known)


def from_twin(photo: Pixels, mask: Pixels, twin: Pixels) -> Labelled:
    """`from_mask`, with `twin` as the target in the shadow, whose outline alone says little."""
    made, inside = from_mask(photo, mask), (5 * mask - 2.5).clip(0, 1)
    inside *= (20 * photo.min(2) - 0.5).clip(0.2, 1)  # Near black, a twin's colour is blotchy.
    target = blend(photo, twin, (mask > DOUBTFUL).astype(np.float32))
    return made._replace(target=target, known=made.known + TWIN_WEIGHT * inside)


def random_hint(rng: Rng, mask: Pixels) -> Pixels:
    """One plane: a rough copy of `mask`, or a few strokes that start in it and may stray out."""
    side, shadow = len(mask), (mask > 0.5).astype(np.float32)
    if not shadow.any():
        return shadow
    if rng.random() < 0.5:
        rough = cv2.GaussianBlur(shadow, (0, 0), log_uniform(rng, 0.3, 4))
        level = rng.uniform(0.25, 0.55) + rng.choice([0, 0.1]) * smooth_noise(rng, side, 10)
        return (rough > level.clip(min=0.05)).astype(np.float32)
    canvas, points = np.zeros((side, side), np.float32), np.argwhere(shadow)[:, ::-1]
    for _ in range(rng.integers(1, 4)):
        start, choices = points[rng.integers(len(points))], rng.choice(points, 6)
        end = choices[np.abs(choices - start).sum(1).argsort()[rng.integers(3)]]
        end = end + rng.normal(0, 0.02 * side, 2).astype(int)
        cv2.line(
            canvas, start.tolist(), end.tolist(), 1, int(side * log_uniform(rng, 0.01, 0.08)) + 1
        )
    return canvas
