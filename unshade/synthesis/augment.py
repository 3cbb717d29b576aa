"""Random crops, shapes and colours. Images are float32, height x width x channels."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from unshade.photo.pixels import Pixels, as_type

Rng = np.random.Generator
Texture = Callable[[], Pixels]
"""Gives another shadow-free picture of the same size."""


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def tint(rng: Rng, spread: float) -> Pixels:
    return np.exp(rng.normal(0, spread, 3)).astype(np.float32)


def scale_channels(image: Pixels, factors: Pixels) -> Pixels:
    return cv2.transform(image, np.diag(factors))  # Several times faster than broadcasting.


def spread(plane: Pixels) -> Pixels:
    """One channel as three."""
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def blend(under: Pixels, over: Pixels, cover: Pixels) -> Pixels:
    return under + (over - under) * spread(cover)


def random_view(
    rng: Rng, images: Sequence[Pixels], side: int, smallest: float, turned: float = 0.25
) -> list[Pixels]:
    """The same crop and mirroring of each image, squeezed to a square as the models see photos.

    The crop spans at least `smallest` of each side. `turned` is the chance of each of a vertical
    flip and a transposition.
    """
    height, width = images[0].shape[:2]
    share = min(1.0, rng.uniform(smallest, 1.15))
    shares = np.minimum(1.0, share * np.exp(rng.normal(0, 0.1, 2)))
    rows, columns = np.maximum(1, shares * (height, width)).astype(int)
    top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
    mirror, flip, transpose = rng.random(3) < (0.5, turned, turned)

    def view(image: Pixels) -> Pixels:
        crop = image[top : top + rows, left : left + columns]
        if max(rows, columns) > 1.3 * side:
            crop = cv2.resize(crop, (2 * side, 2 * side))
        crop = cv2.resize(crop, (side, side))
        crop = cv2.flip(crop, 1) if mirror else crop
        crop = cv2.flip(crop, 0) if flip else crop
        return as_type(cv2.transpose(crop) if transpose else crop, np.float32)

    return [view(image) for image in images]


def tilted(rng: Rng, images: Sequence[Pixels], degrees: float) -> list[Pixels]:
    """Each image turned by one random angle of that deviation, with its corners mirrored in."""
    height, width = images[0].shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, degrees), 1)
    return [cv2.warpAffine(x, turn, (width, height), borderMode=cv2.BORDER_REFLECT) for x in images]


def smooth_noise(rng: Rng, side: int, cells: int) -> Pixels:
    """One plane of roughly unit variance, which changes `cells` times across."""
    grid = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(grid, (side, side), interpolation=cv2.INTER_CUBIC)


def random_shapes(rng: Rng, side: int, size: float = 1.0) -> Pixels:
    """One plane in [0, 1], with slabs, limbs, bars or foliage."""
    big = 2 * side
    canvas, kind = np.zeros((big, big), np.uint8), rng.random()
    if kind < 0.2:
        noise = smooth_noise(rng, big, int(rng.integers(3, 7)))
        noise += rng.uniform(0, 0.9) * smooth_noise(rng, big, int(rng.integers(10, 50)))
        canvas[noise > rng.uniform(0, 1.2) / size] = 255
    for _ in range(rng.integers(1, 4) if kind >= 0.2 else 0):
        centre, reach = rng.uniform(0, big, 2), big * size * log_uniform(rng, 0.12, 0.7)
        if kind < 0.55:
            box = tuple(centre), tuple(reach * rng.uniform(0.5, 2, 2)), rng.uniform(0, 180)
            corners = cv2.boxPoints(box) + rng.normal(0, reach * rng.uniform(0, 0.25), (4, 2))
            cv2.fillPoly(canvas, [corners.astype(np.int32)], 255)
            continue
        for _ in range(rng.integers(2, 8)):
            end = centre + rng.normal(0, reach / 2, 2)
            thick = max(2, int(reach * log_uniform(rng, 0.03, 0.25 if kind > 0.88 else 0.9)))
            cv2.line(canvas, centre.astype(int).tolist(), end.astype(int).tolist(), 255, thick)
            centre = end if rng.random() < 0.6 else centre
    return as_type(cv2.resize(canvas, (side, side)), np.float32)


def colour_matrix(rng: Rng, saturation: float, hue: float) -> Pixels:
    """Scales saturation and turns the hue by a random angle of deviation `hue` radians."""
    turn = cv2.Rodrigues(np.full(3, rng.normal(0, hue) / np.sqrt(3)))[0]
    return (turn @ (saturation * np.eye(3) + (1 - saturation) / 3)).astype(np.float32)


def jpeg_copy(image: Pixels, quality: int) -> Pixels:
    """An sRGB image after it is saved as a JPEG and opened again."""
    settings = cv2.IMWRITE_JPEG_QUALITY, quality
    packed = cv2.imencode(".jpg", as_type(image[..., ::-1], np.uint8), settings)[1]
    return as_type(np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB)), np.float32)


def camera_noise(rng: Rng, image: Pixels) -> Pixels:
    """What grain, JPEG or 8-bit rounding might add to an sRGB image; in some cases, nothing.

    Without it, a network tells photos from renders by their noise, and treats them differently.
    """
    kind, side = rng.random(), len(image)
    if kind < 0.3:
        return np.zeros_like(image)
    if kind < 0.5:
        return jpeg_copy(image, int(rng.integers(70, 98))) - image
    cells = int(side / rng.choice([1, 1, 1.5, 2]))
    grain = cv2.resize(rng.standard_normal((cells, cells, 3), np.float32), (side, side))
    grey = rng.choice([0, 0, 0.8])
    mix = (1 - grey) * np.diag(tint(rng, 0.3)) + grey / np.sqrt(3)
    return cv2.transform(grain, log_uniform(rng, 0.3, 3) / 255 * mix)
