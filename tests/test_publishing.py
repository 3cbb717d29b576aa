import shutil
import sysconfig
import zipfile

import pytest
from gradio_client import Client, handle_file
from hub_stand_in import Hub
from made import ROOT, pairs, photo, python, save
from PIL import Image
from serving import demo


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path / "hf") as server:
        yield server
        server.shutdown()


@pytest.mark.slow
def test_models_go_to_the_hub_and_come_back(hub, tmp_path):
    script = """
import sys, torch, train
from shadowgan import ShadowGAN
from unshade import ModelError

assert train.main() == 0
assert ShadowGAN.from_pretrained("me/trained").config["width"] == 2
model = ShadowGAN.from_pretrained()
model.push_to_hub("me/bundled")
back = ShadowGAN.from_pretrained("me/bundled")
assert all(map(torch.equal, back.parameters(), model.parameters())) and back.card == model.card
try:
    ShadowGAN.from_pretrained("me/absent")
except ModelError as error:
    print(error)
"""
    options = "shadow --preset paper --width 2 --size 32 --steps 1 --perceptual none"
    options += " --push-to-hub me/trained"
    paths = "--data", pairs(tmp_path / "data"), "--output", tmp_path / "run"
    done = python("-c", script, *options.split(), *paths, env=hub.env)
    assert done.returncode == 0 and "me/absent is neither" in done.stdout, done.stderr
    for files in hub.repos.values():
        assert set(files) == {"README.md", "config.json", "model.safetensors"}
        assert b"Credit and terms" in files["README.md"]


def deploy(hub, *options):
    return python("-m", "unshade.space", "me/demo", *options, env=hub.env)


@pytest.mark.slow
def test_an_update_applies_its_options_and_drops_stale_files(hub):
    assert deploy(hub).returncode == 0
    files, settings = hub.repos["me/demo"], hub.settings["me/demo"]
    shipped = set(files)
    files |= {"unshade/old/gone.py": b"", "shadowgan/weights/gone.bin": b"", "notes.md": b"mine"}

    refused = deploy(hub, "--private")
    assert refused.returncode == 1 and refused.stderr.count("\n") == 1
    assert "add --update" in refused.stderr and "unshade/old/gone.py" in files

    assert deploy(hub, "--update", "--private", "--hardware", "zero-a10g").returncode == 0
    assert hub.visibility_at_commits == ["public", "private"]
    assert set(files) == shipped | {"notes.md"}

    assert deploy(hub, "--update").returncode == 0
    assert (settings["visibility"], settings["hardware"]) == ("private", "zero-a10g")


@pytest.mark.slow
def test_the_space_runs_from_its_uploaded_files_alone(hub, tmp_path):
    done = deploy(hub, "--hardware", "zero-a10g")
    assert done.returncode == 0, done.stderr
    files = hub.repos["me/demo"]
    assert hub.settings["me/demo"]["sdk"] == "gradio" and not any(
        "train" in name or "test" in name for name in files
    )
    assert (
        b"torch>=2.8,<=2.11" in files["requirements.txt"]
        and b"datasets" not in files["requirements.txt"]
    )
    data = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("*gan/**/*.json")}
    assert data and data <= set(files)
    for name, content in files.items():
        (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "space" / name).write_bytes(content)
    with demo(tmp_path / "files", cwd=tmp_path / "space", isolated=True) as app:
        client, upload = (
            Client(app.url, download_files=tmp_path),
            handle_file(save(tmp_path / "a.png", photo())),
        )
        results = (
            client.predict(upload, api_name="/remove_shadows"),
            *client.predict(upload, api_name="/decompose"),
        )
    assert [Image.open(path).size for path in results] == [(160, 120)] * 3


@pytest.mark.slow
def test_a_wheel_runs_offline_outside_the_checkout(tmp_path):
    litter = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=litter)
    done = python("-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert len(list(tmp_path.glob("site/*/py.typed"))) == 3
    save(tmp_path / "a.jpg", photo())
    # Without `site`, the checkout's own editable install is out of reach.
    env = {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}
    for command in ("shadowgan remove", "intrinsicgan decompose"):
        done = python("-S", "-m", *command.split(), "a.jpg", "-o", "out", cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("out/a*"))) == 3
