import pytest
import torch

from intrinsicgan.networks.matching import LightMatching, light_slopes

GREEN = torch.tensor([-0.1, 0.2, -0.1]).view(1, 3, 1, 1)


def half_in_shadow(side):
    return torch.where(torch.arange(side) < side // 2, -2.0, 0.0).expand(1, 1, side, side)


def test_the_slope_is_the_albedos_step_over_the_shadings():
    light = half_in_shadow(16)
    widest = light_slopes(GREEN * light, light, torch.ones_like(light))[-1]
    torch.testing.assert_close(widest, GREEN.expand_as(widest), rtol=0.01, atol=0)


def test_paint_under_even_light_has_no_slope():
    paint, light = torch.rand(1, 3, 16, 16), torch.zeros(1, 1, 16, 16)
    assert not any(slope.any() for slope in light_slopes(paint, light, light + 1))


def test_a_shadows_tint_moves_to_the_shading():
    layer, light = LightMatching(4), half_in_shadow(64)
    linear, grey = 0.5 * (light + GREEN * light).exp(), light.expand(1, 3, 64, 64)
    with torch.no_grad():
        assert not layer(torch.zeros(1, 4, 16, 16), linear, grey).any()
        layer.confidence.bias[-1] = 9  # All of the tint, at the widest reach.
        albedo = linear / (grey + layer(torch.zeros(1, 4, 16, 16), linear, grey)).exp()
    assert albedo[0, :, 0, 0].tolist() == pytest.approx(albedo[0, :, 0, -1].tolist(), abs=0.01)
