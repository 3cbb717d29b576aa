"""What the bundled weights must be able to do."""

import cv2
import numpy as np
import pytest
import skimage.data
from made import distance, paving
from PIL import Image, ImageDraw

from shadowgan import ShadowGAN
from shadowgan.evaluation.report import model_method, score_source
from unshade import UnshadeError


def test_real_pairs_reach_a_floor(shadow, shared):
    means = score_source(model_method(shadow), str(shared / "srd-sample")).means()
    assert means["input"]["whole PSNR"] < 21 and means["result"]["whole PSNR"] > 27


@pytest.mark.parametrize("level", [0, 12, 30, 128, 255])
def test_a_flat_picture_is_unchanged(shadow, level):
    flat = np.full((300, 400, 3), level, np.uint8)
    result = shadow.remove(flat)
    assert np.array_equal(result.array, flat) and not result.shadow_found


def test_a_night_sky_is_unchanged(shadow):
    rng = np.random.default_rng(0)
    sky = rng.normal((12, 15, 26), 2, (400, 600, 3)).clip(0).astype(np.uint8)
    sky[rng.integers(400, size=90), rng.integers(600, size=90)] = 230
    assert np.array_equal(shadow.remove(sky).array, sky)


def test_a_printed_panel_stays(shadow):
    page = Image.new("RGB", (600, 800), (238, 238, 236))
    draw = ImageDraw.Draw(page)
    draw.rectangle((420, 0, 600, 800), (165, 165, 165))
    for top in range(40, 760, 28):
        draw.text((30, top), "A side bar is printed on this page, in grey.", "black", font_size=26)
    assert distance(shadow.remove(page).array, page) < 1


def test_pixels_far_from_a_shadow_stay_exactly(shadow):
    _, shaded, matte = paving(900, 1200)
    result, far = shadow.remove(shaded), cv2.dilate(matte, np.ones((121, 121))) == 0
    assert result.shadow_found and np.array_equal(result.array[far], shaded[far])


def test_a_hint_rescues_a_shadow_that_passes_for_paint(shadow):
    lit = np.full((300, 400, 3), 200, np.uint8)
    photo, mask, stroke = lit.copy(), np.zeros((300, 400), bool), np.zeros((300, 400), bool)
    mask[80:220, 120:300], stroke[145:155, 160:260] = True, True
    photo[mask] = 120
    assert distance(shadow.remove(photo).array, photo) < 1
    for hint in (mask, stroke):
        assert distance(shadow.remove(photo, hint=hint).array[mask], lit[mask]) < 16
    assert np.array_equal(shadow.remove(photo, hint=mask & False).array, shadow.remove(photo).array)


def test_a_model_that_never_learnt_hints_refuses_one():
    with pytest.raises(UnshadeError, match="not trained to take a hint"):
        ShadowGAN("paper", 32, width=2).remove(paving()[1], hint=np.ones((120, 160)))


def test_a_sky_full_of_galaxies_and_a_silhouette_are_unchanged(shadow):
    silhouette = np.where(skimage.data.horse(), 255, 0).astype(np.uint8)
    for picture in (skimage.data.hubble_deep_field(), silhouette):
        assert np.abs(shadow.remove(picture).array - picture.astype(float)).mean() < 0.5
