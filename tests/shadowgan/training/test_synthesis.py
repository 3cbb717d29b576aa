import cv2
import numpy as np
import pytest
from made import pairs, paving, save

from shadowgan.training.presets import PRESETS
from shadowgan.training.synthesis import labels, lighting, objects
from shadowgan.training.task import ShadowTask
from unshade.errors import DataError
from unshade.photo.pixels import as_type
from unshade.synthesis.augment import tilted


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources")
    pairs(root / "pairs")
    for index in range(3):
        photo = paving(48, 64, index)[0]
        cover = np.zeros((48, 64, 1), np.uint8)
        cover[8:, 8:-8] = 255
        save(root / "photos" / f"{index}.png", photo)
        save(root / "objects" / f"{index}.png", np.dstack([photo, cover]))
    for split, count in (("train", 4), ("validation", 2)):
        for index in range(count):
            lit, shaded, matte = paving(48, 64, index)
            save(root / "masked" / split / "drafts" / f"{split}{index}.png", lit)
            save(root / "masked" / split / "shadow" / f"{split}{index}.png", shaded)
            save(root / "masked" / split / "mask" / f"{split}{index}.png", matte > 0.5)
    return root


def task(root, *sources, preset="default"):
    return ShadowTask(PRESETS[preset], [f"{root}/{name}" for name in sources], root / "cache")


@pytest.mark.parametrize("more", [(), ("photos,kind=photos", "objects,kind=objects")])
def test_examples_are_pictures_whose_shadows_darken(root, more):
    samples = task(root, "pairs", *more).samples([np.random.default_rng(i) for i in range(120)], 64)
    for picture in (x for sample in samples for x in (sample.image, sample.target)):
        assert picture.shape == (64, 64, 3) and picture.dtype == np.float32
        assert picture.min() > -1e-6 and picture.max() < 1 + 1e-6
    lifts = np.array([(sample.target - sample.image).mean() for sample in samples])
    assert lifts.min() > -0.01 and (lifts > 0.01).mean() > 0.6 and (lifts == 0).any()


def test_a_standing_object_casts_its_shadow_away_from_the_sun():
    cutout, offsets = np.full((40, 10, 4), 255, np.uint8), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        (_, cover), shade = objects.stand(rng, cutout, 96, np.array([1.0, -0.5]), 0.0)
        if cover.any() and shade.any():
            offsets.append(shade.nonzero()[1].mean() - cover.nonzero()[1].mean())
    assert len(offsets) > 10 and min(offsets) >= 0 and np.median(offsets) > 2


def test_a_touching_object_meets_the_shadows_outline():
    cutout, shadow = np.full((20, 20, 4), 255, np.uint8), np.zeros((96, 96), np.float32)
    shadow[:, 48:] = 1
    for seed in range(20):
        _, cover = objects.touching(np.random.default_rng(seed), cutout, shadow)
        assert cover[:, 46:50].any()


def test_a_crushed_shadow_loses_a_channel_and_the_light_stays():
    lit, shaded, matte = (as_type(x, np.float32) for x in paving(96, 96))
    crushed, veiled = (
        [lighting.crush_shadow(np.random.default_rng(s), shaded, lit, share) for s in range(20)]
        for share in (0, 1)
    )
    far = cv2.dilate(matte, np.ones((9, 9))) < 0.01
    assert all(np.array_equal(x[far], shaded[far]) for x in crushed + veiled) and far.any()
    assert np.mean([x[matte > 0.9].min(1) < 0.02 for x in crushed]) > 0.25
    assert np.mean([x[matte > 0.9].min(1) < 0.02 for x in veiled]) < 0.15


def test_one_file_can_be_both_a_photo_and_an_object(root):
    _, photos, things = task(root, "pairs", "objects,kind=photos", "objects,kind=objects").pools
    assert photos.train[0]["target"].shape[2] == 3 and things.train[0]["cutout"].shape[2] == 4


@pytest.mark.parametrize(
    ("sources", "preset", "cause"),
    [
        (["photos,kind=photos"], "default", "must hold pairs"),
        (["pairs", "photos,kind=objects"], "default", "0.png is not cut out"),
        (["pairs", "photos,kind=cats"], "default", "kind must be"),
        (["pairs", "photos,kind=masks"], "default", "no folder of images"),
        (["pairs", "masked,kind=masks,labels=people"], "default", "only value of labels"),
        (["pairs", "masked,kind=masks,target=absent"], "default", "no folder of targets"),
        (["pairs", "photos,kind=photos"], "paper", "only synthesis"),
    ],
)
def test_a_source_that_cannot_be_used_is_refused(root, sources, preset, cause):
    with pytest.raises(DataError, match=cause):
        task(root, *sources, preset=preset)


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        ("masked,kind=masks", (4, 2)),
        ("masked,kind=masks,labels=model", (4, 0)),
        ("masked,kind=masks,split=validation", (1, 1)),
        ("masked/train,kind=masks", (3, 1)),
    ],
)
def test_what_is_held_out_of_photos_with_masks(root, source, counts):
    pool = task(root, "pairs", source).pools[1]
    assert (len(pool.train), len(pool.held_out)) == counts
    assert not {x.name for x in pool.train} & {x.name for x in pool.held_out}


