"""Previews as data URLs, which arrive with their answer and leave no file behind."""

import base64
import io

import numpy as np

from unshade.photo.pixels import Photo, Pixels, as_type

OVERLAY_COLOR = (255, 0, 200)
OVERLAY_OPACITY = 0.55


def data_url(photo: Photo) -> str:
    """A screen-sized photo with its colour profile, and none of its camera data."""
    kind, file = "jpeg" if photo.alpha is None else "png", io.BytesIO()
    photo.image.save(file, kind, icc_profile=photo.icc, quality=88, compress_level=1)
    return f"data:image/{kind};base64,{base64.b64encode(file.getbuffer()).decode()}"


def overlay_url(mask: Pixels) -> str:
    """A see-through tint wherever a height x width float `mask` is set."""
    alpha = as_type(mask[..., None] * OVERLAY_OPACITY, np.uint8)
    return data_url(Photo(np.full((*mask.shape, 3), OVERLAY_COLOR, np.uint8), alpha))


def size_of(photo: Photo) -> dict[str, int]:
    return {"height": photo.pixels.shape[0], "width": photo.pixels.shape[1]}
