import shutil
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from made import ROOT, distance, encoded, pairs, paving, photo, python, save, sintel
from PIL import Image

from intrinsicgan.cli import main as intrinsicgan
from shadowgan.cli import main as shadowgan
from shadowgan.remover import Remover
from unshade.cli.ledger import LEDGER_NAME


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER_NAME)
    return sorted(str(path.relative_to(folder)) for path in files)


def widths(folder):
    return {name: Image.open(folder / name).width for name in tree(folder)}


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
    assert widths(tmp_path / "plain") == {"a.jpg": 20, "a_heic.jpg": 64, "a_matte.png": 30}
    assert shadowgan(["remove", "in", "-o", "mattes", "--matte"]) == 0
    assert intrinsicgan(["decompose", "in", "-o", "layers"]) == 0
    assert len(tree(tmp_path / "mattes")) == len(tree(tmp_path / "layers")) == 6


def test_every_photo_gets_its_own_result_whatever_changes_between_runs(tmp_path, heic, capsys):
    def run(folder="in", *options):
        assert shadowgan(["remove", folder, "-o", "out", *options]) == 0
        return widths(tmp_path / "out"), capsys.readouterr().out.splitlines()[-1][:9]

    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.heic").write_bytes(heic(photo(64, 64)))
    assert run() == ({"a.jpg": 64}, "1 written")
    save(tmp_path / "in" / "a.jpg", photo(20, 20))
    results = {"a.jpg": 64, "a_jpg.jpg": 20}
    assert run() == (results, "1 written")
    assert run("in", "--overwrite") == (results, "2 written")
    (tmp_path / "in" / "a.heic").unlink()
    shutil.copytree("in", "copied")
    assert run() == run("copied") == (results, "0 written")
    save(tmp_path / "in" / "a.jpg", photo(30, 30))  # Another card, with the same name on it.
    assert run() == (results | {"a_jpg_2.jpg": 30}, "1 written")


@pytest.mark.parametrize("ledger", ["kept", "lost", "cut short"])
def test_layers_are_not_taken_for_another_photos(tmp_path, ledger):
    save(tmp_path / "in" / "a.png", photo(20, 20))
    intrinsicgan(["decompose", "in", "-o", "out"])
    if ledger != "kept":
        (tmp_path / "out" / LEDGER_NAME).write_text('{"result": "a_al' * (ledger == "cut short"))
    save(tmp_path / "in" / "a.jpg", photo(30, 30))
    for _ in range(2):
        assert intrinsicgan(["decompose", "in", "-o", "out"]) == 0
        found = widths(tmp_path / "out")
        assert found["a_albedo.png"] == 20 and found["a_jpg_albedo.png"] == 30
        assert len(found) == (4 if ledger == "kept" else 6)


def test_a_rerun_clears_what_a_killed_run_left(tmp_path):
    save(tmp_path / "a.png", photo())
    shadowgan(["remove", "a.png", "-o", "out"])
    (tmp_path / "out" / ".0123456789abcdef.partial").touch()
    shadowgan(["remove", "a.png", "-o", "out"])
    assert tree(tmp_path / "out") == ["a.png"]


@pytest.mark.parametrize("name", ["out.v2", "2024.06", "scans.pdf/", "my.results"])
def test_a_folders_name_may_hold_a_dot(tmp_path, name):
    save(tmp_path / "a.png", photo())
    assert shadowgan(["remove", "a.png", "-o", name]) == 0 and tree(tmp_path / name) == ["a.png"]


def test_a_pdf_holds_the_pages_in_natural_order_past_a_bad_file(tmp_path, capsys):
    names = ["p.png", "p1.jpg", "P2.jpg", "p03.png", "p10.jpg", "q 9/a.jpg", "q 10/a.jpg"]
    for index, name in enumerate(names):
        save(tmp_path / "in" / name, photo(40, 20 + index))
    (tmp_path / "in" / "p5.jpg").write_text("no")
    line = ["remove", "in", "-o", "in/scans.pdf"]
    assert shadowgan(line) == 1
    out, err = capsys.readouterr()
    assert out.endswith("7 pages written, 1 missing\n") and err.startswith(
        "in/p5.jpg: not an image"
    )
    with pikepdf.open("in/scans.pdf") as pdf:
        assert [page.Resources.XObject.Photo.Width for page in pdf.pages] == list(range(20, 27))
    (tmp_path / "in" / "p5.jpg").unlink()
    assert shadowgan(line) == 1 and "--overwrite" in capsys.readouterr().err
    assert shadowgan([*line, "--overwrite"]) == 0


