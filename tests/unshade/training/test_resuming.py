import errno
import json
import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
from made import ROOT

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN
from shadowgan.networks.discriminator import LegacyDiscriminator
from shadowgan.training.presets import PRESETS
from unshade.training.checkpoint import Checkpoint
from unshade.training.step import Learner


def assert_same_weights(a, b):
    a, b = Checkpoint.read(a), Checkpoint.read(b)
    for part in ("model", "average", "discriminator"):
        torch.testing.assert_close(getattr(a, part), getattr(b, part), rtol=0, atol=0)


def fail_at_save(monkeypatch, number, error):
    """Make one checkpoint, counted from 0, fail with its bytes written but not yet in place."""
    errors = iter([None] * number + [error])

    def fsync(descriptor):
        if raised := next(errors, None):
            raise raised

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize(
    "kind",
    [
        "shadow paper",
        "intrinsic paper",
        pytest.param("shadow default", marks=pytest.mark.slow),
        pytest.param("intrinsic default", marks=pytest.mark.slow),
    ],
)
def test_resume_alone_finishes_a_run_bit_for_bit(
    run, main, data, tmp_path, kind, monkeypatch, early_discriminators
):
    options, cut = ("--steps", 4, "--save-every", 2, "--seed", 3), tmp_path / "cut"
    assert run(kind, tmp_path / "whole", *options) == 0
    fail_at_save(monkeypatch, 2, KeyboardInterrupt())
    assert run(kind, cut, *options) == 130 and Checkpoint.read(cut).progress["step"] == 2
    again = "--output", cut, "--cache", data["cache"], "--threads", 1, "--resume"
    assert main(kind.split()[0], *again) == 0
    assert_same_weights(tmp_path / "whole", cut)
    model = (ShadowGAN if "shadow" in kind else IntrinsicGAN).from_pretrained(cut)
    assert "Known failures" in model.card and str(tmp_path.parent) not in model.card
    assert any((cut / "logs").glob("samples-*.jpg"))


@pytest.mark.slow
def test_a_killed_process_resumes_bit_for_bit(run, arguments, tmp_path):
    budget = "--steps", 40, "--save-every", 2, "--validation", 0
    command = [sys.executable, "train.py", *arguments("shadow paper", tmp_path / "cut", *budget)]
    with subprocess.Popen(command, cwd=ROOT) as process:
        while not (tmp_path / "cut" / "README.md").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert Checkpoint.read(tmp_path / "cut").progress["step"] < 40
    assert run("shadow paper", tmp_path / "cut", *budget, "--resume") == 0
    assert run("shadow paper", tmp_path / "whole", *budget) == 0
    assert_same_weights(tmp_path / "whole", tmp_path / "cut")


