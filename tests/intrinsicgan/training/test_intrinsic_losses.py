"""Each loss, on pictures plain enough to work it out by hand."""

from math import exp, log, log1p, sqrt

import numpy as np
import pytest
import torch
from made import sintel

from intrinsicgan.networks.layers import ShadingMaps
from intrinsicgan.training import losses
from intrinsicgan.training.presets import PRESETS, patches
from intrinsicgan.training.synthesis import Sample
from intrinsicgan.training.task import IntrinsicTask
from unshade.synthesis.masks import outline_regions

FLOOR = 0.01
"""The root of no error at all."""


def flat(*values, channels=3, side=8):
    return torch.tensor(values).float().view(-1, 1, 1, 1).repeat(1, channels, side, side)


def white(albedo, shading, known=(1,), twin=(0,)):
    """White photos, whose estimated albedo is therefore one over the estimated shading."""
    ones = [1] * len(known)
    numbers = (flat(*x, channels=1, side=1) for x in (ones, twin))
    image, known = flat(*ones), flat(*known, channels=1)
    return Sample(image, albedo, shading, known, 0 * image, *numbers, flat(0), 0 * image)


def values(terms):
    return {name: term.item() for name, term in terms.items()}


def test_the_papers_losses():
    shading = flat(2)
    shading[..., 4:] = 1.6
    found = losses.paper_losses(flat(2).log(), white(flat(0.8), shading))
    expected = {"data": (0.3**2 + 0.4**2 / 2) / 1.01, "gradient": 0.4**2 / 7 / 1.01}
    assert values(found) == pytest.approx(expected, rel=1e-3)


def test_the_default_losses_forgive_scale_but_for_the_albedos_level():
    found = losses.default_losses(flat(2).log(), white(flat(0.8), flat(1.25)))
    expected = {"data": 2 * FLOOR, "gradient": 0.7 * 2 * FLOOR, "colour": 3 * FLOOR}
    expected |= dict.fromkeys(("twins", "ghost", "outline step", "outline rim"), 0)
    expected |= dict.fromkeys(("lit range", "lit contrast", "lit colour", "lit level"), 0)
    assert values(found) == pytest.approx(expected | {"level": 0.15 / 1.01}, rel=1e-3)


def test_the_default_losses_of_a_missed_shadow():
    shading = flat(1)
    shading[..., 4:] = 0
    found = values(losses.default_losses(flat(2).log(), white(flat(0.5), shading)))
    # The target is scaled to an RMS of 0.5, and the best flat estimate is half its step.
    step = 0.5 / sqrt(0.5 / 1.01)
    assert found["data"] == pytest.approx(FLOOR + sqrt(step**2 / 4 / 1.01 + 1e-4), rel=1e-3)
    edge = sqrt(step**2 / 7 / 1.01 + 1e-4)
    assert found["gradient"] == pytest.approx(0.7 * (FLOOR + edge), rel=1e-3)


def test_a_shadowed_photo_follows_its_twin_and_never_the_reverse():
    log_shading = flat(2, 4).log().requires_grad_()
    found = losses.default_losses(log_shading, white(flat(0, 0), flat(0, 0), (0, 0), (0, 1)))
    assert found["twins"].item() == pytest.approx(2.5 * sqrt(0.25**2 + 1e-4) / 2, rel=1e-3)
    (gradient,) = torch.autograd.grad(found["twins"], log_shading)
    assert not gradient[0].any() and gradient[1].all()


def test_a_tint_between_twins_costs_as_colour():
    shading = flat(2, 2)
    shading[1, 0] = 5
    found = losses.default_losses(shading.log(), white(flat(0, 0), flat(0, 0), (0, 0), (0, 1)))
    hue = log(0.6 / 0.3) ** 2 * 2 / 9
    assert found["colour"].item() == pytest.approx(3 * (FLOOR + sqrt(hue + 1e-4) / 2), rel=1e-3)


def halves(left, right=0.8):
    image = flat(right, side=32)
    image[..., :16] = torch.tensor(left).view(-1, 1, 1)
    return image


def outline_terms(albedo, twin):
    """For a photo whose left half is a masked shadow, after its twin."""
    regions = torch.from_numpy(outline_regions(halves(1.0, 0)[0, 0].numpy())).permute(2, 0, 1)
    batch = white(None, None, (0, 0), (0, 1))._replace(
        image=torch.cat([twin, halves(0.3)]), regions=torch.stack([0 * regions, regions])
    )
    return values(losses.outline_losses(albedo, batch))


