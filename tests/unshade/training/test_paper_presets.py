"""At their real widths and rates, and with the adversary on, both presets fit one small batch."""

from dataclasses import replace

import pytest
import timm
import torch
import torch.nn.functional as F
from accelerate import Accelerator

from intrinsicgan.training.losses import paper_losses
from intrinsicgan.training.presets import PRESETS as INTRINSIC_PRESETS
from intrinsicgan.training.task import IntrinsicTask
from shadowgan.training.presets import PRESETS as SHADOW_PRESETS
from shadowgan.training.task import ShadowTask
from unshade.training.loop import Trainer

pytestmark = pytest.mark.slow


def overfit(task, folder, steps):
    """The batch, the network's maps for it in the end, and each step's loss terms."""
    torch.manual_seed(0)
    trainer = Trainer(task, task.recipe.build_model(), folder, Accelerator(cpu=True))
    batch = next(trainer.feed.batches(iter([(0, 16)] * 2)))
    trainer.state.set_rates(1)
    terms = [trainer.learner.step(batch) for _ in range(steps)]
    assert all({"adversarial", "discriminator"} <= step.keys() for step in terms)
    return batch, trainer.state.model.network(batch.image), terms


def test_the_shadow_paper_preset_overfits(data, tmp_path, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, _, **more: create(name, False, **more))
    recipe = replace(SHADOW_PRESETS["paper"], perceptual="resnet18")
    batch, maps, terms = overfit(
        ShadowTask(recipe, [str(data["shadow"])], data["cache"]), tmp_path, 150
    )
    assert F.mse_loss(maps.image, batch.target) < F.mse_loss(batch.image, batch.target) / 4
    assert terms[-1]["attention"] < terms[0]["attention"] / 10 and "perceptual" in terms[-1]


def test_the_intrinsic_paper_preset_overfits(data, tmp_path):
    recipe = replace(INTRINSIC_PRESETS["paper"], discriminator_start=0, batch_size=2)
    task = IntrinsicTask(recipe, [str(data["intrinsic"])], data["cache"])
    batch, maps, terms = overfit(task, tmp_path, 50)
    best_flat = min(
        paper_losses(torch.full_like(batch.image, x / 20).log(), batch)["data"]
        for x in range(1, 21)
    )
    assert paper_losses(maps.log_shading, batch)["data"] < best_flat / 4
    assert terms[-1]["discriminator"] < terms[0]["discriminator"]