def test_a_full_disk_is_one_line_and_a_budget_in_minutes_is_kept(
    run, tmp_path, monkeypatch, capsys
):
    fail_at_save(monkeypatch, 2, OSError(errno.ENOSPC, "No space left on device"))
    options = "--validation", 0, "--save-every", 1
    assert run("shadow paper", tmp_path, "--minutes", 60, *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"cannot write to {tmp_path}: No space left" in line
    assert not any(tmp_path.glob(".*")) and Checkpoint.read(tmp_path).progress["step"] == 1
    Checkpoint.write(replace(Checkpoint.read(tmp_path), progress={"seconds": 3599.999}), tmp_path)
    assert run("shadow paper", tmp_path, "--resume") == 0
    assert Checkpoint.read(tmp_path).progress["step"] == 1


def test_a_resumed_run_keeps_its_terms_and_its_recipe(main, data, tmp_path, monkeypatch, capsys):
    ShadowGAN("paper", 32, width=2).save_pretrained(tmp_path / "start")
    monkeypatch.chdir(data["shadow"])
    common = "shadow", "--output", tmp_path / "out", "--cache", data["cache"]
    first = "--preset paper --perceptual none --size 32 --validation 0 --steps 1"
    sources = "--data", "train,terms=Ours, CC0", "--init", tmp_path / "start"
    assert main(*common, *first.split(), *sources) == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(PRESETS, "paper", replace(PRESETS["paper"], rate=0.5, ema=0.5))
    for steps, more in ((2, []), (3, ["--data", data["shadow"]])):
        assert main(*common, "--resume", "--steps", steps, *more) == 0
        card = (tmp_path / "out/README.md").read_text()
        assert f"after {steps} steps" in card and '"ema": 0.0' in card
        assert "Ours, CC0" in card and "earlier weights, whose data and terms count" in card
    for options, cause in (
        (["--rate", 1], "began with rate 0.0002, not 1"),
        (["--preset", "default"], "began as shadow --preset paper"),
        (["--data", f"{data['shadow']},weight=2"], "began with data"),
    ):
        assert main(*common, "--resume", *options) == 1 and cause in capsys.readouterr().err


def test_a_damaged_checkpoint_is_named(run, tmp_path, capsys):
    for contents in ([1], {"format_version": 1}, {"format_version": 99}):
        torch.save(contents, tmp_path / "checkpoint.pt")
        assert run("shadow paper", tmp_path, "--resume") == 1
        assert "checkpoint.pt" in capsys.readouterr().err


VERSION_1 = {
    "task": "shadow",
    "batch": 2,
    "sides": ((0.0, 64),),
    "rate": 0.002,
    "adversarial": 0.01,
    "critic_rate": 0.001,
    "critic_start": 0,
    "critic_updates": 1,
    "validation": 0.04,
    "options": {"synthesis": False, "perceptual": None, "critic_attention": True},
    "data": [("pairs", 5, 1.0)],
    "seed": 0,
}
VERSION_2 = VERSION_1 | {"frozen_stages": 0, "late_losses": {}}
SETTINGS = {1: VERSION_1, 2: VERSION_2, 3: VERSION_2 | {"train_depthwise": False, "reuse": 1}}
BY_PRESET = {
    "default": {"model": {"preset": "default"}, "optimizer": "muon", "schedule": "linear"},
    "paper": {
        "model": {"preset": "paper", "width": 2, "dilated": ["attention"], "size": 64},
        "optimizer": "adam",
        "schedule": "tenths",
    },
}


def released_run(folder, preset, version, steps):
    """What a release wrote after two steps: none of the later layers, and moments for the rest."""
    settings = SETTINGS[version] | BY_PRESET[preset] | {"warmup": 0, "ema": 0.0}
    model = ShadowGAN(**settings["model"])
    for name, weight in model.named_parameters():
        weight.requires_grad &= model.since(name) <= version
    critic = LegacyDiscriminator(settings["model"].get("width", 8), attention=True)
    optimizers = {
        "optimizer": PRESETS[preset].build_optimizer(model),
        "critic_optimizer": torch.optim.Adam([{"params": critic.parameters(), "peak": 1e-3}]),
    }
    for weight in (*model.parameters(), *critic.parameters()):
        weight.grad = torch.randn_like(weight)
    for optimizer in optimizers.values():
        optimizer.step()
    weights = {name: x for name, x in model.state_dict().items() if model.since(name) <= version}
    saved = {"format_version": version, "settings": settings, "progress": {"step": 2}}
    saved |= {"model": weights, "average": weights, "critic": critic.state_dict()}
    saved |= {name: optimizer.state_dict() for name, optimizer in optimizers.items()}
    torch.save(saved, folder / "checkpoint.pt")
    config = {key: model.config[key] for key in ("preset", "size", "encoder", "width", "dilated")}
    config |= {"task": "shadow", "format_version": version}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "README.md").write_text(f'{{\n  "steps": {steps},\n  "batch": 2\n}}')
    return saved


@pytest.mark.parametrize(
    ("preset", "version"),
    [
        ("paper", 3),
        ("default", 1),
        pytest.param("default", 2, marks=pytest.mark.slow),
        pytest.param("default", 3, marks=pytest.mark.slow),
    ],
)
def test_a_released_checkpoint_resumes_whole(main, data, tmp_path, monkeypatch, preset, version):
    old = released_run(tmp_path, preset, version, steps=3)
    command = "shadow", "--data", data["shadow"], "--cache", data["cache"], "--output", tmp_path
    assert main(*command, "--resume", "--reuse", 2) == 1
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", lambda *_: {"nothing": 0.0})
        assert main(*command, "--resume") == 0
    new = Checkpoint.read(tmp_path)
    assert new.progress["step"] == 3 and not new.config["finish"]
    assert new.recipe["schedule"] == {"paper": "step_decay", "default": "linear"}[preset]
    parts = {"model": new.model, "average": new.average, "critic": new.discriminator}
    for part, weights in parts.items():
        assert all(torch.equal(x, weights[name]) for name, x in old[part].items())
    optimizers = {"optimizer": new.optimizer, "critic_optimizer": new.discriminator_optimizer}
    for name, optimizer in optimizers.items():
        for was, now in zip(old[name]["param_groups"], optimizer["param_groups"], strict=True):
            torch.testing.assert_close(
                [old[name]["state"][number] for number in was["params"]],
                [optimizer["state"][number] for number in now["params"][: len(was["params"])]],
            )
    assert main(*command, "--resume", "--steps", 4) == 0


def test_a_released_run_on_a_budget_in_minutes_asks_for_it(run, tmp_path, capsys):
    released_run(tmp_path, "paper", 1, steps=sys.maxsize)
    assert run("shadow paper", tmp_path, "--resume") == 1
    assert "pass --minutes again" in capsys.readouterr().err
    assert run("shadow paper", tmp_path, "--resume", "--minutes", 0.001) == 0