def test_matte_only(shadow, tmp_path):
    save(tmp_path / "a.png", photo())
    assert shadowgan(["remove", "a.png", "-o", "out", "--matte-only"]) == 0
    assert shadowgan(["remove", "a.png", "-o", "out/named.png", "--matte-only"]) == 0
    assert tree(tmp_path / "out") == ["a_matte.png", "named.png"]
    for name in tree(tmp_path / "out"):
        assert distance(Image.open(f"out/{name}"), 255 * shadow.remove(photo()).matte) < 1


@pytest.mark.parametrize("page", [False, True])
def test_hint_and_page_reach_the_model(tmp_path, monkeypatch, page):
    strokes, calls, remove = paving()[2] > 0.9, [], Remover.remove

    def spy(self, *args, **options):
        calls.append(options)
        return remove(self, *args, **options)

    monkeypatch.setattr(Remover, "remove", spy)
    save(tmp_path / "a.png", photo()), save(tmp_path / "hint.png", strokes)
    assert (
        shadowgan(["remove", "a.png", "-o", "b.png", "--hint", "hint.png", *["--page"] * page]) == 0
    )
    (options,) = calls
    assert options["page"] == page and np.array_equal(options["hint"].array > 0, strokes)


def test_photos_with_no_shadow_or_no_paper_are_named(tmp_path, capsys):
    save(tmp_path / "in" / "shaded.png", photo())
    save(tmp_path / "in" / "grass.png", paving()[0] // np.uint8([4, 1, 5]))
    assert shadowgan(["remove", "in", "-o", "out"]) == 0
    assert capsys.readouterr() == ("in/grass.png: no shadow found\n2 written\n", "")
    assert shadowgan(["remove", "in/grass.png", "-o", "page.png", "--page"]) == 0
    assert "in/grass.png: no paper found" in capsys.readouterr().out


@pytest.mark.parametrize(
    "line",
    [
        "remove a.png -o new/../a.png --overwrite",
        "remove a.png -o new/.. --overwrite",
        "remove a.png -o new/../a.png --matte-only --overwrite",
        "remove b_matte.png -o new/../b.png --matte --overwrite",
        "remove a.png -o new/../b_matte.png --mask b_matte.png --overwrite",
        "remove a.png -o new/../b.png --matte --hint b_matte.png --overwrite",
        "remove a.png c.pdf -o new/../c.pdf --overwrite",
        "decompose a.png a_albedo.png -o new/.. --overwrite",
        "evaluate --data pairs --sheet new/../pairs/test/shadow/0.png",
        "evaluate --data pairs,split=test --json new/../pairs/test/shadow/0.png",
        "evaluate --data pairs --results . --sheet a.png",
        "evaluate --data pairs --only c.pdf --json new/../c.pdf",
        "evaluate --data pairs --model model --json new/../model/config.json",
        "evaluate --data sintel --sheet sintel/albedo/a/frame_0001.png",
        "export --model model -o new/../model/config.json --overwrite",
        "export -o new/../a.png",
    ],
)
def test_no_writer_replaces_what_the_command_reads(tmp_path, capsys, line):
    for name in ("a.png", "a_albedo.png", "b_matte.png", "c.pdf", "model/config.json"):
        save(tmp_path / name, photo(), format="PNG")
    pairs(tmp_path / "pairs", 1), sintel(tmp_path / "sintel", scenes=["a"])
    before = {name: Path(name).read_bytes() for name in tree(tmp_path)}
    main = intrinsicgan if "decompose" in line or "sintel" in line else shadowgan
    assert main(line.split()) == 1 and "overwrite" in capsys.readouterr().err
    assert {name: Path(name).read_bytes() for name in before} == before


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
        ("a.png -o b.heic", "cannot write b.heic: end it in one of"),
        ("a.png -o b.zip", "for a folder, write b.zip/"),
        ("a.png -o b.pdf --matte", "no mattes"),
        ("a.png -o out --hint gone.png", "gone.png: No such file"),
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


def test_layers_need_a_folder(tmp_path, capsys):
    save(tmp_path / "a.png", photo())
    assert intrinsicgan(["decompose", "a.png", "-o", "layers.exr"]) == 1
    assert intrinsicgan(["render", "-o", "scenes.zip"]) == 1
    assert capsys.readouterr().err.count("needs a folder") == 2 and tree(tmp_path) == ["a.png"]


def test_the_bundled_models_run_without_torch(tmp_path):
    save(tmp_path / "a.jpg", photo())
    script = """
import sys
import intrinsicgan.cli, shadowgan.cli
assert shadowgan.cli.main("remove a.jpg -o out --matte --hint a.jpg".split()) == 0
assert shadowgan.cli.main("remove a.jpg -o a.pdf --page --device cpu".split()) == 0
assert intrinsicgan.cli.main("decompose a.jpg -o out".split()) == 0
assert not {"torch", "pillow_heif", "tifffile", "OpenEXR"} & set(sys.modules)
"""
    done = python("-c", script, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})
    assert done.returncode == 0 and not done.stderr, done.stderr


@pytest.mark.slow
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
