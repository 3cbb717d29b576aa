import json
import shutil

import numpy as np
import pytest
from made import pairs, paving, sintel
from PIL import Image
from skimage import color
from skimage import metrics as reference

from intrinsicgan.cli import main as intrinsicgan
from intrinsicgan.evaluation import metrics as intrinsic_metrics
from intrinsicgan.evaluation.report import score_source
from shadowgan.cli import main as shadowgan
from shadowgan.evaluation import metrics
from unshade.evaluation import shadows
from unshade.evaluation.metrics import ssim

LIT, SHADED = (image.astype(np.float32) / 255 for image in paving()[:2])
EVERYWHERE = np.ones(LIT.shape[:2], bool)


def test_against_scikit_image():
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    expected = reference.structural_similarity(LIT, SHADED, data_range=1, **options)
    assert ssim(LIT, SHADED) == pytest.approx(expected, abs=1e-4)
    assert metrics.psnr(LIT, SHADED) == pytest.approx(
        reference.peak_signal_noise_ratio(LIT, SHADED)
    )
    colours = np.random.default_rng(0).random((40, 40, 3), np.float32) ** 3
    assert np.abs(shadows.lab(colours) - color.rgb2lab(colours)).max() < 0.01


@pytest.mark.parametrize(
    ("rmse", "psnr"),
    [(9.17, 28.88), (10.73, 27.51), (7.92, 30.15), (6.92, 31.32), (9.15, 28.9), (6.23, 32.23)],
)
def test_against_the_papers_table(rmse, psnr):
    assert metrics.rmse(LIT, LIT + rmse / 255) == pytest.approx(rmse, abs=1e-3)
    assert metrics.psnr(LIT, LIT + rmse / 255) == pytest.approx(psnr, abs=0.015)


def test_regions_and_ghost():
    target, shadow = np.full((20, 20, 3), 0.6, np.float32), np.arange(400).reshape(20, 20) < 100
    result = np.where(shadow[..., None], np.float32(0.5), target)
    scores, step = metrics.scores(result, target, shadow), np.ptp(color.rgb2lab(result)[..., 0])
    assert scores["shadow PSNR"] == pytest.approx(scores["whole PSNR"]) and scores["lit RMSE"] == 0
    for name, expected in {
        "whole ghost": step,
        "shadow Lab MAE": step,
        "whole Lab MAE": step / 4,
    }.items():
        assert scores[name] == pytest.approx(expected, abs=0.01)


def test_scale_is_forgiven_only_where_it_should_be():
    truth = LIT, SHADED
    traded = intrinsic_metrics.scores((LIT / 2, SHADED * 2), truth, EVERYWHERE, mit=True)
    assert {name for name, score in traded.items() if score > 1e-6} == {"albedo MSE", "shading MSE"}
    dimmed = LIT / 2, SHADED
    search = min(
        (np.mean((k * dimmed[0] - LIT) ** 2) + np.mean((SHADED / k - SHADED) ** 2)) / 2
        for k in np.linspace(1, 2, 200)
    )
    assert intrinsic_metrics.rs_mse(dimmed, truth, EVERYWHERE) == pytest.approx(search, rel=1e-3)
    local, whole = (
        f(SHADED, LIT, EVERYWHERE) for f in (intrinsic_metrics.si_lmse, intrinsic_metrics.si_mse)
    )
    assert 0 < local < whole / 2


@pytest.mark.slow
def test_the_baselines_match_known_figures(intrinsic, shared):
    for folder, expected in {"mit": (0.0320, 0.0333), "sintel": (0.0229, 0.0142)}.items():
        rule = score_source(intrinsic, str(shared / folder)).means()["no-learning rule"]
        assert (rule["albedo si-MSE"], rule["shading si-MSE"]) == pytest.approx(expected, abs=3e-4)


def test_evaluating_a_model_and_a_folder(tmp_path, capsys):
    data, scores = str(pairs(tmp_path / "srd", 3)), tmp_path / "scores.json"
    assert (
        shadowgan(
            ["evaluate", "--data", data, "--json", str(scores), "--sheet", str(tmp_path / "s.jpg")]
        )
        == 0
    )
    found = json.loads(scores.read_text())
    assert found["means"]["result"]["whole PSNR"] > found["means"]["input"]["whole PSNR"] + 8
    assert (
        list(found["images"]["result"]) == ["0", "1", "2"] and "Lab MAE" in capsys.readouterr().out
    )
    assert Image.open(tmp_path / "s.jpg").size == (1024, 768)

    results = shutil.copytree(tmp_path / "srd/test/shadow_free", tmp_path / "theirs")
    command = ["evaluate", "--data", data, "--results", str(results), "--size", "full"]
    assert shadowgan([*command, "--json", str(scores)]) == 0
    assert json.loads(scores.read_text())["means"]["result"]["whole RMSE"] == 0
    (results / "1_free.png").unlink()
    assert shadowgan(command) == 1 and "no result named 1" in capsys.readouterr().err


def test_intrinsic_evaluation_always_shows_baselines(tmp_path, capsys):
    assert intrinsicgan(["evaluate", "--data", str(sintel(tmp_path, scenes=["a"]))]) == 0
    table = capsys.readouterr().out
    assert all(
        word in table for word in ("no-learning rule", "model", "si-LMSE", "DSSIM", "rs-MSE")
    )
