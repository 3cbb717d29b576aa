import json
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import timm
import torch
from accelerate import Accelerator
from made import ROOT, pairs, python, sintel
from safetensors.torch import load_file

import train
from intrinsicgan import IntrinsicGAN
from intrinsicgan.training.presets import PRESETS as INTRINSIC_PRESETS
from shadowgan import ShadowGAN
from shadowgan.training.presets import PRESETS
from shadowgan.training.task import ShadowTask
from unshade.training.feed import REUSE_AFTER, Feed
from unshade.training.state import State
from unshade.training.step import Learner

SMALL = {
    "shadow default": "--from-scratch --adversarial 0.01",
    "shadow paper": "--width 2 --perceptual none",
    "intrinsic default": "--from-scratch",
    "intrinsic paper": "--width 4",
}


@pytest.fixture(scope="module")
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
        task, preset = kind.split()
        common = f"--preset {preset} --size 64 --batch-size 2 --threads 1 {SMALL[kind]}".split()
        paths = ["--data", data[task], "--cache", data["cache"], "--output", output]
        return [str(word) for word in (task, *common, *paths, *more)]

    return build


@pytest.fixture
def run(arguments, monkeypatch):
    def start(*args):
        monkeypatch.setattr(sys, "argv", ["train.py", *arguments(*args)])
        return train.main()

    threads = torch.get_num_threads()
    yield start
    torch.set_num_threads(threads)
    torch.set_flush_denormal(False)


def checkpoint(folder):
    return torch.load(folder / "checkpoint.pt")


def assert_same_weights(a, b):
    for part in ("model", "average", "critic"):
        assert all(torch.equal(value, b[part][name]) for name, value in a[part].items()), part


@pytest.mark.parametrize("kind", SMALL)
def test_an_interrupted_run_resumes_bit_for_bit(run, tmp_path, kind, monkeypatch):
    for name, recipe in INTRINSIC_PRESETS.items():
        monkeypatch.setitem(INTRINSIC_PRESETS, name, replace(recipe, critic_start=1))
    budget = "--steps", 4, "--save-every", 2
    assert run(kind, tmp_path / "whole", *budget) == 0
    save = torch.save

    def die_while_saving(contents, file):
        if contents["progress"]["step"] == 4:
            file.write(b"half a checkpoint")
            raise KeyboardInterrupt
        save(contents, file)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", die_while_saving)
        assert run(kind, tmp_path / "cut", *budget) == 130
    assert checkpoint(tmp_path / "cut")["progress"]["step"] == 2
    assert run(kind, tmp_path / "cut", *budget, "--resume") == 0
    assert_same_weights(checkpoint(tmp_path / "whole"), checkpoint(tmp_path / "cut"))
    model = (ShadowGAN if "shadow" in kind else IntrinsicGAN).from_pretrained(tmp_path / "cut")
    assert "Known failures" in model.card and str(tmp_path.parent) not in model.card
    assert any((tmp_path / "cut" / "logs").glob("samples-*.jpg"))


def test_a_killed_process_resumes_bit_for_bit(run, arguments, tmp_path):
    budget = "--steps", 40, "--save-every", 2, "--validation", 0
    command = [sys.executable, "train.py", *arguments("shadow paper", tmp_path / "cut", *budget)]
    with subprocess.Popen(command, cwd=ROOT) as process:
        while not (tmp_path / "cut" / "README.md").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert checkpoint(tmp_path / "cut")["progress"]["step"] < 40
    assert run("shadow paper", tmp_path / "cut", *budget, "--resume") == 0
    assert run("shadow paper", tmp_path / "whole", *budget) == 0
    assert_same_weights(checkpoint(tmp_path / "whole"), checkpoint(tmp_path / "cut"))


TWO_PROCESSES = """
import json, os, sys
from dataclasses import replace
import train
from intrinsicgan.training.presets import PRESETS
from unshade.training.loop import Trainer

PRESETS.update({name: replace(recipe, critic_start=1) for name, recipe in PRESETS.items()})
found, original = [], Trainer.train

def spy(self):
    progress = original(self)
    trained = self.learner.network, self.learner.critic
    sums = [sum(p.double().sum().item() for p in m.parameters()) for m in trained]
    found.append({"weights": sums, "data": self.feed[0, 32]["image"].sum().item()})
    return progress

Trainer.train, (folder, runs) = spy, sys.argv[1:]
for arguments in json.loads(runs):
    sys.argv[1:] = arguments
    assert train.main() == 0
json.dump(found, open(f"{folder}/rank{os.environ['RANK']}.json", "w"))
"""


