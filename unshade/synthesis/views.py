"""Random crops of a traced scene's buffers."""

from dataclasses import dataclass

import cv2

from unshade.data.cache import Example
from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import Rng

BUFFERS = ("lights", "surfaces", "colours", "sunlit")
"""Their pixels hold numbers, so they are never blended. Only the first two are always there."""
UNSHRUNK = 2**16
"""A side for the cache that no render reaches."""


@dataclass(frozen=True)
class View:
    buffers: dict[str, Pixels]
    """Square, and a little larger than the image to be made, to soften their stair steps."""
    studio: bool
    """Whether it is one object, against nothing."""


def random_crop(rng: Rng, example: Example, side: int, *roles: str) -> View:
    buffers = {role: example[role] for role in roles if role in example.files}
    full = len(buffers["surfaces"])
    studio = (buffers["surfaces"][-1, ::8, 2] > 0).mean() < 0.6
    size = max(1, int(full * min(1.0, rng.uniform(0.7 if studio else min(side / 400, 0.7), 1.1))))
    # The models see every photo as a square, so wide ones arrive squeezed.
    rows = size if studio else max(1, int(size * min(1.0, rng.uniform(0.6, 1.4))))
    top, left = rng.integers(full - rows + 1), rng.integers(full - size + 1)
    work, mirror = min(size, int(1.15 * side)), rng.random() < 0.5

    def view(x: Pixels) -> Pixels:
        x = x[top : top + rows, left : left + size]
        x = cv2.resize(x, (work, work), interpolation=cv2.INTER_NEAREST)
        return cv2.flip(x, 1) if mirror else x

    return View({role: view(x) for role, x in buffers.items()}, studio)


def softened(rng: Rng, side: int, *images: Pixels) -> list[Pixels]:
    """Images painted from a view's buffers, as a lens would see them."""
    blur = rng.uniform(0.35, 0.7)
    return [cv2.resize(cv2.GaussianBlur(x, (3, 3), blur), (side, side)) for x in images]
