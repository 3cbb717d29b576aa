"""From a photo and its light field to a scan."""

from dataclasses import replace

import cv2
import numpy as np

from shadowgan.field import add_into
from shadowgan.page.ground import FLOOR, find_ground, looks_printed
from shadowgan.page.maps import grey, halve, resize, thrice
from shadowgan.page.paper import find_layout
from shadowgan.page.tone import Tones, find_tones
from unshade.photo.bands import Tile, in_bands, in_tiles
from unshade.photo.pixels import Photo, Pixels, as_rgb, as_type, scaled, white

SIDE = 768
"""The long side of the fine maps. Coarse maps are half that."""


def _grain(pixels: Pixels, paper: Pixels) -> float:
    """The standard deviation of the noise in full-size pixels, sampled under a small mask."""
    rows, columns = (
        (at[::19] * (full / side)).astype(int)
        for at, full, side in zip(np.nonzero(paper), pixels.shape, paper.shape, strict=False)
    )
    here, there = (as_type(pixels[rows, at], np.float32).mean(1) for at in (columns, columns - 2))
    # A low percentile leaves out the pairs that straddle print. For normal noise it is 0.64 sigma.
    return max(float(np.percentile(np.abs(here - there), 35)) / 0.64, 1 / 255)


def _develop(source: Pixels, tones: Tones) -> Pixels:
    """Apply the tones at full size. Rows with no noise or no colour skip those terms."""
    result, top = np.empty_like(source), white(source.dtype)
    in_colour = source.shape[2] == 3
    sigma = max(0.7, max(source.shape) / 2700)
    reach = round(2 * sigma)

    def work(tile: Tile, sharp: Pixels, tone: Pixels, *more: Pixels) -> None:
        rows = tile[0]
        start = max(rows.start - reach, 0)
        wider, own = source[start : rows.stop + reach], slice(rows.start - start, rows.stop - start)
        luma = (grey(wider) if in_colour else wider).astype(np.float32)
        cv2.accumulateProduct(sharp, luma[own], tone)
        if more:
            blurred = cv2.GaussianBlur(luma, (2 * reach + 1,) * 2, sigma)
            cv2.accumulateProduct(more[0], blurred[own], tone)
        if len(more) == 2:
            colour = np.multiply(more[1], source[rows], out=more[1])
            add_into(result[rows], colour, thrice(tone) if in_colour else tone)
        else:
            tone = scaled(tone, source.dtype)
            result[rows] = thrice(tone) if in_colour else np.atleast_3d(tone)

    colour = tones.colour if in_colour else tones.colour[..., 0]
    fields = tones.sharp, top * tones.base, tones.soft, colour
    noisy, coloured = (x.reshape(len(colour), -1).max(1, keepdims=True) > 0.01 for x in fields[2:])
    needed = np.where(coloured, 4, 2 + noisy)
    for count in (2, 3, 4):
        in_tiles(source.shape, fields[:count], needed == count, work)
    return result.clip(0, 1, out=result) if top == 1 else result


def _limit(result: Pixels, source: Pixels, strength: float, mask: Pixels | None) -> None:
    """Move `result` back towards `source`, in place."""

    def blend(rows: slice) -> None:
        share = np.float32(strength) * (1 if mask is None else as_type(mask[rows], np.float32))
        mixed = share * result[rows] + (1 - share) * source[rows]
        result[rows] = mixed if white(source.dtype) == 1 else np.rint(mixed)

    in_bands(source.shape, (), blend)


def scan(
    photo: Photo,
    small: Pixels,
    scale: Pixels,
    offset: Pixels,
    strength: float = 1.0,
    mask: Pixels | None = None,
) -> Photo | None:
    """The photo as a scan, with its own size, depth and channels, or None if it shows no page.

    `small` is a float copy of the photo, for which `small * scale + offset` has no shadows. The
    three may have any sizes. `strength` (0 to 1) and `mask` (H x W x 1) limit the change.
    """
    shape = photo.pixels.shape[:2]
    coarse = [max(round(side * SIDE / max(shape) / 2), 1) for side in shape]
    small = resize(as_rgb(small), [2 * side for side in coarse]) + FLOOR
    ground = find_ground(small, *(resize(as_rgb(x), coarse) for x in (scale, offset)))
    ink = halve((0.95 - ground.marks).clip(0) ** 2)
    layout = find_layout(np.log(ground.colour), np.log(ground.colour * ground.lift), ink)
    if layout is None or not looks_printed(ground, layout.paper):
        return None
    tones = find_tones(small, ground, layout, _grain(photo.pixels, layout.paper), max(shape) / SIDE)
    result = _develop(photo.pixels, tones)
    if strength < 1 or mask is not None:
        _limit(result, photo.pixels, strength, mask)
    return replace(photo, pixels=result)
