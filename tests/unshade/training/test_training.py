import json
import shutil
import socket
from dataclasses import replace

import pytest
import torch
from accelerate import Accelerator
from made import ROOT, python, sintel

from intrinsicgan.training.presets import PRESETS as INTRINSIC_PRESETS
from intrinsicgan.training.presets import IntrinsicRecipe
from shadowgan import ShadowGAN
from shadowgan.training.presets import PRESETS, PaperRecipe
from shadowgan.training.task import ShadowTask
from unshade.training.checkpoint import Checkpoint
from unshade.training.feed import REUSE_AFTER, Feed, own_cores
from unshade.training.state import State
from unshade.training.step import Learner

KINDS = ["shadow default", "shadow paper", "intrinsic default", "intrinsic paper"]
TWO_PROCESSES = """
import json, os, sys
from dataclasses import replace
import torch, train
from intrinsicgan.training.presets import PRESETS
from unshade.training.loop import Trainer

PRESETS.update({name: replace(x, discriminator_start=1) for name, x in PRESETS.items()})
found, original = [], Trainer.train

def spy(self):
    progress = original(self)
    trained = self.learner.network, self.learner.discriminator
    sums = [sum(p.double().sum().item() for p in m.parameters()) for m in trained]
    found.append({"weights": sums, "data": self.feed[0, 32].image.sum().item()})
    backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
    assert backend.options._timeout.total_seconds() > 3600
    return progress

Trainer.train, (folder, runs) = spy, sys.argv[1:]
for arguments in json.loads(runs):
    sys.argv[1:] = arguments
    assert train.main() == 0
json.dump(found, open(f"{folder}/rank{os.environ['RANK']}.json", "w"))
"""


@pytest.mark.slow
def test_two_processes_stay_in_step(arguments, tmp_path):
    (tmp_path / "spy.py").write_text(TWO_PROCESSES)
    runs = [arguments(kind, tmp_path / kind, "--steps", 3, "--validation", 0) for kind in KINDS]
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
    assert len(first) == len(KINDS)
    for a, b in zip(first, second, strict=True):
        assert a["weights"] == b["weights"] and a["data"] != b["data"]


def test_a_non_finite_loss_never_reaches_a_checkpoint(run, tmp_path, monkeypatch, capsys):
    def poisoned(self, output, batch, frozen):
        return {"pixels": output.image.mean() * float("nan")}

    monkeypatch.setattr(PaperRecipe, "losses", poisoned)
    assert run("shadow paper", tmp_path, "--steps", 50, "--save-every", 5) == 1
    assert "not finite" in capsys.readouterr().err
    assert all(value.isfinite().all() for value in Checkpoint.read(tmp_path).model.values())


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


def test_a_late_loss_counts_from_its_step(run, tmp_path, monkeypatch):
    recipe = replace(INTRINSIC_PRESETS["default"], late_losses={"colour": 1})
    monkeypatch.setitem(INTRINSIC_PRESETS, "default", recipe)
    terms, step = [], Learner.step
    monkeypatch.setattr(Learner, "step", lambda *a: terms.append(step(*a)) or terms[-1])
    assert run("intrinsic default", tmp_path, "--steps", 2) == 0
    assert terms[1].keys() - terms[0].keys() == {"colour"} and terms[1]["colour"] > 0


def test_only_the_encoders_first_stages_are_frozen(run, shadow, tmp_path):
    assert (
        run("shadow default tuned", tmp_path, "--validation", 0, "--steps", 1, "--train-batch-norm")
        == 0
    )
    before, after = shadow.state_dict(), Checkpoint.read(tmp_path).model
    names = [f"network.backbone.encoder.blocks.{stage}.0.conv_pw.weight" for stage in range(5)]
    assert [torch.equal(before[n], after[n]) for n in names] == [True, True, True, False, False]
    names = [f"network.backbone.encoder.blocks.{stage}.0.bn1.running_mean" for stage in range(5)]
    assert [torch.equal(before[n], after[n]) for n in names] == [True, True, True, False, False]


