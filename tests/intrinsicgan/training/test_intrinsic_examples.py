"""The examples that pages, real shadows and the renders' paint and light give."""

import numpy as np
import pytest
from made import paving, save, sintel

from intrinsicgan.evaluation.report import score_source
from intrinsicgan.training import synthesis
from intrinsicgan.training.presets import PRESETS
from intrinsicgan.training.task import IntrinsicTask
from unshade.modeling.tensors import to_tensor
from unshade.synthesis import paint

RNGS = range(40)


def masked_photos(root, with_twins):
    for seed in range(2):
        lit, shaded, matte = paving(seed=seed)
        save(root / "shadow" / f"{seed}.png", shaded)
        save(root / "mask" / f"{seed}.png", matte > 0.5)
        if with_twins:
            save(root / "shadow_free" / f"{seed}.png", lit)
    return str(root)


@pytest.mark.parametrize("with_twins", [False, True])
def test_a_mask_stays_on_its_shadow(tmp_path, with_twins):
    sources = [str(sintel(tmp_path / "s")), masked_photos(tmp_path / "m", with_twins) + ",weight=5"]
    task = IntrinsicTask(PRESETS["default"], sources, tmp_path / "cache")
    samples = task.samples([np.random.default_rng(seed) for seed in RNGS], 64)
    assert len(samples) == len(RNGS) and all(x.dtype == np.float32 for s in samples for x in s)
    outlined = [s for s in samples if s.regions.any((0, 1)).all()]
    assert len(outlined) > 5
    for sample in outlined:
        inside, outside = (sample.image[sample.regions[..., c] > 0].mean() for c in (0, 1))
        assert inside < 0.75 * outside and sample.twin == with_twins and not sample.known.any()


@pytest.mark.parametrize("with_twins", [False, True])
def test_scoring_what_is_left_of_a_shadow(intrinsic, tmp_path, with_twins):
    means = score_source(intrinsic, masked_photos(tmp_path, with_twins)).means()
    untouched, flat = means["albedo = image"], means["chromaticity"]
    assert (untouched["albedo gone"], flat["albedo gone"]) == (0, 100)
    assert ("albedo ghost" in untouched) == with_twins
    if with_twins:
        assert untouched["albedo ghost"] > 25 > 5 * means["model"]["albedo ghost"]


def test_paper_is_mostly_white_whatever_the_light():
    def paper(seed):
        grey = np.full((64, 64, 3), 0.3, np.float32)
        page = synthesis.from_page(np.random.default_rng(seed), 64, lambda: grey)
        assert all(x.dtype == np.float32 for x in page)
        return np.percentile(page.albedo.min(2), 95) ** 2.2

    assert 0.72 < np.median([paper(seed) for seed in RNGS]) < 0.9


def test_stains_reach_black_and_white_but_spare_pictures():
    surfaces = np.zeros((1, paint.PROPS, 3), np.uint16)
    surfaces[..., 2] = np.arange(paint.PROPS)
    grey = np.full(surfaces.shape, 0.3, np.float32)
    stained = np.vstack([paint.stain(np.random.default_rng(s), grey, surfaces) for s in RNGS])
    assert (stained.max(2) < 0.06).mean() > 0.05 and (stained.min(2) > 0.6).mean() > 0.05
    assert (stained[:, paint.PICTURES] == grey[0, 0]).all() and stained.min() > 0


def test_light_takes_colour_from_a_red_wall_and_none_from_a_grey_one():
    shading = np.ones((32, 32, 3), np.float32)
    shading[:, :8] = 0.1
    red, grey = np.full_like(shading, (0.6, 0.1, 0.05)), np.full_like(shading, 0.4)
    for effect in (paint.bounce_colour, paint.shift_saturation):
        shade = np.mean([effect(np.random.default_rng(s), red, shading)[16, 4] for s in RNGS], 0)
        assert shade[0] > 1.2 * shade[2]
        assert np.ptp(effect(np.random.default_rng(0), grey, shading), axis=2).max() < 1e-5


def test_a_patch_of_sun_only_brightens_and_pales_as_it_does():
    wall = np.full((64, 64, 3), (0.5, 0.15, 0.1), np.float32)
    sunlit = np.stack([synthesis.sun_patch(np.random.default_rng(seed), wall) for seed in RNGS])
    assert (sunlit >= wall - 1e-4).all() and sunlit.max() <= 1
    assert 0.5 < (np.abs(sunlit - wall).max(3) < 1e-3).mean() < 0.98
    bright = sunlit[sunlit[..., 0] > 0.95]
    assert (bright[:, 1] / bright[:, 0]).mean() > 0.5


def test_noise_is_faint_and_reaches_the_network_but_not_the_targets(tmp_path):
    recipe = PRESETS["default"]
    task = IntrinsicTask(recipe, [str(sintel(tmp_path / "s"))], tmp_path / "cache")
    samples = task.samples([np.random.default_rng(seed) for seed in RNGS], 64)
    levels = 255 * np.array([sample.noise.std() for sample in samples])
    assert 0.1 < (levels == 0).mean() < 0.5 and 0.3 < np.median(levels) < 3
    batch = synthesis.Sample(*map(to_tensor, samples[levels.argmax()]))
    seen = recipe.predict(lambda image: image, batch)
    assert seen.equal((batch.image + batch.noise).clamp(0, 1)) and not seen.equal(batch.image)


def test_a_railing_is_black_paint():
    wall = np.full((64, 64, 3), 0.7, np.float32)
    painted = np.stack([paint.railing(np.random.default_rng(seed), wall) for seed in RNGS])
    assert painted.dtype == np.float32 and painted.min() > 0
    assert 0.005 < (painted.max(3) < 0.15).mean() < 0.2 < (painted == wall).mean()


def test_road_paint_is_in_the_albedo_and_not_in_the_shading():
    asphalt, ranges = np.full((64, 64, 3), 0.4, np.float32), []
    for seed in range(30):
        made = synthesis.from_ground(np.random.default_rng(seed), 64, lambda: asphalt)
        assert np.abs(made.albedo * made.shading - made.image).max() < 0.04
        ranges.append([np.ptp(np.log(x[..., 0])) for x in (made.albedo, made.shading)])
    albedo, shading = np.transpose(ranges)
    assert np.median(albedo) > 0.4 and (shading[albedo > 0.4] < 0.2).sum() > 5
