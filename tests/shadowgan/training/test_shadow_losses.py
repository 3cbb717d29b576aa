"""Each loss, on pictures plain enough to work it out by hand."""

from math import exp, log, log1p, sqrt

import numpy as np
import pytest
import timm
import torch

from shadowgan.networks.default import ShadowMaps
from shadowgan.networks.paper import PaperMaps
from shadowgan.training import losses
from shadowgan.training.presets import PRESETS
from shadowgan.training.synthesis.labels import Labelled, from_mask
from unshade.training.outline import measure_outline

FLOOR = 0.002
"""The RMS of no error at all."""


def flat(value, channels=3, side=32):
    return torch.full((1, channels, side, side), float(value))


def batch(image=0.3, target=0.5, mask=1, known=1):
    return Labelled(flat(image), flat(target), flat(mask, 1), flat(known, 1), flat(0), flat(0, 1))


def maps(result):
    return ShadowMaps(result, flat(1), flat(0), flat(0.5, 1), flat(0, 1), flat(0, side=8), result)


def values(terms):
    return {name: term.item() for name, term in terms.items()}


def test_the_default_losses_of_an_even_error():
    def rms(error):
        return sqrt(error**2 + FLOOR**2)

    assert values(losses.default_losses(maps(flat(0.4)), batch())) == pytest.approx(
        {
            "pixels": rms(0.1),
            "cast": 0.5 * 0.1 + FLOOR,
            "rim": FLOOR,
            "visible rim": 2 * FLOOR,
            "first pass": 0.2 * rms(0.2),
            "refined": 0.3 * (rms(0.1) + 2 * FLOOR),
            "refined rim": 0.6 * 2 * FLOOR,
            "attention": 0.1 * 4 * log(2),
            "fog": 0,
            "outline step": 0,
            "outline rim": 0,
            "speckle": 0,
            "uneven gain": 0,
        },
        abs=1e-6,
    )


def test_a_tinted_step_costs_as_a_cast_and_as_a_rim():
    result = flat(0.5)
    result[:, 0, :, 16:] += 0.3
    found = values(losses.default_losses(maps(result), batch()))
    # Half the picture is off by (0.3, 0, 0), which is (0.2, -0.1, -0.1) from grey.
    assert found["cast"] == pytest.approx(0.5 * 0.05 + sqrt(0.01 + FLOOR**2))
    assert found["rim"] == pytest.approx(0.5 * (FLOOR + sqrt(0.03 / 7 + FLOOR**2)))
    assert found["visible rim"] == pytest.approx(FLOOR + sqrt(0.03 / 15 + FLOOR**2))


def test_unknown_targets_unsure_masks_and_clipped_highlights_cost_nothing():
    unknown = values(losses.default_losses(maps(flat(0.9)), batch(mask=0.5, known=0)))
    assert unknown["pixels"] == pytest.approx(FLOOR) and unknown["attention"] == 0
    clipped = values(losses.default_losses(maps(flat(1.2)), batch(target=1, mask=0)))
    assert clipped["pixels"] == pytest.approx(FLOOR)
    assert clipped["attention"] == pytest.approx(0.1 * log(2))


def outline_terms(image, result, regions, scale=None):
    found = maps(result)._replace(scale=flat(1) if scale is None else scale)
    outline = measure_outline(image, result, regions)
    return losses.outline_losses(outline, found, image, regions[:, :1])


def test_the_outline_losses():
    # Columns of shadow and of light alternate, so every cell sees both and weighs tanh(10) = 1.
    inside = flat(0, 1)
    inside[..., ::2] = 1
    image, regions = flat(0.77) - 0.4 * inside, torch.cat([inside, 1 - inside, 0 * inside], 1)

    def step(image, result):
        return outline_terms(image, result, regions)["outline step"].item()

    left = sqrt(3 * log(2) ** 2 + 1e-4)
    assert step(image, image) == pytest.approx(0.1 / 1.01 * log1p(left / 0.3), rel=1e-3)
    assert step(image, flat(0.77)) == pytest.approx(0.1 / 1.01 * log1p(0.01 / 0.3), rel=1e-2)
    assert step(1.14 - image, image) == 0  # The marked side was the brighter: it casts the shadow.

    scale, shaded = flat(1), torch.cat([flat(1, 1), flat(0, 2)], 1)
    scale[..., 16, 16] = exp(0.5)
    found = outline_terms(image, image, shaded, scale)
    assert found["speckle"].item() == pytest.approx(0.3 * 4 * 0.5 / 32**2)


def test_a_gain_that_lifts_only_a_shadows_border_costs():
    inside, dark, fog, tinted = flat(0, 1), flat(0.15), flat(0.15), flat(0.15)
    inside[..., :16], fog[..., 8:16] = 1, 0.2 * exp(1) - 0.05
    tinted[:, 0, :, 8:16] = 0.2 * exp(1) - 0.05
    assert losses.uneven_gain(dark, flat(0.6), inside).item() == pytest.approx(0, abs=2e-3)
    # Half the frame is shadow, and each half of that is about 0.5 from their mean.
    assert losses.uneven_gain(dark, fog, inside).item() == pytest.approx(0.25 / 0.53, rel=0.03)
    # In one channel, a third of that is brightness and 4/9 is tint, which counts three times.
    expected = (1 / 3 + 4 / 3) * 0.25 / 0.53
    assert losses.uneven_gain(dark, tinted, inside).item() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(("level", "kept"), [(0.02, False), (0.2, True)])