def test_depthwise_kernels_train_only_when_asked(run, shadow, tmp_path):
    name = "network.backbone.encoder.blocks.4.0.conv_dw.weight"
    for more in ([], ["--train-depthwise"]):
        assert (
            run(
                "shadow default tuned",
                tmp_path,
                "--validation",
                0,
                "--steps",
                1,
                "--overwrite",
                *more,
            )
            == 0
        )
        same = torch.equal(shadow.state_dict()[name], Checkpoint.read(tmp_path).model[name])
        assert same == (not more)


def test_the_encoder_has_its_own_share_of_the_rate(run, shadow, tmp_path):
    options = "--validation", 0, "--steps", 1, "--encoder-rate", 0
    assert run("shadow default tuned", tmp_path, *options) == 0
    before, after = shadow.state_dict(), Checkpoint.read(tmp_path).model
    moved = [name for name in before if not torch.equal(before[name], after[name])]
    assert moved and not any(".encoder." in name for name in moved)


def test_a_reused_example_comes_back_later_and_mirrored(run, data, tmp_path, capsys):
    recipe = replace(PRESETS["default"], batch_size=4, reuse=2)
    feed = Feed(ShadowTask(recipe, [str(data["shadow"])], data["cache"]), Accelerator(cpu=True))
    batches = [*feed.batches((step, 32) for step in range(REUSE_AFTER + 3))]
    for early, late in zip(batches[1], batches[REUSE_AFTER + 1], strict=True):
        assert torch.equal(late[2:], early[:2].flip(3))
    assert not torch.equal(batches[1].image[:2], batches[REUSE_AFTER + 1].image[:2])
    assert run("shadow default", tmp_path, "--reuse", 3) == 1
    assert "multiple of --reuse" in capsys.readouterr().err


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_replayed_function_sees_each_new_input():
    from unshade.training.replay import Replay

    double = Replay(lambda inputs: 2 * inputs[0])
    results = [double((torch.tensor(n, device="cuda"),)).item() for n in range(8)]
    assert results == [2 * n for n in range(8)]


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
    rates = [
        optimizer.param_groups[0]["lr"]
        for optimizer in (state.optimizer, state.discriminator_optimizer)
    ]
    assert rates == pytest.approx([2e-5, 1e-5])
    recipe = INTRINSIC_PRESETS["paper"]
    assert [recipe.rate * recipe.rate_factor(0, x) for x in (0, 1)] == pytest.approx([1e-4, 1e-6])


@pytest.mark.parametrize(("preset", "order"), [("paper", "DDDG"), ("default", "GD")])
def test_the_order_of_updates(run, tmp_path, monkeypatch, early_discriminators, preset, order):
    calls = []
    for letter, name in (("G", "adversarial_loss"), ("D", "discriminator_loss")):

        def spy(*args, letter=letter, loss=getattr(IntrinsicRecipe, name)):  # noqa: B008
            calls.append((letter, sum(x.sum().item() for x in args[1].parameters())))
            return loss(*args)

        monkeypatch.setattr(IntrinsicRecipe, name, spy)
    assert run(f"intrinsic {preset}", tmp_path, "--steps", 1, "--validation", 0) == 0
    assert "".join(letter for letter, _ in calls) == order
    assert len({weights for _, weights in calls}) == order.index("G") + 1