def test_a_step_in_albedo_across_a_masks_outline_costs_unless_the_twin_has_it_too():
    def cost(left, twin=0.8):
        return outline_terms(halves(left).repeat(2, 1, 1, 1), halves(twin))["outline step"]

    assert cost([0.7, 0.8, 0.9]) > cost(0.72) > 10 * cost(0.8)
    assert cost(0.2, twin=0.2) < cost(0.2) / 100


def test_where_a_photo_is_lit_its_albedo_may_not_go_flat_grey_or_dark():
    photo = halves([0.4, 0.2, 0.1])

    def terms(albedo, lit=1):
        regions = flat(0, side=32)
        regions[:, 1] = lit
        batch = white(None, None)._replace(image=photo, regions=regions)
        return values(losses.lit_losses(albedo, (photo / albedo).log(), batch, 0.6))

    nothing = dict.fromkeys(("lit range", "lit contrast", "lit level"), 0)
    assert terms(photo) == pytest.approx(nothing | {"lit colour": FLOOR})
    # Half the shading is 2 below its mean, of which 1.2 is free; half is 2 above, with 0.5 free.
    strayed = terms(photo * halves(exp(4), 1))["lit range"]
    assert strayed == pytest.approx(0.5 * (0.8 + 1.5) / 2 / 1.01, rel=1e-3)
    even = terms(halves([1.2, 0.8, 0.4]))["lit contrast"]
    assert even == pytest.approx(0.5 * 0.6, rel=0.01)
    assert terms(photo**0.8)["lit contrast"] == 0
    assert terms(photo.mean(1, keepdim=True).expand_as(photo))["lit colour"] > 20 * FLOOR
    assert terms(photo - 0.05)["lit level"] == pytest.approx(0.2 * 0.05 / 1.01, rel=1e-3)
    assert not any(terms(flat(0.2, side=32), lit=0).values())


def test_the_adversarial_losses():
    def discriminators(albedo, shading):
        return torch.stack([albedo.mean((1, 2, 3)), shading.mean((1, 2, 3))], 1)

    given = discriminators, ShadingMaps(flat(2).log(), None), white(flat(1), flat(3))
    fooled = log1p(exp(-0.5)) + log1p(exp(-2))
    assert PRESETS["paper"].adversarial_loss(*given) == pytest.approx(fooled, rel=1e-4)
    caught = (log1p(exp(0.5)) + log1p(exp(2)) + log1p(exp(-1)) + log1p(exp(-3))) / 2
    assert PRESETS["paper"].discriminator_loss(*given) == pytest.approx(caught, rel=1e-4)


def test_the_default_discriminators_judge_patches_from_the_whole_frame(tmp_path):
    images = torch.rand(2, 3, 96, 96)
    found = patches(images, torch.tensor([[0.0, 1.0], [0.5, 0.1]])[..., None, None])
    assert torch.equal(found, torch.stack([images[0, :, :64, 32:], images[1, :, 16:80, 3:67]]))
    task = IntrinsicTask(PRESETS["default"], [str(sintel(tmp_path / "s"))], tmp_path / "cache")
    samples = task.samples([np.random.default_rng(seed) for seed in range(100)], 32)
    places = np.array([sample.patch.ravel() for sample in samples])
    assert (places.min(0) < 0.1).all() and (places.max(0) > 0.9).all()


def test_a_patch_between_twins_is_a_ghost_and_their_texture_is_not():
    def ghost(lighter):
        log_shading = flat(4, 4, side=32)
        log_shading[1, :, lighter] = 2
        pair = white(flat(0, 0), flat(0, 0), (0, 0), (0, 1))
        pair = Sample(
            *(x[..., :1, :1].expand(-1, -1, 32, 32) if x.shape[2] > 1 else x for x in pair)
        )
        return losses.default_losses(log_shading.log(), pair)["ghost"].item()

    assert ghost(slice(16)) == pytest.approx(sqrt(0.125**2 + 1e-4), rel=1e-3)
    assert ghost(slice(None, None, 2)) == pytest.approx(FLOOR, rel=1e-3)