def test_two_processes_stay_in_step(arguments, tmp_path):
    (tmp_path / "spy.py").write_text(TWO_PROCESSES)
    runs = [arguments(kind, tmp_path / kind, "--steps", 3, "--validation", 0) for kind in SMALL]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = (
        f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port}"
    )
    env = {"ACCELERATE_USE_CPU": "1", "PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo"}
    done = python(*launch.split(), tmp_path / "spy.py", tmp_path, json.dumps(runs), env=env)
    assert done.returncode == 0, done.stderr
    first, second = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in (0, 1))
    assert len(first) == len(SMALL)
    for a, b in zip(first, second, strict=True):
        assert a["weights"] == b["weights"] and a["data"] != b["data"]


def test_a_non_finite_loss_never_reaches_a_checkpoint(run, tmp_path, monkeypatch, capsys):
    def poisoned(self, output, batch, frozen):
        return {"pixels": output["image"].mean() * float("nan")}

    monkeypatch.setattr(ShadowTask, "losses", poisoned)
    assert run("shadow paper", tmp_path, "--steps", 50, "--save-every", 5) == 1
    assert "not finite" in capsys.readouterr().err
    assert all(value.isfinite().all() for value in checkpoint(tmp_path)["model"].values())


def test_an_output_folder_is_never_overwritten_unasked(run, tmp_path, capsys):
    (tmp_path / "mine.txt").write_text("mine")
    assert (
        run("shadow paper", tmp_path, "--steps", 1)
        == run("shadow paper", tmp_path, "--resume")
        == 1
    )
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
    assert run("shadow paper", tmp_path, "--minutes", 0.002, "--overwrite") == 0
    assert (tmp_path / "mine.txt").exists()
    assert run("shadow paper", tmp_path, "--resume", "--seed", 5) == 1
    assert "began with seed 0, not 5" in capsys.readouterr().err


def test_fine_tuning_starts_from_the_bundled_weights(run, tmp_path):
    assert run("shadow default", tmp_path, "--init", "--steps", 1, "--rate", 0) == 0
    tuned = dict(ShadowGAN.from_pretrained(tmp_path).named_parameters())
    bundled = load_file(ROOT / "shadowgan/weights/model.safetensors")
    names = [name for name in bundled if name.endswith(("weight", "bias"))]
    assert names and all(torch.equal(tuned[name], bundled[name].float()) for name in names)


def test_a_run_resumes_after_its_preset_has_changed(run, tmp_path, monkeypatch):
    assert run("shadow paper", tmp_path, "--steps", 1) == 0
    monkeypatch.setitem(PRESETS, "paper", replace(PRESETS["paper"], rate=0.5, ema=0.5))
    assert run("shadow paper", tmp_path, "--steps", 2, "--resume") == 0
    assert checkpoint(tmp_path)["settings"]["rate"] == 2e-3


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_checkpoint_resumes_whole(run, tmp_path, monkeypatch, capsys, version):
    with monkeypatch.context() as patch:
        patch.setattr("unshade.modeling.backbone.Context", lambda *_: None)
        if version == 1:
            patch.setattr("shadowgan.networks.default.SurfaceMatching", lambda _: lambda *_: 0)
        assert run("shadow default", tmp_path, "--steps", 2) == 0
    old = checkpoint(tmp_path) | {"format_version": version}
    for name in ("train_depthwise", "reuse", "frozen_stages")[: 4 - version]:
        del old["settings"][name]
    torch.save(old, tmp_path / "checkpoint.pt")
    assert run("shadow default", tmp_path, "--steps", 3, "--resume", "--frozen-stages", 1) == 1
    assert "began with frozen_stages 0" in capsys.readouterr().err

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", lambda *_: {"nothing": 0.0})
        assert run("shadow default", tmp_path, "--steps", 3, "--resume") == 0
    new = checkpoint(tmp_path)
    assert len(new["model"]) > len(old["model"])
    assert_same_weights(old, new)
    for was, now in zip(*(x["optimizer"]["param_groups"] for x in (old, new)), strict=True):
        torch.testing.assert_close(
            [old["optimizer"]["state"][number] for number in was["params"]],
            [new["optimizer"]["state"][number] for number in now["params"][: len(was["params"])]],
        )
    assert run("shadow default", tmp_path, "--steps", 4, "--resume") == 0


