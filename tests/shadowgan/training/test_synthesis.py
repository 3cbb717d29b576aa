import numpy as np
import pytest
from made import pairs, paving, save

from shadowgan.training.presets import PRESETS
from shadowgan.training.synthesis import objects
from shadowgan.training.task import ShadowTask
from unshade.errors import DataError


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
    return root


def task(root, *sources, preset="default"):
    return ShadowTask(PRESETS[preset], [f"{root}/{name}" for name in sources], root / "cache")


@pytest.mark.parametrize("more", [(), ("photos,kind=photos", "objects,kind=objects")])
def test_examples_are_pictures_whose_shadows_darken(root, more):
    samples = task(root, "pairs", *more).samples([np.random.default_rng(i) for i in range(120)], 64)
    for picture in (sample[role] for sample in samples for role in ("image", "target")):
        assert picture.shape == (64, 64, 3) and picture.dtype == np.float32
        assert picture.min() > -1e-6 and picture.max() < 1 + 1e-6
    lifts = np.array([(sample["target"] - sample["image"]).mean() for sample in samples])
    assert lifts.min() > -0.01 and (lifts > 0.01).mean() > 0.6 and (lifts == 0).any()


def test_a_standing_object_casts_its_shadow_away_from_the_sun():
    cutout, offsets = np.full((40, 10, 4), 255, np.uint8), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        (_, cover), shade = objects.stand(rng, cutout, 96, np.array([1.0, -0.5]), 0.0)
        if cover.any() and shade.any():
            offsets.append(shade.nonzero()[1].mean() - cover.nonzero()[1].mean())
    assert len(offsets) > 10 and min(offsets) >= 0 and np.median(offsets) > 2


def test_one_file_can_be_both_a_photo_and_an_object(root):
    _, photos, things = task(root, "pairs", "objects,kind=photos", "objects,kind=objects").pools
    assert photos.train[0]["target"].shape[2] == 3 and things.train[0]["cutout"].shape[2] == 4


@pytest.mark.parametrize(
    ("sources", "preset", "cause"),
    [
        (["photos,kind=photos"], "default", "must hold pairs"),
        (["pairs", "photos,kind=objects"], "default", "0.png is not cut out"),
        (["pairs", "photos,kind=cats"], "default", "kind must be"),
        (["pairs", "photos,kind=photos"], "paper", "only synthesis"),
    ],
)
def test_a_source_that_cannot_be_used_is_refused(root, sources, preset, cause):
    with pytest.raises(DataError, match=cause):
        task(root, *sources, preset=preset)
