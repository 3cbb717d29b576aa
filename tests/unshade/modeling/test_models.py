"""What every model promises, in both presets."""

import copy
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from huggingface_hub.errors import HTTPError
from made import ROOT, paving, photo
from safetensors.torch import load_file, save_file

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN
from unshade import ModelError
from unshade.modeling.export import export_onnx
from unshade.modeling.tensors import to_tensor


@pytest.fixture(scope="module", params=["shadow", "intrinsic", "shadow paper", "intrinsic paper"])
def model(request):
    if "paper" not in request.param:
        return request.getfixturevalue(request.param)
    torch.manual_seed(0)
    return (ShadowGAN if "shadow" in request.param else IntrinsicGAN)("paper", 64, width=4).eval()


def forward(model, image):
    output = model(image)
    return output if isinstance(output, tuple) else (output,)


def result(model, pixels):
    return model.remove(pixels) if isinstance(model, ShadowGAN) else model.decompose(pixels)


def test_forward_is_batched_and_differentiable(model):
    batch = torch.cat([to_tensor(photo(50, 70, seed)) for seed in (0, 1)]).requires_grad_()
    outputs = forward(model, batch)
    assert all(output.shape == batch.shape for output in outputs)
    assert torch.allclose(outputs[0][1:], forward(model, batch[1:])[0], atol=1e-4)
    (gradient,) = torch.autograd.grad(outputs[0].sum(), batch)
    assert gradient.isfinite().all() and gradient.abs().sum() > 0


@pytest.mark.parametrize("size", [(37, 61), (900, 1250)])
def test_bands_agree_with_forward(model, size):
    pixels = photo(*size).astype(np.float32) / 255
    made = result(model, pixels)
    arrays = [made.array] if isinstance(model, ShadowGAN) else [made.albedo, made.shading]
    for array, tensor in zip(arrays, forward(model, to_tensor(pixels)), strict=True):
        assert torch.allclose(to_tensor(array), tensor, atol=2e-4)
    assert made._repr_png_().startswith(b"\x89PNG")


def test_saving_and_loading_change_nothing(model, tmp_path, capsys):
    model.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path)
    assert loaded.config == model.config and not loaded.training
    assert all(
        torch.equal(value, model.state_dict()[key]) for key, value in loaded.state_dict().items()
    )
    assert loaded.card.startswith(model.card) and "from_pretrained" in loaded.card
    assert capsys.readouterr().out == ""


@pytest.mark.slow
def test_onnx_matches_at_any_size(model, tmp_path):
    export_onnx(model, tmp_path / "model.onnx")
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()
    nodes = onnx.load(tmp_path / "model.onnx").graph.node
    assert not any(each.i for node in nodes for each in node.attribute if each.name == "antialias")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for size in [(1, 1), (47, 301), (900, 650)]:
        image = to_tensor(photo(*size).reshape(*size, 3)).contiguous()
        for ours, theirs in zip(
            model.outputs(image), session.run(None, {"image": image.numpy()}), strict=True
        ):
            assert np.abs(ours.detach().numpy() - theirs).max() < 1e-3


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(
        json.dumps({k: v for k, v in config.items() if v is not None})
    )


def edit_weights(folder, change):
    tensors = load_file(folder / "model.safetensors")
    save_file(dict(change(name, value.clone()) for name, value in tensors.items()), folder / "new")
    (folder / "new").replace(folder / "model.safetensors")