def test_a_late_loss_counts_from_its_step(run, tmp_path, monkeypatch):
    recipe = replace(INTRINSIC_PRESETS["default"], late_losses={"colour": 1})
    monkeypatch.setitem(INTRINSIC_PRESETS, "default", recipe)
    terms, step = [], Learner.step
    monkeypatch.setattr(Learner, "step", lambda *a: terms.append(step(*a)) or terms[-1])
    assert run("intrinsic default", tmp_path, "--steps", 2) == 0
    assert terms[1].keys() - terms[0].keys() == {"colour"} and terms[1]["colour"] > 0


def test_only_the_encoders_first_stages_are_frozen(run, shadow, tmp_path):
    assert run("shadow default", tmp_path, "--init", "--steps", 1) == 0
    before, after = shadow.state_dict(), checkpoint(tmp_path)["model"]
    names = [f"network.backbone.encoder.blocks.{stage}.0.conv_pw.weight" for stage in range(5)]
    assert [torch.equal(before[n], after[n]) for n in names] == [True, True, True, False, False]


def test_depthwise_kernels_train_only_when_asked(run, shadow, tmp_path):
    name = "network.backbone.encoder.blocks.4.0.conv_dw.weight"
    for more in ([], ["--train-depthwise"]):
        assert run("shadow default", tmp_path, "--init", "--steps", 1, "--overwrite", *more) == 0
        same = torch.equal(shadow.state_dict()[name], checkpoint(tmp_path)["model"][name])
        assert same == (not more)


def test_a_reused_example_comes_back_later_and_mirrored(run, data, tmp_path, capsys):
    recipe = replace(PRESETS["default"], batch=4, reuse=2)
    feed = Feed(ShadowTask(recipe, [str(data["shadow"])], data["cache"]), 0, Accelerator(cpu=True))
    batches = [*feed.batches((step, 32) for step in range(REUSE_AFTER + 3))]
    for name, early in batches[1].items():
        late = batches[REUSE_AFTER + 1][name]
        assert torch.equal(late[2:], early[:2].flip(3)) and not torch.equal(late[:2], early[:2])
    assert run("shadow default", tmp_path, "--reuse", 3) == 1
    assert "multiple of --reuse" in capsys.readouterr().err


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_replayed_function_sees_each_new_input():
    from unshade.training.replay import Replay

    double = Replay(lambda inputs: 2 * inputs["x"])
    results = [double({"x": torch.tensor(n, device="cuda")}).item() for n in range(8)]
    assert results == [2 * n for n in range(8)]


def test_the_paper_preset_learns_with_every_loss(run, tmp_path, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda name, _, **options: create(name, False, **options)
    )
    merits, validate = [], ShadowTask.validate
    monkeypatch.setattr(
        ShadowTask, "validate", lambda *a: merits.append(validate(*a)) or merits[-1]
    )
    options = "--perceptual", "resnet18", "--without", "critic-attention", "--width", 4
    assert run("shadow paper", tmp_path, "--steps", 60, "--save-every", 10, *options) == 0
    assert merits[-1][0] > merits[0][0] + 3
    assert checkpoint(tmp_path)["progress"]["best_merit"] == max(merit for merit, *_ in merits)


def test_cross_validation_is_one_command(run, tmp_path):
    assert run("intrinsic paper", tmp_path, "--steps", 2, "--cross-validate", "scene") == 0
    found = json.loads((tmp_path / "cross-validation.json").read_text())
    folds = [scores["albedo si-MSE"] for scores in found["images"]["model"].values()]
    assert len(folds) == 2 and found["means"]["model"]["albedo si-MSE"] == pytest.approx(
        sum(folds) / 2
    )


def test_the_papers_schedules():
    recipe = PRESETS["paper"]
    state = State(ShadowGAN("paper", width=2), torch.nn.Linear(1, 1), recipe)
    state.set_rates(recipe.rate_factor(25_000, 0.25))
    rates = [optimizer.param_groups[0]["lr"] for optimizer in state.optimizers.values()]
    assert rates == pytest.approx([2e-5, 1e-5])
    recipe = INTRINSIC_PRESETS["paper"]
    assert [recipe.rate * recipe.rate_factor(0, x) for x in (0, 1)] == pytest.approx([1e-4, 1e-6])
