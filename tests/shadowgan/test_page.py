"""Scans of made-up pages, with light fields made from their true shadows."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from made import distance, paving
from skimage import data

from benchmarks.made_pages import FIGURES, colour_error, made_page
from shadowgan.page import scan
from unshade.photo.pixels import Photo, as_type

page = cache(made_page)


def shrink(pixels):
    return np.atleast_3d(
        cv2.resize(as_type(pixels, np.float32), (768, 768), interpolation=cv2.INTER_AREA)
    )


def unaided(pixels, *limits, **details):
    """The scan when the shadow remover found nothing."""
    field = np.ones((4, 4, pixels.shape[2]), np.float32)
    return scan(Photo(pixels, **details), shrink(pixels), field, 0 * field, *limits)


def scanned(made, fault=lambda scale: scale):
    """The scan when the shadow remover is right, but for `fault`."""
    small = shrink(made.shaded)
    lit, shaded = (cv2.GaussianBlur(x, (0, 0), 1) for x in (shrink(made.lit), small))
    return scan(Photo(made.shaded), small, fault(lit / shaded), 0 * small).pixels


@pytest.mark.parametrize("on_desk", [False, True])
@pytest.mark.parametrize("kind", ["article", "poster"])
def test_paper_is_white_print_is_dark_and_figures_keep_their_colour(kind, on_desk):
    made = page(kind, 1, on_desk)
    result = scanned(made)
    assert np.percentile(result[made.parts["paper"]], 2) > 245 / 255
    assert np.median(result[made.parts["print"]]) < np.median(made.truth[made.parts["print"]])
    for name in made.parts.keys() & FIGURES:
        assert colour_error(result, made, name) < 5, name


@pytest.mark.parametrize(
    "fault",
    [
        lambda scale: scale ** np.float32([0.8, 0.85, 0.9]),
        lambda scale: np.roll(scale, 3, (0, 1)),
        np.ones_like,
    ],
    ids=["tint", "rim", "missed"],
)
def test_what_the_shadow_remover_leaves_on_paper_goes(fault):
    made = page("notes", 2, False)
    assert np.percentile(scanned(made, fault)[made.parts["paper"]], 1) > 245 / 255


def test_a_panel_that_the_shadow_remover_bleached_keeps_its_colour():
    made = page("article", 1, False)
    panels = cv2.GaussianBlur(shrink(np.float32(made.parts["panel"])), (0, 0), 2)[..., None]
    result = scanned(made, lambda scale: scale * (1 + 0.15 * panels))
    assert colour_error(result, made, "panel") < 5


@pytest.mark.parametrize("kind", ["article", "notes"])
def test_faint_pencil_survives(kind):
    made = page(kind, 2, False)
    strokes = scanned(made)[made.parts["pencil"]]
    assert np.median(strokes) < 0.85 and np.percentile(strokes, 95) < 0.95


def test_the_desk_around_a_receipt_is_not_bleached():
    made = page("receipt", 3, True)
    result = scanned(made)
    assert result[made.parts["paper"]].mean() > 0.99
    assert colour_error(result, made, "desk") < 6


def test_a_deep_shadow_leaves_no_noise():
    made = page("notes", 2, False)
    light = np.where(np.arange(1200) < 600, 0.8, 0.1).astype(np.float32)[None, :, None]
    light = cv2.GaussianBlur(np.tile(light, (1600, 1, 3)), (0, 0), 10)
    noise = np.random.default_rng(0).normal(0, 0.006, light.shape).astype(np.float32)
    ink = 1 - 4 * (1 - made.truth)
    result = scanned(replace(made, shaded=ink * light + noise, lit=0.8 * ink + noise))[:, 700:]
    assert np.percentile(result[made.parts["paper"][:, 700:]], 2) > 245 / 255
    letters = result[made.parts["pencil"][:, 700:]]
    assert np.median(letters) < 0.35 and np.ptp(letters, axis=1).mean() < 0.02


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_depth_channels_and_metadata_are_kept(dtype, channels):
    pixels = page("notes", 2, False).lit[:1000]
    own, alpha = as_type(pixels[..., :channels].copy(), dtype), np.ones((1000, 1200, 1), dtype)
    result = unaided(own, alpha=alpha, icc=b"profile")
    assert (result.pixels.dtype, result.pixels.shape) == (dtype, own.shape)
    assert result.alpha is alpha and result.icc == b"profile"
    floats = as_type(result.pixels, np.float32)
    assert floats.min() >= 0 and floats.max() == 1
    assert distance(floats, unaided(pixels).pixels[..., :channels]) < 0.005


def test_strength_and_mask_limit_the_change():
    pixels = as_type(page("notes", 2, False).lit, np.uint8)
    mask = np.zeros((1600, 1200, 1), np.uint8)
    mask[:800] = 255
    whole, limited = unaided(pixels).pixels, unaided(pixels, 0.5, mask).pixels
    assert np.array_equal(limited[800:], pixels[800:])
    assert distance(limited[:800], whole[:800] / 2 + pixels[:800] / 2) < 0.6


@pytest.mark.parametrize("name", ["astronaut", "coffee", "camera", "brick", "gravel", "rocket"])
def test_an_ordinary_photo_is_not_a_page(name):
    assert unaided(np.atleast_3d(getattr(data, name)())) is None


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (120, 160)])
def test_plain_and_odd_shaped_photos_are_not_pages(shape):
    for pixels in (paving(*shape)[1], np.zeros((*shape, 3), np.uint8)):
        assert unaided(pixels) is None
