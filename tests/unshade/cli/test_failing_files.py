"""The outside examples of awkward files give the clean file's result, however they are given."""

import os

import numpy as np
import pytest
from gradio_client import Client, handle_file
from made_files import shown
from PIL import Image

from shadowgan.cli import main

TWINS = {
    "p3-nclx.avif": "clean.png",
    "p3-cicp.png": "clean.png",
    "pq-nclx.avif": "clean.png",
    "adobe-rgb-by-exif.jpg": "clean.png",
    "linear-gama.png": "clean.png",
    "float.tif": "clean.png",
    "rgb-14-bit.tif": "clean.png",
    "long-edit-history.png": "clean.png",
    "grey-12-bit.tif": "grey.png",
}
OTHERS = [
    "grey-as-rgb.png",
    "cut-out-over-black.png",
    "cut-out-over-white.png",
    "copyright-text.png",
]


@pytest.fixture(
    scope="module", params=["python", "command", pytest.param("demo", marks=pytest.mark.slow)]
)
def results(request, shared, shadow, tmp_path_factory):
    """A folder with each input's result under the input's name."""
    folder, names = tmp_path_factory.mktemp("results"), {*TWINS, *TWINS.values(), *OTHERS}
    inputs = [shared / "failing" / name for name in sorted(names)]
    if request.param == "command":
        assert main(["remove", *map(str, inputs), "-o", str(folder)]) == 0
    elif request.param == "demo":
        url, downloads = request.getfixturevalue("app").url, folder / "downloads"
        client = Client(url, verbose=False, download_files=downloads)
        for path in inputs:
            os.rename(
                client.predict(handle_file(path), api_name="/remove_shadows"), folder / path.name
            )
    else:
        for path in inputs:
            shadow.remove(path).save(folder / path.name)
    return folder


def eight_bit(path):
    image = Image.open(path)
    return np.dstack([np.asarray(image) / 257] * 3) if image.mode == "I;16" else shown(path)


@pytest.mark.parametrize("name", TWINS)
def test_as_the_clean_file(results, name):
    error = eight_bit(results / name).astype(float) - eight_bit(results / TWINS[name])
    assert 10 * np.log10(255**2 / max(np.mean(error**2), 1e-9)) >= 35


def test_grey_stored_as_rgb_stays_grey(results):
    assert np.ptp(np.asarray(Image.open(results / "grey-as-rgb.png")), axis=2).max() == 0


def test_hidden_colour_changes_nothing_visible(results):
    black, white = (np.asarray(Image.open(results / name)) for name in OTHERS[1:3])
    visible = black[..., 3] > 0
    assert visible.any() and np.array_equal(black[visible], white[visible])


def test_copyright_stays(shared, results):
    notice = Image.open(shared / "failing" / "copyright-text.png").text["Copyright"]
    assert Image.open(results / "copyright-text.png").text["Copyright"] == notice
