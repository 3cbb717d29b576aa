from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from made import distance, paving, photo
from PIL import Image

from shadowgan.networks.matching import SurfaceMatching, edge_steps
from unshade import UnshadeError


@pytest.mark.parametrize("size", [(240, 320), (1500, 2000)])
def test_the_bundled_model_removes_a_shadow(shadow, size):
    lit, shaded, matte = paving(*size)
    result = shadow.remove(shaded)
    inside = matte > 0.5
    assert distance(result.array[inside], lit[inside]) < distance(shaded[inside], lit[inside]) / 8
    assert distance(result.array[matte == 0], lit[matte == 0]) < 1.5
    assert distance(result.matte, matte) < 0.05


def test_a_photo_with_no_shadow_is_left_alone(shadow):
    lit = paving(240, 320)[0]
    assert distance(shadow.remove(lit).array, lit) < 0.5


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (33, 2), (100, 10_000), (10_000, 100)])
def test_any_size(shadow, intrinsic, size):
    pixels = photo(*size).reshape(*size, 3)
    result = shadow.remove(pixels)
    assert result.array.shape == pixels.shape and result.matte.shape == size
    assert result.image.size == size[::-1]
    assert intrinsic.decompose(pixels).albedo.shape == pixels.shape


def test_strength_blends(shadow):
    half, whole = (shadow.remove(photo(), strength).array for strength in (0.5, 1))
    assert np.abs(half - (photo() / 2 + whole / 2)).max() <= 1
    for strength in (-0.1, 2, float("nan")):
        with pytest.raises(UnshadeError, match="strength"):
            shadow.remove(photo(), strength)


def test_only_masked_pixels_change(shadow):
    mask = np.zeros((120, 160), bool)
    mask[60:] = True
    expected = np.where(mask[..., None], shadow.remove(photo()).array, photo())
    strokes = np.dstack([np.zeros((120, 160, 3), np.uint8), mask * np.uint8(255)])
    forms = (
        mask,
        mask.astype(np.uint8),
        mask.astype(int),
        mask * 1.0,
        Image.fromarray(mask),
        strokes,
    )
    for form in (*forms, mask[::2, ::2]):
        assert np.array_equal(shadow.remove(photo(), mask=form).array, expected)
    with pytest.raises(UnshadeError, match="120x160, another shape"):
        shadow.remove(photo(), mask=mask.T)


def test_grey_and_alpha_stay(shadow):
    lit, shaded, _ = paving()
    grey = shadow.remove(shaded[..., 1])
    assert grey.image.mode == "L"
    assert distance(grey.array, lit[..., 1]) < distance(shaded[..., 1], lit[..., 1]) / 3
    clear = shadow.remove(np.dstack([shaded, lit[..., 0]])).array
    assert np.array_equal(clear, np.dstack([shadow.remove(shaded).array, lit[..., 0]]))


def test_one_model_serves_many_threads(shadow):
    photos = [photo(seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda pixels: shadow.remove(pixels).array, photos))
    assert all(
        distance(a, shadow.remove(b).array) < 0.01 for a, b in zip(together, photos, strict=True)
    )


def test_edge_matching_measures_the_cast():
    matte = torch.zeros(1, 1, 40, 40)
    matte[..., 10:30, 10:30] = 1
    cast = torch.tensor([0.1, 0.0, -0.05]).view(1, 3, 1, 1)
    for step in edge_steps(0.3 - matte * cast, matte, torch.ones_like(matte)):
        assert step[0, :, 14, 14].tolist() == pytest.approx([0.1, 0, -0.05], abs=0.005)


def test_surface_matching_compares_like_with_like():
    layer = SurfaceMatching(4)
    torch.nn.init.constant_(layer.confidence.bias, 10)
    colours = torch.tensor([[0.0, 0.0, 0.0], [-0.5, -1.0, -1.5]])
    log = colours.T[None, :, None].repeat(1, 1, 64, 1).repeat_interleave(64, 3)
    matte, cast = torch.zeros(1, 1, 64, 128), torch.tensor([0.05, -0.03, 0.08]).view(1, 3, 1, 1)
    matte[:, :, 24:] = 1
    wanted = layer(torch.zeros(1, 4, 64, 128), log + cast * matte, matte)
    # Each of the two reaches is trusted in full, far from the edge, on either surface.
    torch.testing.assert_close(
        wanted[:, :, -1:, [4, -4]] / 2, -cast.expand(1, 3, 1, 2), atol=0.01, rtol=0
    )
