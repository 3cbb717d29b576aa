import sys
from dataclasses import replace

import pytest
import torch
from made import pairs, sintel

import train
from intrinsicgan.training.presets import PRESETS

SMALL = {
    "shadow default": "--from-scratch --adversarial 0.01",
    "shadow paper": "--width 2 --perceptual none",
    "intrinsic default": "--from-scratch",
    "intrinsic paper": "--width 4",
    "shadow default tuned": "--init",
    "intrinsic default tuned": "--init",
}


@pytest.fixture(scope="package")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    return {
        "shadow": pairs(root / "pairs"),
        "intrinsic": sintel(root / "sintel"),
        "cache": root / "cache",
    }


@pytest.fixture
def arguments(data):
    def build(kind, output, *more):
        task, preset, *_ = kind.split()
        common = f"--preset {preset} --size 64 --batch-size 2 --threads 1 {SMALL[kind]}".split()
        paths = ["--data", data[task], "--cache", data["cache"], "--output", output]
        return [str(word) for word in (task, *common, *paths, *more)]

    return build


@pytest.fixture
def main(monkeypatch):
    def start(*words):
        monkeypatch.setattr(sys, "argv", ["train.py", *map(str, words)])
        return train.main()

    threads = torch.get_num_threads()
    yield start
    torch.set_num_threads(threads)
    torch.set_flush_denormal(False)


@pytest.fixture
def run(main, arguments):
    return lambda *args: main(*arguments(*args))


@pytest.fixture
def early_discriminators(monkeypatch):
    for name, recipe in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(recipe, discriminator_start=0))