def test_a_masked_photo_is_its_own_target_only_away_from_its_shadow():
    mask = np.zeros((40, 40), np.float32)
    mask[:, :10], mask[:, 30:] = 1, 0.5
    made = labels.from_mask(np.zeros((40, 40, 3), np.float32), mask)
    inside, outside, band = (np.flatnonzero(x).tolist() for x in made.regions[20].T)
    assert np.flatnonzero(made.known[20]).tolist() == [*range(12, 28)]
    assert inside == [*range(9)] and outside == [*range(12, 28)]
    assert band == [9, 10, 11, *range(28, 40)]


def test_a_rough_twin_is_trusted_only_inside_the_mask_and_less_near_black():
    photo, mask = np.full((40, 40, 3), 0.3, np.float32), np.zeros((40, 40), np.float32)
    mask[:, :20], photo[:, :5] = 1, 0.01
    made = labels.from_twin(photo, mask, np.full_like(photo, 0.8))
    columns = [2, 10, 21, 35]
    assert made.target[20, columns, 0] == pytest.approx([0.8, 0.8, 0.3, 0.3])
    assert made.known[20, columns] == pytest.approx([0.1, 0.5, 0, 0.8])
    assert np.array_equal(made.regions, labels.from_mask(photo, mask).regions)


@pytest.mark.parametrize("option", ["", ",target=drafts"])
def test_photos_with_masks_have_targets_only_if_a_folder_is_named(root, option):
    rngs = [np.random.default_rng(seed) for seed in range(60)]
    samples = task(root, "pairs", f"masked,kind=masks{option}").samples(rngs, 64)
    lifts = [(x.target - x.image)[x.regions[..., 0] > 0].ravel() for x in samples]
    lift = np.concatenate(lifts).mean()
    assert lift > 0.1 if option else lift == 0


def test_a_pairs_mask_marks_a_shadow_on_dark_ground_but_not_a_change_of_exposure():
    target = np.full((32, 32, 3), 0.12, np.float32)
    image = 0.95 * target
    image[:, :16] = 0.04
    assert labels.from_pair(image, target).mask[16, [4, 28]].tolist() == [1, 0]


def test_masks_and_hints_reach_the_examples(root):
    rngs = [np.random.default_rng(seed) for seed in range(400)]
    samples = task(root, "pairs", "masked,kind=masks").samples(rngs, 64)
    assert 0.3 < np.mean([sample.regions.any() for sample in samples]) < 0.5
    hinted = [sample for sample in samples if sample.hint.any()]
    assert 0.12 < len(hinted) / len(samples) < 0.35
    assert np.mean([sample.mask[sample.hint > 0].mean() for sample in hinted]) > 0.7
    assert not labels.random_hint(rngs[0], np.zeros((64, 64), np.float32)).any()


def test_the_paper_preset_mirrors_but_never_turns_a_picture(tmp_path):
    ramp = np.tile(np.arange(64, dtype=np.uint8)[:, None, None], (1, 64, 3))
    ramp[..., 1] = ramp[..., 0].T
    for folder in ("shadow", "shadow_free"):
        save(tmp_path / "pairs" / folder / "a.png", ramp)
    rngs = [np.random.default_rng(seed) for seed in range(30)]
    images = np.array([x.image for x in task(tmp_path, "pairs", preset="paper").samples(rngs, 32)])
    assert (images[:, -1, 0, 0] > images[:, 0, 0, 0]).all()
    assert 0.2 < (images[:, 0, -1, 1] > images[:, 0, 0, 1]).mean() < 0.8


def test_a_tilted_photo_stays_in_register_with_its_mask():
    _, _, matte = paving(48, 64, 0)
    photo = np.dstack([matte] * 3)
    turned, mask = tilted(np.random.default_rng(3), [photo, matte], 12)
    assert np.allclose(turned[..., 0], mask, atol=0.02)
    assert np.abs(mask - matte).max() > 0.5
