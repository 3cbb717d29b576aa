import numpy as np
import pytest
from made import paving, save, sintel

from intrinsicgan import IntrinsicGAN
from intrinsicgan.training import teacher
from intrinsicgan.training.presets import PRESETS
from intrinsicgan.training.task import IntrinsicTask, truth_of
from unshade.photo.color import decode


@pytest.mark.slow
def test_the_teachers_labels_multiply_to_the_photo_and_train_the_student(
    untrained_teacher, tmp_path, monkeypatch
):
    monkeypatch.setattr(teacher, "SIDE", 64)
    monkeypatch.setattr(teacher, "LABELLED_SIDE", 96)

    def task(source):
        return IntrinsicTask(PRESETS["default"], [str(source)], tmp_path / "cache")

    model = untrained_teacher(IntrinsicGAN)
    views = teacher.training_views(task(sintel(tmp_path / "sintel")), 4)
    model.fit(views, teacher.loss, batch=1, epochs=6)
    assert all(layer.weight.any() for layer in model.guides)

    photo = paving(64, 96)[1]
    for name in "ab":
        save(tmp_path / "photos" / f"{name}.png", photo)
    teacher.label_folder(model, tmp_path / "photos", tmp_path / "layers")
    labelled = task(f"{tmp_path / 'layers'},labels=model")
    (pool,) = labelled.pools
    assert len(pool.train) == 2 and not pool.held_out
    product, linear = truth_of(pool.train[0]).image, decode(photo)
    assert np.allclose(product / product.mean(), linear / linear.mean(), atol=2e-3)
    for sample in labelled.samples([np.random.default_rng(seed) for seed in range(8)], 64):
        assert np.abs(sample.albedo * sample.shading - sample.image).max() < 0.05
