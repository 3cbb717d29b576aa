import numpy as np
import pytest
from made import distance, encoded, photo, python, save
from PIL import Image

from intrinsicgan.cli import main as intrinsicgan
from shadowgan.cli import main as shadowgan


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_one_photo_to_a_named_file(shadow, tmp_path):
    save(tmp_path / "a.png", photo())
    assert (
        shadowgan(["remove", "a.png", "-o", "new/clean.tif", "--strength", "0.5", "--matte"]) == 0
    )
    assert distance(Image.open("new/clean.tif"), shadow.remove(photo(), 0.5).array) < 0.01
    assert (
        distance(np.asarray(Image.open("new/clean_matte.png")) / 255, shadow.remove(photo()).matte)
        < 0.01
    )


def test_a_tree_is_mirrored_past_bad_files_and_resumes(tmp_path, capsys):
    inputs = tmp_path / "in"
    save(inputs / "A.JPG", photo())
    save(inputs / "trip" / "снимок.webp", photo())
    (inputs / "really_png.jpg").write_bytes(encoded(photo(), "PNG"))
    (inputs / "bare").write_bytes(encoded(photo(), "JPEG"))
    (inputs / "bad\n\x1b[2J.jpg").write_text("no")
    for litter in ("notes.txt", "._A.JPG"):
        (inputs / litter).write_text("no")
    expected = ["A.JPG", "bare.jpg", "really_png.png", "trip/снимок.webp"]

    assert shadowgan(["remove", "in", "-o", "in/out"]) == 1
    out, err = capsys.readouterr()
    assert tree(inputs / "out") == expected and out == "4 written, 1 failed\n"
    assert err.count("\n") == 1 and "bad\\n\\x1b[2J.jpg: not an image" in err

    (inputs / "out" / "A.JPG").unlink()
    (inputs / "out" / "bare.jpg").write_text("mine")
    shadowgan(["remove", "in", "-o", "in/out"])
    assert "1 written, 3 skipped" in capsys.readouterr().out
    assert tree(inputs / "out") == expected and (inputs / "out" / "bare.jpg").read_text() == "mine"
    shadowgan(["remove", "in", "-o", "in/out", "--overwrite"])
    assert Image.open(inputs / "out" / "bare.jpg").size == (160, 120)


def test_no_two_inputs_share_an_output(tmp_path, heic):
    save(tmp_path / "in" / "a.jpg", photo(20, 20))
    save(tmp_path / "in" / "a_matte.png", photo(30, 30))
    (tmp_path / "in" / "a.heic").write_bytes(heic(photo(64, 64)))
    assert shadowgan(["remove", "in", "-o", "plain"]) == 0
    sizes = {name: Image.open(f"plain/{name}").width for name in tree(tmp_path / "plain")}
    assert sizes == {"a.jpg": 20, "a_heic.jpg": 64, "a_matte.png": 30}
    assert shadowgan(["remove", "in", "-o", "mattes", "--matte"]) == 0
    assert intrinsicgan(["decompose", "in", "-o", "layers"]) == 0
    assert len(tree(tmp_path / "mattes")) == len(tree(tmp_path / "layers")) == 6


@pytest.mark.parametrize(
    "arguments", ["in -o in", "in/a.png -o in", "in/a.png -o in/a.png", "in -o link"]
)
def test_an_input_is_never_overwritten(tmp_path, arguments, capsys):
    before = save(tmp_path / "in" / "a.png", photo()).read_bytes()
    (tmp_path / "link").symlink_to("in")
    assert shadowgan(["remove", *arguments.split(), "--overwrite"]) == 1
    assert "overwrite" in capsys.readouterr().err
    assert (tmp_path / "in" / "a.png").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.jpg -o out", "gone.jpg: No such file"),
        ("empty -o out", "no photos in empty"),
        ("a.png a.png -o b.png", "need a folder"),
        ("a.png -o a.png/out", "cannot write"),
        ("a.png -o out --model empty", "no config.json"),
        ("a.png -o out --mask gone.png", "gone.png: No such file"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, capsys, arguments, cause):
    save(tmp_path / "a.png", photo())
    (tmp_path / "empty").mkdir()
    assert shadowgan(["remove", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and tree(tmp_path) == ["a.png"]


def test_help_and_inference_import_little():
    script = """
import contextlib, sys
import intrinsicgan.cli, shadowgan.cli
for module in (intrinsicgan.cli, shadowgan.cli):
    with contextlib.suppress(SystemExit):
        module.main(["--help"])
assert not {"torch", "timm", "numpy"} & set(sys.modules)
import numpy
shadowgan.ShadowGAN.from_pretrained().remove(numpy.ones((9, 9)))
intrinsicgan.IntrinsicGAN.from_pretrained().decompose(numpy.ones((9, 9))).albedo
assert not {"gradio", "accelerate", "datasets"} & set(sys.modules)
"""
    done = python("-c", script)
    assert done.returncode == 0 and not done.stderr, done.stderr