def test_a_blotch_of_colour_should_go_only_from_a_shadow_that_is_near_black(level, kept):
    image = flat(level)
    image[:, 2, :, 8:16] += 0.02
    blotched, even = 3 * (image + 0.05) - 0.05, flat(3 * (level + 0.05) - 0.05)
    costs = [losses.uneven_gain(image, x, flat(1, 1)) for x in (blotched, even)]
    assert (costs[0] < costs[1]) == kept


@pytest.mark.parametrize("colour", [(0.1, 0.7, 0.8), (0.1, 0.1, 0.1)])
def test_a_thing_that_touches_a_shadow_is_kept_and_lends_it_no_colour(colour):
    photo, mask = np.full((96, 96, 3), 0.7, np.float32), np.zeros((96, 96), np.float32)
    photo[24:72, :24], photo[24:72, 24:72], mask[24:72, 24:72] = colour, 0.25, 1
    made = Labelled(
        *(torch.from_numpy(np.atleast_3d(x)).permute(2, 0, 1)[None] for x in from_mask(photo, mask))
    )
    outline = measure_outline(made.image, made.image, made.regions)
    assert outline.contact[0, 0, 12, 5] > 0.9 and outline.contact[0, 0, 12, 18] < 0.1
    assert outline.weight[0, 0, 12, 5] < outline.weight[0, 0, 12, 18] / 20

    def cost(columns):
        result = made.image.clone()
        result[..., 40:56, columns] += 0.2
        found = ShadowMaps(result, result, result, made.mask, made.mask, flat(0, side=24), result)
        return losses.default_losses(found, made)["pixels"].item() - FLOOR

    assert cost(slice(22, 24)) > 0.005 and cost(slice(72, 74)) < 0.0005


def test_nothing_is_known_where_a_models_mask_is_in_doubt():
    photo = np.zeros((8, 8, 3), np.float32)
    known = [from_mask(photo, photo[..., 0] + x).known.max() for x in (0, 0.1, 0.2, 0.5)]
    assert known == pytest.approx([0.8, 0.4, 0, 0])


def test_a_rim_left_on_the_outline_costs():
    regions = flat(0)
    regions[:, 0, :, :14], regions[:, 1, :, 18:], regions[:, 2, :, 14:18] = 1, 1, 1
    image, rimmed = flat(0.7) - 0.4 * regions[:, :1], flat(0.7)
    rimmed[..., 16] = 0.5
    clean, rim = (outline_terms(image, x, regions) for x in (flat(0.7), rimmed))
    assert clean["outline rim"] == 0 and rim["outline rim"] > 0.005


def test_the_papers_losses():
    attention = torch.cat([flat(x, 1) for x in (0, 0.5, 0.8, 0.9)], 1)
    found = PaperMaps(flat(0.6), flat(0.7, side=16), flat(0.8, side=8), attention, flat(1, 1))
    assert values(losses.paper_losses(found, batch())) == pytest.approx(
        {
            "attention": 0.512 * 1 + 0.64 * 0.25 + 0.8 * 0.04 + 0.01,
            "pixels": 0.6 * 0.09 + 0.8 * 0.04 + 0.01,
        }
    )


def test_the_adversarial_losses():
    def discriminator(images):
        """Its logit is ten times the brightness over 0.4, and its map is the brightness."""
        return 10 * (images.mean((1, 2, 3))[:, None] - 0.4), images[:, :1, ::8, ::8]

    recipe, result = PRESETS["paper"], maps(flat(0.2))
    assert recipe.adversarial_loss(discriminator, result, batch()) == pytest.approx(log1p(exp(2)))
    assert recipe.discriminator_loss(discriminator, result, batch()) == pytest.approx(
        log1p(exp(-2)) + log1p(exp(-1)) + 0.05 * (0.3**2 + 0.5**2)
    )
    # Where there is no target, the result is not judged against the shadowed photo.
    unknown = recipe.adversarial_loss(discriminator, result, batch(known=0))
    assert unknown == pytest.approx(log1p(exp(-1)))


def test_the_perceptual_loss(monkeypatch):
    class TwoStages(torch.nn.Module):
        def forward(self, x):
            return x, 3 * x

    network = TwoStages()
    network.pretrained_cfg = {"mean": (0.4,) * 3, "std": (0.5,) * 3}
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: network)
    recipe = PRESETS["paper"]
    found = recipe.perceptual_losses(maps(flat(0.4)), batch(), recipe.frozen_networks())
    assert values(found) == pytest.approx({"perceptual": (0.2**2 + 0.6**2) / 2})


def test_lightening_a_black_thing_costs_more_than_a_white_one():
    def fog(level):
        return losses.default_losses(maps(flat(level + 0.05)), batch(level, level, mask=0))["fog"]

    assert fog(0).item() == pytest.approx(0.8 * log(2)) and fog(0.9) < fog(0) / 10


def test_a_small_shadow_counts_for_more_in_the_matte():
    mask = flat(0, 1)
    mask[..., :1] = 1
    found = losses.default_losses(maps(flat(0.5)), batch()._replace(mask=mask))
    assert found["attention"].item() == pytest.approx(0.1 * log(2) * (31 + 20) / 32)
