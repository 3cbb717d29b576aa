import cv2
import numpy as np
import pytest
import torch
from made import paving

from shadowgan.field import Gain
from shadowgan.networks.finish import drop_faint, finish
from unshade.modeling.tensors import resample, to_pixels, to_tensor
from unshade.photo.pixels import Photo

SIDE = 512
SHADED, LIT = np.s_[40:-40, 40:200], np.s_[40:-40, 320:-40]


def grain(amount, channels=1):
    noise = np.random.default_rng(0).normal(0, amount, (SIDE, SIDE, channels))
    return noise.astype(np.float32)


def maps_for(relit, gain):
    """The finish's maps, and the photo whose left half a perfect `gain` turns into `relit`."""
    scale = np.ones((SIDE, SIDE, 3), np.float32)
    scale[:, : SIDE // 2] = gain
    scale = cv2.blur(scale, (3, 3))
    photo = (relit / scale).astype(np.float32)
    fine, refined = to_tensor(photo), (to_tensor(scale), torch.zeros(1, 3, SIDE, SIDE))
    small, *coarse = (resample(x, (256, 256)) for x in (fine, *refined))
    return [*map(to_pixels, finish(fine, small, tuple(coarse), refined))], photo


def finished(relit, gain):
    maps, photo = maps_for(relit, gain)
    return Gain(*maps).apply(photo), photo


def surface():
    return np.full((SIDE, SIDE, 3), 0.5, np.float32)


@pytest.mark.parametrize("left", [0.6, 1.0])
def test_texture_in_the_shadow_comes_to_match_that_in_the_light(left):
    result, photo = finished(surface() + grain(0.04) * np.repeat([left, 1], 256)[:, None], 1.8)
    assert result[SHADED].std() / result[LIT].std() == pytest.approx(1, abs=0.1)
    assert np.array_equal(result[LIT], photo[LIT])


def test_print_in_a_shadow_keeps_its_contrast_beside_blank_paper():
    relit = surface() + 0.3
    relit[::16, :220] = 0.1
    result, _ = finished(relit, 1.8)
    assert np.abs(result - relit)[SHADED].max() < 0.01


def test_chroma_noise_that_a_large_gain_lifts_is_calmed():
    relit = surface() + grain(0.03, 3)
    result, _ = finished(relit, 6)
    assert result[SHADED].std(2).mean() < relit[SHADED].std(2).mean() / 3


def test_wide_blotches_of_colour_go_under_a_large_gain_only():
    relit = surface() + cv2.resize(grain(0.03, 3)[:48, :48], (SIDE, SIDE))
    deep, light = (finished(relit, gain)[0][SHADED].std(2).mean() for gain in (8, 1.5))
    assert deep < 0.5 * relit[SHADED].std(2).mean() < 0.7 * light


def test_a_strong_rim_goes_from_a_steep_edge():
    relit = surface() + grain(0.03)
    relit[:, 256] -= 0.15
    assert 0.5 - finished(relit, 6)[0][:, 256].mean() < 0.06


def test_grain_finer_than_the_maps_is_not_lifted_on_a_blank_surface():
    def gain_on_finest_detail(relit):
        scale, _, luma = maps_for(relit, 3)[0]
        return (scale.mean(2) + luma[..., 0])[SHADED].mean()

    assert gain_on_finest_detail(surface()) == pytest.approx(1, abs=0.05)
    assert gain_on_finest_detail(surface() + grain(0.08)) == pytest.approx(3, abs=0.3)


def test_the_edge_of_a_thing_stays_sharp_where_the_shadow_ends_at_it():
    relit = surface()
    relit[:, 256:] = 0.2
    assert np.abs(finished(relit, 2)[0] - relit).max() < 0.02


def test_a_photo_with_odd_sides_is_refined_at_its_own_size(shadow):
    field = shadow.light_field(Photo(paving(301, 401)[1]))
    assert field.fine.scale.shape == (301, 401, 3)


def test_a_rim_fades_and_a_line_that_crosses_it_stays():
    relit = surface() + grain(0.003)
    relit[:, 255:257] -= 0.05
    relit[400:402] -= 0.05
    result, _ = finished(relit, 2)
    assert 0.5 - result[50:300, 255:257].mean() < 0.02
    assert 0.5 - result[400:402, 240:272].mean() > 0.04


@pytest.mark.parametrize(("gain", "kept"), [(1.005, 1.0), (1.2, 1.2)])
def test_only_a_faint_change_is_dropped(gain, kept):
    image = torch.full((1, 3, 16, 16), 0.5)
    scale, offset = drop_faint(image, torch.full_like(image, gain), torch.zeros_like(image))
    assert scale[0, :, 8, 8].tolist() == pytest.approx([kept] * 3, abs=1e-7) and not offset.any()
