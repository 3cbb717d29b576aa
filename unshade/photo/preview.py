"""Screen-sized copies, for the demo and for notebooks."""

import io
from dataclasses import replace

import numpy as np

from unshade.photo.bands import in_bands
from unshade.photo.color import foreign_profile
from unshade.photo.pixels import Photo, as_type
from unshade.photo.resize import shrink_pixels


def screen_copy(photo: Photo, longest: int = 1280) -> Photo:
    """The photo in 8 bits, with at most `longest` pixels a side and only its colour profile."""
    height, width = photo.pixels.shape[:2]
    scale = min(1.0, longest / max(height, width))
    size = max(1, round(height * scale)), max(1, round(width * scale))
    alpha = None if photo.alpha is None else as_type(shrink_pixels(photo.alpha, size), np.uint8)
    return Photo(as_type(shrink_pixels(photo.pixels, size), np.uint8), alpha, photo.icc)


def in_srgb(photo: Photo) -> Photo:
    profile, pixels = foreign_profile(photo.icc), photo.pixels
    if profile:
        pixels = np.empty_like(pixels)
        in_bands(
            pixels.shape,
            (),
            lambda rows: np.copyto(pixels[rows], profile.to_srgb(photo.pixels[rows])),
        )
    return replace(photo, pixels=pixels, icc=None)


def notebook_png(*photos: Photo) -> bytes:
    """The photos side by side."""
    copies = [in_srgb(screen_copy(photo, 1024 // len(photos))) for photo in photos]
    file = io.BytesIO()
    Photo(np.hstack([copy.pixels for copy in copies])).image.save(file, "PNG")
    return file.getvalue()