def test_the_intrinsic_paper_takes_its_own_size(run, tmp_path, early_discriminators):
    assert run("intrinsic paper", tmp_path, "--size", 250, "--steps", 1, "--validation", 0) == 0


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("shadow default", "--size 250", "multiple of 32"),
        ("shadow paper", "--size 250", "multiple of 4"),
        ("shadow default", "--width 8", "--width does not apply to the default preset"),
        ("shadow default", "--without critic-attention", "--without does not apply"),
        ("shadow default", "--encoder nonesuch", "cannot load the encoder: Unknown model"),
        ("shadow paper", "--encoder resnet18", "--encoder does not apply to the paper preset"),
        ("shadow paper", "--without critic-attention --adversarial 0", "--adversarial is 0"),
        ("shadow paper", "--push-to-hub a/b/c", "--push-to-hub: Repo id must be"),
        ("intrinsic paper", "--train-depthwise", "--train-depthwise does not apply"),
        ("intrinsic paper", "--frozen-stages 1", "--frozen-stages does not apply"),
        ("intrinsic paper", "--from-scratch", "--from-scratch does not apply"),
        ("intrinsic paper", "--init", "holds the default preset"),
        ("intrinsic paper", "--cross-validate scene --validation 0.1", "sets --validation"),
        ("intrinsic default tuned", "--encoder resnet18", "--init's weights have encoder"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(run, tmp_path, capsys, kind, options, cause):
    assert run(kind, tmp_path, *options.split()) == 1
    assert cause in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_a_bad_cross_validation_is_refused_before_any_training(main, data, tmp_path, capsys):
    sintel(tmp_path / "one", scenes=["a"])
    (sintel(tmp_path / "bad") / "shading/cave_4/out_9.png").write_text("damaged")
    shutil.copytree(data["shadow"] / "test/shadow", tmp_path / "pictures")
    (tmp_path / "out/fold-2/mine").mkdir(parents=True)
    for source, cause in {
        tmp_path / "one": "too small to split",
        tmp_path / "bad": "out_9.png",
        tmp_path / "pictures": "is for training",
        data["intrinsic"]: "fold-2 is not empty",
    }.items():
        paths = "--data", source, "--output", tmp_path / "out", "--cache", data["cache"]
        assert main("intrinsic", "--cross-validate", "scene", *paths) == 1
        assert cause in capsys.readouterr().err and not (tmp_path / "out/fold-1").exists()


def test_cores_are_shared_among_one_machines_processes(monkeypatch):
    monkeypatch.setattr("unshade.training.feed.usable_cores", lambda: 32)
    monkeypatch.setenv("WORLD_SIZE", "16")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    assert own_cores() == 8


@pytest.mark.slow
@pytest.mark.parametrize("task", ["shadow", "intrinsic"])
def test_the_trainer_runs_as_a_module_from_any_folder(arguments, tmp_path, task):
    _, *options = arguments(f"{task} paper", "out", "--steps", 1)
    launch = "-m", "accelerate.commands.launch", "-m", f"{task}gan.training"
    done = python(*launch, *options, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})
    assert done.returncode == 0, done.stderr
    assert Checkpoint.read(tmp_path / "out").progress["step"] == 1


OFFLINE = """
import json, sys, time
import train
time.sleep = lambda seconds: None  # The client waits between its attempts.
for sys.argv[1:] in json.loads(sys.argv[1]):
    assert train.main() == 1
"""


@pytest.mark.slow
def test_a_hub_that_cannot_be_reached_is_one_line(arguments, tmp_path):
    runs = {
        "cannot load Donghyun99/SRD": arguments("shadow paper", tmp_path / "a", "--data", "srd"),
        "cannot fetch MPI": arguments("intrinsic paper", tmp_path / "a", "--data", "sintel"),
        "cannot load the encoder": ["shadow", "--output", str(tmp_path / "a")],
        "cannot load vgg16": arguments("shadow paper", tmp_path / "a", "--perceptual", "vgg16"),
        "could not be uploaded": arguments(
            "shadow paper", tmp_path / "b", "--steps", 1, "--push-to-hub", "a/b"
        ),
    }
    with socket.socket() as deaf:  # Bound but not listening, so it refuses every connection.
        deaf.bind(("127.0.0.1", 0))
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_VERBOSITY": "error",
            "HF_TOKEN": "stand-in",
        }
        done = python("-c", OFFLINE, json.dumps([*runs.values()]), env=env)
    assert done.returncode == 0, done.stderr
    lines = [line for line in done.stderr.splitlines() if line.startswith("-c: ")]
    assert all(cause in line for cause, line in zip(runs, lines, strict=True))
    assert "Traceback" not in done.stderr and (tmp_path / "b/model.safetensors").exists()
