import re

import pytest
import torch

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN
from shadowgan.training.presets import PRESETS
from shadowgan.training.task import ShadowTask
from unshade.training.checkpoint import Checkpoint
from unshade.training.task import Validation


@pytest.fixture
def start(tmp_path):
    torch.manual_seed(0)
    ShadowGAN("paper", 32, width=2).save_pretrained(tmp_path / "start")
    return tmp_path / "start"


@pytest.mark.parametrize(
    ("task", "model_class"),
    [("shadow", ShadowGAN), pytest.param("intrinsic", IntrinsicGAN, marks=pytest.mark.slow)],
)
def test_a_harmful_run_hands_back_its_starting_weights(run, tmp_path, capsys, task, model_class):
    assert run(f"{task} default tuned", tmp_path, "--steps", 2, "--rate", 3) == 0
    assert "No step validated as well as the starting weights" in capsys.readouterr().out
    kept, bundled = model_class.from_pretrained(tmp_path), model_class.from_pretrained()
    torch.testing.assert_close(kept.state_dict(), bundled.state_dict(), rtol=0, atol=0)
    assert kept.card == bundled.card


def test_a_helpful_run_ends_with_before_and_after(run, start, tmp_path, capsys):
    options = "--init", start, "--steps", 8, "--rate", 0.01
    assert run("shadow paper", tmp_path / "out", *options) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    for name in ("pairs PSNR", "pairs no-shadow PSNR"):
        before, after = re.search(rf"{name} ([\d.]+) -> ([\d.]+)", last).groups()
        assert float(after) > float(before)
        assert f"| {name} | {before} -> {after} |" in (tmp_path / "out/README.md").read_text()


def test_the_best_step_is_kept_and_not_the_last(run, start, tmp_path, monkeypatch):
    merits = iter([5, 4, 7, 6])
    monkeypatch.setattr(ShadowTask, "validate", lambda *_: Validation(next(merits), {}, []))
    assert (
        run("shadow paper", tmp_path / "o", "--init", start, "--steps", 3, "--save-every", 1) == 0
    )
    assert "after 2 steps" in (tmp_path / "o/README.md").read_text()


def test_fine_tuning_has_defaults_of_its_own(run, start, tmp_path, capsys):
    assert (
        run("shadow paper", tmp_path / "o", "--init", start, "--steps", 1, "--validation", 0) == 0
    )
    assert Checkpoint.read(tmp_path / "o").recipe["rate"] == pytest.approx(2e-4)
    assert "may be worse than the starting weights" in capsys.readouterr().out


@pytest.mark.parametrize("more", [(), ("--train-batch-norm",)])
def test_a_few_pairs_do_not_overwrite_the_batch_norms_statistics(run, tmp_path, more):
    assert run("shadow default tuned", tmp_path, "--steps", 1, "--validation", 0, *more) == 0
    before, after = ShadowGAN.from_pretrained().state_dict(), Checkpoint.read(tmp_path).model
    changed = {name for name, x in before.items() if not torch.equal(x, after[name])}
    assert "network.second.weight" in changed
    assert any(name.endswith("running_mean") for name in changed) == bool(more)


@pytest.mark.parametrize("options", [("--width", 4), ("--without", "dilated-attention")])
def test_the_starting_weights_decide_the_network(run, start, tmp_path, capsys, options):
    assert run("shadow paper", tmp_path / "out", "--init", start, *options) == 1
    assert f"{options[0]} cannot apply: --init's weights have" in capsys.readouterr().err


def test_a_large_source_cannot_hide_a_small_one(data, shadow):
    sources = [str(data["shadow"] / split) for split in ("train", "test")]
    task = ShadowTask(PRESETS["default"], sources, data["cache"])
    del task.pools[0].held_out[1:]
    found = task.validate(shadow)
    assert found.merit == pytest.approx(
        (found.scores["train PSNR"] + found.scores["test PSNR"]) / 2
    )