DAMAGE = {
    "no config.json": lambda folder: (folder / "config.json").unlink(),
    "no model.safetensors": lambda folder: (folder / "model.safetensors").unlink(),
    "not a JSON object": lambda folder: (folder / "config.json").write_text("{"),
    "task 'intrinsic'": lambda folder: edit_config(folder, task="intrinsic"),
    "format version is 99": lambda folder: edit_config(folder, format_version=99),
    "unknown keys: colour": lambda folder: edit_config(folder, colour=1),
    "unknown keys: size": lambda folder: edit_config(folder, size=None),
    "timm model": lambda folder: edit_config(folder, encoder="hf-hub:someone/something"),
    "multiple of 4 from 4 to 4096, not 0": lambda folder: edit_config(folder, size=0),
    "not 250": lambda folder: edit_config(folder, size=250),
    "not '256'": lambda folder: edit_config(folder, size="256"),
    "not 1000000": lambda folder: edit_config(folder, size=10**6),
    "not UTF-8": lambda folder: (folder / "README.md").write_bytes("café".encode("cp1252")),
    "do not fit": lambda folder: edit_config(folder, width=8),
    "weights do not fit": lambda folder: edit_weights(folder, lambda name, x: (f"other.{name}", x)),
    "NaN": lambda folder: edit_weights(folder, lambda name, x: (name, x * np.nan)),
    "cannot load": lambda folder: (folder / "model.safetensors").write_text(
        "version https://git-lfs"
    ),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_loading_is_strict(tmp_path, cause):
    ShadowGAN("paper", width=4).save_pretrained(tmp_path)
    DAMAGE[cause](tmp_path)
    with pytest.raises(ModelError, match=cause):
        ShadowGAN.from_pretrained(tmp_path)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_older_model_gives_the_pictures_it_gave(shadow, tmp_path, monkeypatch, version):
    shadow.save_pretrained(tmp_path)
    later = ("network.surfaces.", "network.backbone.context.", "network.hint.")[version - 1 :]
    tensors = load_file(tmp_path / "model.safetensors")
    save_file({k: x for k, x in tensors.items() if not k.startswith(later)}, tmp_path / "old")
    (tmp_path / "old").replace(tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="do not fit"):
        ShadowGAN.from_pretrained(tmp_path)
    edit_config(tmp_path, format_version=version, finish=None)
    shaded = paving(300, 400)[1]
    opened = ShadowGAN.from_pretrained(tmp_path).remove(shaded).array
    monkeypatch.setattr(shadow.network, "finish", False)
    if version <= 2:
        monkeypatch.setattr(shadow.network.backbone.context, "forward", lambda x, _: x)
    if version == 1:
        monkeypatch.setattr(shadow.network.surfaces, "forward", lambda *_: 0)
    assert np.array_equal(opened, shadow.remove(shaded).array)


@pytest.mark.parametrize("version", [1, 4])
def test_an_older_intrinsic_model_gives_the_layers_it_gave(tmp_path, monkeypatch, version):
    model = IntrinsicGAN.from_pretrained()
    model.save_pretrained(tmp_path)
    tensors = load_file(tmp_path / "model.safetensors")
    save_file({k: x for k, x in tensors.items() if ".matching." not in k}, tmp_path / "old")
    (tmp_path / "old").replace(tmp_path / "model.safetensors")
    edit_config(tmp_path, format_version=version)
    shaded = paving(300, 400)[1]
    opened = IntrinsicGAN.from_pretrained(tmp_path).decompose(shaded).shading
    monkeypatch.setattr(model.network.matching, "forward", lambda *_: 0)
    assert np.array_equal(opened, model.decompose(shaded).shading)


@pytest.mark.parametrize("base", [ShadowGAN, IntrinsicGAN])
def test_a_subclass_loads_and_saves(base, tmp_path):
    class Mine(base):
        def __init__(self, note="mine", **config):
            super().__init__(**config)
            self.note = note

    Mine.from_pretrained().save_pretrained(tmp_path / "bundled")
    Mine(preset="paper", width=2).save_pretrained(tmp_path / "new")
    assert Mine.from_pretrained(tmp_path / "bundled").note == "mine"
    assert base.from_pretrained(tmp_path / "new").config["width"] == 2


def test_a_model_in_training_stays_in_training(model):
    training = copy.deepcopy(model).train()
    next(training.network.children()).eval()
    modes = [layer.training for layer in training.modules()]
    ours, theirs = (result(each, photo()) for each in (training, model))
    assert ours._repr_png_() == theirs._repr_png_()
    assert [layer.training for layer in training.modules()] == modes


def test_calls_on_mps_go_one_at_a_time(monkeypatch):
    model, inside, seen = ShadowGAN("paper", 32, width=2).eval(), [], []

    def enter(*_):
        inside.append(1)
        time.sleep(0.02)
        seen.append(len(inside))
        inside.pop()

    model.network.register_forward_pre_hook(enter)
    monkeypatch.setattr(ShadowGAN, "device", torch.device("mps"))
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, device: tensor)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.remove, [photo()] * 4))
    assert seen == [1] * 4


def test_a_hub_out_of_reach_is_named(monkeypatch):
    def unreachable(*args, **options):
        raise HTTPError("the proxy refused")

    monkeypatch.setattr("unshade.modeling.hub.snapshot_download", unreachable)
    with pytest.raises(ModelError, match="in reach: the proxy refused"):
        ShadowGAN.from_pretrained("someone/something")


def test_grey_stored_as_rgb_stays_grey(model):
    made = result(model, np.repeat(photo()[..., :1], 3, 2))
    assert not np.ptp(made.array if isinstance(model, ShadowGAN) else made.albedo, axis=2).any()


def test_colour_under_alpha_0_changes_nothing_visible(model):
    alpha = np.tri(120, 160, 40, dtype=np.uint8)[..., None] * 255
    made = (result(model, np.dstack([np.where(alpha, photo(), x), alpha])) for x in (0, 255))
    a, b = (x.array if isinstance(model, ShadowGAN) else x.albedo for x in made)
    assert np.array_equal(a[alpha[..., 0] > 0], b[alpha[..., 0] > 0])


def test_a_mistyped_folder_or_device_is_named():
    with pytest.raises(ModelError, match="tests/nope is not a folder"):
        ShadowGAN.from_pretrained("tests/nope")
    with pytest.raises(ModelError, match="device abacus"):
        ShadowGAN.from_pretrained(device="abacus")


def test_the_papers_sizes():
    assert sum(p.numel() for p in ShadowGAN("paper").parameters()) == pytest.approx(6.2e6, rel=0.02)
    convolutions = [m for m in IntrinsicGAN("paper").modules() if isinstance(m, torch.nn.Conv2d)]
    assert sum(m.weight.shape == (64, 64, 3, 3) for m in convolutions) == 20


@pytest.mark.parametrize("part", ["attention", "autoencoder"])
def test_each_dilation_can_be_switched_off(part):
    for name, module in ShadowGAN("paper", width=2, dilated=[part]).network.named_children():
        widest = max(m.dilation[0] for m in module.modules() if isinstance(m, torch.nn.Conv2d))
        assert (widest > 1) == (name == part)
