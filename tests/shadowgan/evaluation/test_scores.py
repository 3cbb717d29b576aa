import json
import runpy
import shutil

import cv2
import numpy as np
import pytest
from made import ROOT, pairs, paving, python, save, sintel

from intrinsicgan.cli import main as intrinsicgan
from shadowgan.cli import main as shadowgan
from shadowgan.evaluation import metrics
from shadowgan.evaluation.report import Method, model_method, score_source
from unshade.evaluation import shadows

LEFT = np.tile(np.arange(256) < 64, (256, 1))


def two_tones(shaded, lit=0.78):
    return np.where(LEFT[..., None], np.float32([shaded] * 3), np.float32(lit))


@pytest.fixture
def masked(tmp_path):
    for split, count in (("train", 1), ("validation", 2)):
        for index in range(count):
            _, shaded, matte = paving(seed=index)
            save(tmp_path / split / "shadow" / f"{index}.png", shaded)
            save(tmp_path / split / "mask" / f"{index}.png", matte > 0.5)
    return tmp_path


def test_a_shadow_is_gone_when_under_a_fifth_of_its_step_is_left():
    image = two_tones(0.38)
    assert shadows.edge_step(image, LEFT) == pytest.approx(np.log(0.8 / 0.4), abs=1e-5)
    for left, gone in ((0.19, 100), (-0.19, 100), (0.21, 0), (-0.21, 0)):
        result = two_tones(0.8 / 2**left - 0.02)
        assert metrics.mask_scores(image, result, LEFT)["shadow gone"] == gone
    assert "shadow gone" not in metrics.mask_scores(two_tones(0.7), image, LEFT)


def test_ber_and_lit_change_by_hand():
    image, matte = two_tones(0.38), np.zeros((256, 256), np.float32)
    matte[:, 16:88] = 0.6  # Misses 16 of 64 shaded columns, and marks 24 of 192 lit ones.
    result = image + np.float32(0.01)
    result[:, :69] = 0
    scores = metrics.mask_scores(image, result, LEFT, matte)
    assert scores["shadow BER"] == pytest.approx((25 + 12.5) / 2)
    assert scores["lit change-PSNR"] == pytest.approx(40, abs=1e-3)


def test_texture_is_the_share_of_fine_contrast_kept():
    grain = np.random.default_rng(0).normal(0, 0.05, (256, 256, 1)).astype(np.float32)
    image, flat = two_tones(0.3, 0.7) + grain, two_tones(0.7, 0.7)
    result = flat + grain * np.where(LEFT[..., None], np.float32(0.6), 1)
    found = metrics.texture(result, image, flat + grain)
    assert found == {"shadow texture": pytest.approx(0.6, abs=0.002)}
    assert metrics.texture(result, image, flat) == metrics.texture(result, image, image) == {}


def test_scores_match_their_reference_definitions(shared, shadow):
    reference = runpy.run_path(shared.parent / "scores.py")
    rgb, method = reference["rgb"], model_method(shadow)
    files = sorted(shared.glob("everyday/validation/shadow/*"))[:5]
    report = score_source(method, f"{shared}/everyday,kind=masks", only={f.stem for f in files})
    rows = []
    for file in files:
        (mask,) = shared.glob(f"everyday/validation/mask/{file.stem}.*")
        rows.append((shadow.remove(file).array, rgb(file), rgb(mask)[..., 0] / 255))
    means, lit = report.means()["result"], [reference["lit_psnr"](*row) for row in rows]
    assert means["shadow gone"] == pytest.approx(reference["gone"](rows))
    assert means["lit change-PSNR"] == pytest.approx(np.mean(lit), abs=0.01)

    image, target = (rgb(shared / "outdoor" / x / "p1_1.jpg") for x in ("shadow", "shadow_free"))
    means = score_source(method, f"{shared}/outdoor", None, {"p1_1"}).means()["result"]
    expected = reference["texture"](shadow.remove(image).array, image, target)
    assert means["shadow texture"] == pytest.approx(expected, abs=1e-3)


def test_photos_with_masks_are_scored_alone_and_with_a_hint(masked):
    def by_hint(name, image, hint):
        matte = np.zeros(image.shape[:2]) if hint is None else hint[..., 0] / 255
        return image if hint is None else paving(seed=int(name))[0], matte

    method = Method(by_hint, takes_hints=True)
    report = score_source(method, f"{masked},kind=masks")
    alone, hinted = report.means().values()
    assert alone == {"shadow gone": 0, "shadow BER": 50, "lit change-PSNR": 60}
    assert hinted["shadow gone"] == 100 and hinted["shadow BER"] == 0
    assert "over 2 images" in report.table() and not report.note
    assert "over 1 images" in score_source(method, f"{masked},kind=masks,split=train").table()


def test_evaluating_masks_at_the_command_line(masked, capsys):
    command = ["evaluate", "--data", f"{masked},kind=masks,split=validation"]
    files = ["--json", str(masked / "s.json"), "--sheet", str(masked / "s.jpg")]
    assert shadowgan([*command, *files]) == 0
    means = json.loads((masked / "s.json").read_text())["means"]
    assert means["result"]["shadow gone"] == 100 and means["result"]["shadow BER"] < 10
    assert cv2.imread(masked / "s.jpg").shape == (512, 1024, 3)
    assert shadowgan([*command, "--results", str(masked / "validation/shadow"), *files[:2]]) == 0
    means = json.loads((masked / "s.json").read_text())["means"]
    assert means == {"result": {"shadow gone": 0, "lit change-PSNR": 60}}
    assert shadowgan([*command, "--size", "full"]) == 1
    assert "need targets" in capsys.readouterr().err


def test_a_source_with_no_test_split_is_flagged(tmp_path, capsys):
    split, layers = pairs(tmp_path / "pairs", 1), sintel(tmp_path / "s", scenes=["a", "b"])
    archive = shutil.make_archive(tmp_path / "wrapped", "zip", tmp_path, "pairs")
    for main, source, flagged in (
        (shadowgan, split, False),
        (shadowgan, archive, False),
        (shadowgan, split / "train", True),
        (intrinsicgan, layers, True),
        (intrinsicgan, f"{layers},fold=1", False),
    ):
        assert main(["evaluate", "--data", str(source)]) == 0
        assert ("no test split" in capsys.readouterr().out) == flagged


WITHOUT_EXTRA = """
import runpy, sys
sys.modules.update(dict.fromkeys(["accelerate", "datasets", "pyarrow", "tensorboard"]))
import intrinsicgan.cli, shadowgan.cli
assert shadowgan.cli.main(["evaluate", "--data", "pairs"]) == 0
assert intrinsicgan.cli.main(["evaluate", "--data", "pairs"]) == 0
assert shadowgan.cli.main(["evaluate", "--data", "table.parquet"]) == 1
runpy.run_module("shadowgan.training", run_name="__main__")
"""


@pytest.mark.slow
def test_only_training_and_tables_need_the_train_extra(tmp_path):
    pairs(tmp_path / "pairs", 1)
    (tmp_path / "table.parquet").touch()
    done = python("-c", WITHOUT_EXTRA, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})
    assert done.returncode == 1 and done.stdout.count("Means over") == 2
    assert ["[train]" in line for line in done.stderr.splitlines()] == [True, True]
