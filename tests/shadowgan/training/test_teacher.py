import numpy as np
import pytest
from made import paving, save
from PIL import Image

from shadowgan import ShadowGAN
from shadowgan.training import teacher
from unshade.modeling.tensors import to_tensor
from unshade.training import teacher as guided


def test_unsure_pixels_lean_to_lit():
    chances = np.array([0, 0.5, np.e / (1 + np.e), 1])
    assert teacher.cautious(chances) == pytest.approx([0, 1 / (1 + np.e**1.5), 0.5, 1])


@pytest.mark.slow
def test_the_teacher_learns_and_labels_a_folder(untrained_teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(teacher, "SIDE", 64)
    monkeypatch.setattr(guided, "RATE", 5e-3)
    scenes = [paving(64, 64, seed)[1:] for seed in range(5)]
    model = untrained_teacher(ShadowGAN)
    views = [(to_tensor(x), to_tensor(matte[..., None])) for x, matte in scenes[1:]]
    model.fit(views, teacher.loss, batch=2, epochs=15)

    photo, matte = scenes[0]
    save(tmp_path / "photos" / "a.png", photo)
    teacher.label_folder(model, tmp_path / "photos", tmp_path / "out")
    assert np.array_equal(Image.open(tmp_path / "out/shadow/a.png"), photo)
    found = np.asarray(Image.open(tmp_path / "out/mask/a.png")) > 127
    assert (found == (matte > 0.5)).mean() > 0.9
