import os
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import pytest
import timm
import torch
from hypothesis import settings

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN
from unshade.training import teacher

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shadow():
    return ShadowGAN.from_pretrained()


@pytest.fixture(scope="session")
def intrinsic():
    return IntrinsicGAN.from_pretrained()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data folder, ../shared/data, is absent")
    return folder


@pytest.fixture(autouse=True, scope="session")
def private_caches(tmp_path_factory):
    import datasets

    datasets.config.HF_DATASETS_CACHE = tmp_path_factory.mktemp("datasets")


@pytest.fixture
def heic():
    """Encodes HEIC, with an EXIF orientation."""
    import io

    import pillow_heif
    from PIL import Image

    def encode(pixels, turn=1):
        file, exif = io.BytesIO(), Image.Exif()
        exif[274] = turn
        size = pixels.shape[1::-1]
        pillow_heif.encode("RGB", size, pixels.tobytes(), file, quality=95, exif=exif.tobytes())
        return file.getvalue()

    return encode


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    from serving import demo

    with demo(tmp_path_factory.mktemp("demo")) as running:
        yield running


@pytest.fixture
def untrained_teacher(monkeypatch):
    """Makes a small teacher of a new model of the given class, with nothing to download."""

    def make(model_class):
        create = timm.create_model
        torch.manual_seed(0)
        student = model_class()
        monkeypatch.setattr(
            timm, "create_model", lambda name, **x: create(name, img_size=x["img_size"])
        )
        monkeypatch.setattr(teacher, "ENCODER_SIDE", 56)
        return teacher.Teacher(student)

    return make
