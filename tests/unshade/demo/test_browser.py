"""Drives both tabs in Chromium."""

import shutil
import time
import zipfile

import numpy as np
import pytest
from made import distance, paving, save
from PIL import Image
from playwright.sync_api import expect, sync_playwright

LIT, SHADED, MATTE = paving(1200, 1600)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser, app):
    page, outside = browser.new_page(viewport={"width": 1280, "height": 1400}), []

    def block(route):
        outside.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(app.url), block)
    page.set_default_timeout(60_000)
    page.goto(app.url)
    yield page
    page.close()
    assert not outside


def upload(page, component, *paths):
    page.locator(f"#{component} input[type=file]").set_input_files(paths)


def download(page, locator):
    with page.expect_download() as started:
        locator.click()
    return started.value


def downloads(page, name, wanted):
    """Whether the button soon gives a picture that is as `wanted`."""
    deadline = time.time() + 60
    while time.time() < deadline:
        page.wait_for_timeout(700)
        file = download(page, page.get_by_role("button", name=name))
        if wanted(np.asarray(Image.open(file.path()))):
            return file.suggested_filename
    return None


def set_slider(page, component, value):
    page.locator(f"#{component} input[type=range]").fill(str(value))


def test_shadow_tab(page, shadow, tmp_path):
    assert page.get_by_role("tab").first.inner_text() == "Shadow removal"
    expect(page.get_by_role("tab")).to_have_count(2)
    upload(page, "shadow-photo", save(tmp_path / "path.png", SHADED))
    expect(page.locator("#shadow-result img")).to_have_count(2)
    button = "Download at full size"
    assert downloads(page, button, lambda x: distance(x, LIT) < 3) == "path_no_shadow.png"
    set_slider(page, "strength", 0.5)
    assert downloads(page, button, lambda x: distance(x, shadow.remove(SHADED, 0.5).array) < 0.01)
    set_slider(page, "strength", 1)

    page.get_by_text("See the shadow that was found").click()
    expect(page.locator("#matte img")).to_be_visible()
    page.get_by_text("Remove only some shadows").click()
    canvas = page.locator("#brush canvas").first
    canvas.scroll_into_view_if_needed()
    page.wait_for_timeout(3000)
    page.locator("#brush").get_by_label("Brush").first.click()
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y + 60, steps=4)
    page.mouse.up()
    page.get_by_role("button", name="Remove where I painted").click()
    page.get_by_text("Remove only some shadows").click()  # Software WebGL takes a whole core.
    assert downloads(page, button, lambda x: 0.002 < (x != SHADED).mean() < MATTE.mean() / 3)


def test_many_files_and_a_bad_one(page, tmp_path):
    bad = tmp_path / "<b>bad.jpg"
    bad.write_text("no")
    upload(page, "shadow-photo", bad)
    expect(page.get_by_text("bad.jpg: not an image").first).to_be_visible()
    page.get_by_text("Many photos at once").click()
    upload(
        page, "many", bad, *(save(tmp_path / name, SHADED[::8, ::8]) for name in ("a.png", "b.jpg"))
    )
    archive = download(page, page.locator("#archive a"))
    assert sorted(zipfile.ZipFile(archive.path()).namelist()) == ["a.png", "b.jpg"]
    expect(page.get_by_text("Left out")).to_be_visible()


def test_intrinsic_tab(page, intrinsic, tmp_path):
    page.get_by_role("tab", name="Intrinsic decomposition").click()
    upload(page, "intrinsic-photo", save(tmp_path / "room.png", SHADED))
    for layer in ("albedo", "shading", "edited"):
        expect(page.locator(f"#{layer} img")).to_be_visible()
    assert Image.open(download(page, page.locator("#layers a").first).path()).size == (1600, 1200)
    page.get_by_label("Linear EXR").check()
    assert (
        download(page, page.locator("#layers a[download$='.exr']").first).suggested_filename
        == "room_albedo.exr"
    )
    button, even = "Download the edit", intrinsic.decompose(SHADED).relight(0).array
    set_slider(page, "lighting", 0)
    assert downloads(page, button, lambda x: distance(x, even) < 0.01) == "room_edited.png"
    page.locator("#edited img").click()
    assert downloads(page, button, lambda x: x[600, 800, 2] > 2.0 * x[600, 800, 0])


def test_examples_at_phone_width(page):
    page.set_viewport_size({"width": 375, "height": 740})
    page.locator("#shadow-examples button").first.click()
    expect(page.locator("#shadow-result img")).to_have_count(2)
    page.get_by_role("tab", name="Intrinsic").click()
    page.locator("#intrinsic-examples button").first.click()
    expect(page.locator("#albedo img")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
