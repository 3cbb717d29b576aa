"""Drives both tabs in a browser, acting while a slow server is at work."""

import os
import re
import shutil
import zipfile
from pathlib import Path
from urllib.parse import urlparse

import cv2
import numpy as np
import pikepdf
import pytest
from made import distance, encoded, paving, photo, save
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
PHONE = {"width": 360, "height": 640}
SMALL = photo(480, 640, seed=1)
PASTE = """bytes => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png"));
    window.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""
FAINT_TEXT = Path(__file__).with_name("faint_text.js").read_text()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A 12 MP JPEG."""
    return save(tmp_path_factory.mktemp("large") / "large.jpg", photo(3000, 4000), quality=95)


@pytest.fixture
def small(tmp_path):
    return save(tmp_path / "small.png", SMALL)


def pixels(download):
    return np.asarray(Image.open(download.path()))


def saved(result, path):
    return np.asarray(Image.open(result.save(path)))


def same(a, b):
    return np.array_equal(a, b)


def looks_like(preview, full):
    return distance(preview, cv2.resize(full, preview.shape[1::-1], None, 0, 0, cv2.INTER_AREA)) < 2


def test_a_download_is_what_was_on_screen_at_the_click(
    visit, gate, remover, large, small, tmp_path
):
    me = visit()
    me.open(large)
    me["strength"].fill("0.25")
    me["strength"].fill("0.5")
    of_large = me.page.expect_download(lambda file: "large" in file.suggested_filename)
    with of_large as first, gate.holding("large.jpg") as reached:
        me["download"].click()
        reached(me.page)
        expect(me.status).to_contain_text("Preparing large.jpg")
        me["strength"].fill("0")
        me["photo"].set_input_files(small)
        expect(me["strength"]).to_have_value("1")
        second = me.download()
    assert second.suggested_filename == "small_no_shadow.png"
    assert same(pixels(second), remover.remove(small).array)
    assert first.value.suggested_filename == "large_no_shadow.jpg"
    assert same(pixels(first.value), saved(remover.remove(large, 0.5), tmp_path / "half.jpg"))
    assert looks_like(me.sees("after"), pixels(second))
    assert same(pixels(me.download()), pixels(second))


def test_an_older_photo_never_replaces_a_newer_one(visit, gate, remover, large, small, tmp_path):
    me = visit()
    with gate.holding("late.jpg") as reached:
        me["photo"].set_input_files(shutil.copy(large, tmp_path / "late.jpg"))
        reached(me.page)
        expect(me.status).to_contain_text("Opening late.jpg")
        expect(me["download"]).to_be_disabled()
        me.open(small)
    for strength in ("0.1", "0.9", "0.3"):
        me["strength"].fill(strength)
    wanted = remover.remove(small, 0.3).array
    assert same(pixels(me.download()), wanted) and looks_like(me.sees("after"), wanted)


def test_the_brushes(visit, remover, small, tmp_path):
    me, whole = visit(), remover.remove(small).array
    me.open(small)
    me.choose("keep")
    me.drag((0.1, 0.7), (0.9, 0.7))
    kept = pixels(me.download())
    assert (
        same(kept[330:342, 80:560], SMALL[330:342, 80:560])
        and distance(kept[:300], whole[:300]) < 0.01
    )
    assert distance(whole[330:342], SMALL[330:342]) > 10 and looks_like(me.sees("after"), kept)

    me.choose("remove")
    with me.page.expect_request("**/queue/join") as sent:
        me.drag((0.1, 0.7), (0.9, 0.7))
    strokes = sent.value.post_data_json["data"][1]["settings"]["strokes"]
    assert [stroke["tool"] for stroke in strokes] == ["keep", "remove"]
    assert distance(pixels(me.download())[330:342], SMALL[330:342]) > 10
    me["undo"].click()
    assert same(pixels(me.download()), kept)
    me["erase"].click()
    assert same(pixels(me.download()), whole)
    me["overlay"].check()
    assert distance(me.sees("overlay")[..., 3] > 70, paving(480, 640, seed=1)[2] > 0.5) < 0.05

    me.choose("keep")
    me.drag((0.5, 0.5))
    me.open(save(tmp_path / "sky.png", np.full((300, 400, 3), (110, 160, 230), np.uint8)))
    expect(me.status).to_contain_text(re.compile("No shadow was found.*Remove here too"))
    me["undo"].click()
    assert me.sees("after").shape == (300, 400, 3) and not me.tab.locator("polyline").count()


def test_the_page_switch(visit, remover):
    me = visit()
    me["page"].check()
    me.tab.get_by_alt_text("page.jpg").click()
    scan = pixels(me.download())
    assert np.median(scan) > 245 and looks_like(me.sees("after").mean(2), scan.mean(2))


def test_layers_and_repainting(visit, gate, decomposer, large, tmp_path):
    me = visit("intrinsicgan")
    me.open(large)
    expect(me.tab).to_contain_text(f"divided by {decomposer.decompose(large).shading_white:.3f}")
    with me.page.expect_download() as first, gate.holding("large.jpg") as reached:
        me["shading"].click()
        reached(me.page)
        me.choose("exr")
    assert first.value.suggested_filename == "large_shading.png"
    assert looks_like(me.sees("shading"), pixels(first.value))

    walls = np.full((300, 400, 3), (200, 60, 50), np.uint8)
    walls[:, 130:270] = 70, 170, 80
    me.open(path := save(tmp_path / "walls.png", walls))
    assert me.download("albedo").suggested_filename == "walls_albedo.exr"
    me.choose("edit")

    def blue():
        """Whether each wall has been painted blue in the download, which must be as shown."""
        edited = pixels(me.download())
        assert looks_like(me.sees("edited"), edited)
        return (edited[150, [60, 200, 340]].argmax(1) == 2).tolist()

    me.drag((0.15, 0.5))
    me.drag((0.85, 0.5))
    assert blue() == [True, False, True]
    me["another"].click()
    me["color"].fill("#ffff00")
    me.drag((0.5, 0.5))
    assert blue() == [True, False, True]
    for _ in range(2):
        me["undo"].click()
    assert blue() == [True, False, False]

    me["tolerance"].fill("0.95")
    me.choose("exclude")
    me.drag((0.5, 0.5))
    me["overlay"].check()
    selected = decomposer.decompose(path).select((60, 150), [(200, 150)], 0.95)
    assert distance(me.sees("overlay")[..., 3] > 70, selected > 0.5) < 0.02
    for _ in range(2):
        me["undo"].click()
    me["lighting"].fill("0")
    assert same(pixels(me.download()), decomposer.decompose(path).relight(0).array)


def test_files_of_any_kind(visit, heic, tmp_path):
    me = visit()
    files = {"IMG_0001.HEIC": heic(SMALL), "scan.tif": encoded(SMALL, "TIFF")}
    for name, content in files.items():
        me.open({"name": name, "mimeType": "application/octet-stream", "buffer": content})
        assert looks_like(me.sees("before"), SMALL)
        assert (
            me.tab.get_by_alt_text("as it was").evaluate(
                "x => x.decode().then(() => x.naturalWidth)"
            )
            == 640
        )
    me.page.evaluate(PASTE, list(encoded(SMALL[:30, :20], "PNG")))
    assert me.sees("before").shape == (30, 20, 3)
    me.open({"name": "<img src=x>.jpg", "mimeType": "image/jpeg", "buffer": b"no"})
    expect(me.status).to_contain_text("<img src=x>.jpg: not an image")
    expect(me["download"]).to_be_disabled()
    (huge := tmp_path / "huge.jpg").touch()
    os.truncate(huge, 101 << 20)
    me.drop(huge)
    expect(me.status).to_have_text("huge.jpg: it is over the limit of 100 MB")


def test_a_batch(visit, remover, tmp_path):
    me, photos = visit(), {"p10.png": photo(seed=1), "p2.png": photo(90, 70, seed=2)}
    (bad := tmp_path / "<b>bad.jpg").write_text("no")
    me.drop(bad, *(save(tmp_path / name, each) for name, each in photos.items()))
    save(tmp_path / "trip" / "day" / "p2.png", photo(60, 100, seed=3))
    (tmp_path / "trip" / ".DS_Store").write_text("litter")
    me.drop(tmp_path / "trip")
    names = ["<b>bad.jpg", "p2.png", "p10.png", "trip/day/p2.png"]
    expect(me.tab.locator(".files li > :first-child")).to_have_text(names)

    for strength in (1, 0.5):
        me["batch-strength"].fill(str(strength))
        with zipfile.ZipFile(me.download("zip").path()) as archive:
            assert len(set(archive.namelist())) == 4
            for name, each in photos.items():
                assert same(Image.open(archive.open(name)), remover.remove(each, strength).array)
            (reason,) = archive.read("left_out.txt").decode().splitlines()
        assert reason.startswith("<b>bad.jpg: not an image")
        expect(me.tab.locator(".left-out li")).to_have_text([reason])

    with pikepdf.open(me.download("pdf").path()) as pdf:
        pages = [pikepdf.PdfImage(x.Resources.XObject.Photo).as_pil_image() for x in pdf.pages]
    assert [page.size for page in pages] == [(70, 90), (160, 120), (100, 60)]
    assert same(pages[1], remover.remove(photos["p10.png"], 0.5).array)

    me.drop(*(save(tmp_path / "more" / f"{n}.png", SMALL[:2, :2]) for n in range(97)))
    expect(me.status).to_contain_text("101 files, and the limit is 100")
    me["clear"].click()
    expect(me.tab.locator(".left-out")).to_be_hidden()
    expect(me.status).to_have_text("")


def test_a_batch_lets_others_in_and_stops_when_cleared(visit, gate, small, tmp_path):
    me, other, third = visit(), visit(), visit()
    batch = [save(tmp_path / name, SMALL) for name in ("first.png", "never.png")]
    me.drop(*batch)
    with gate.holding("first.png") as reached:
        me["zip"].click()
        reached(me.page)
        expect(me.status).to_contain_text("Photo 1 of 2")
        expect(me["batch-strength"]).to_be_disabled()
        other.open(small)
        other["photo"].set_input_files(batch[0])
        reached(me.page, jobs=2)
        third["photo"].set_input_files(small)
        expect(third.status).to_contain_text("Number 1 in the queue")
        me["clear"].click()
    assert third.download().suggested_filename == "small_no_shadow.png"
    me.settle()
    assert "never.png" not in gate.reads()


def test_work_outlasts_a_network_cut_expiry_and_a_restart(visit, start_slow_app, remover, small):
    def downloads_at(strength):
        me["strength"].fill(str(strength))
        return same(pixels(me.download()), remover.remove(small, strength).array)

    with start_slow_app() as first:
        me = visit(url=first.url)
        me.open(small)
        me.page.context.set_offline(True)
        me["strength"].fill("0.2")
        expect(me.status).to_contain_text("cannot be reached. Your work is kept")
        me.page.wait_for_timeout(3000)
        me.page.context.set_offline(False)
        assert looks_like(me.sees("after"), remover.remove(small, 0.2).array)

        (upload,) = first.files.rglob("small.png")
        upload.unlink()
        assert downloads_at(0.4)
    me["strength"].fill("0.5")
    expect(me.status).to_contain_text("cannot be reached")
    with start_slow_app("--port", str(urlparse(first.url).port)) as second:
        assert downloads_at(0.6) and "Traceback" not in second.errors()


@pytest.mark.parametrize(("size", "scheme"), [({}, "light"), ({"viewport": PHONE}, "dark")])
def test_the_result_its_control_and_download_are_in_view(visit, size, scheme, tmp_path):
    me = visit(color_scheme=scheme, **size)

    def check(*parts):
        me.settle()
        for part in parts:
            expect(part).to_be_in_viewport(ratio=0.99)
        assert me.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert me.page.evaluate(FAINT_TEXT) == []

    tall = save(tmp_path / f"{'a_long_name_' * 8}.png", photo(640, 480))
    check(*me.page.get_by_role("tab").all(), me.page.get_by_role("tab", name="Intrinsic"))
    me.open(tall)
    check(me.tab.locator(".frame"), me["strength"], me["download"])
    (bad := tmp_path / "bad.jpg").write_text("no")
    me.open(bad)
    check(me.status)
    me.choose("many")
    me["photos"].set_input_files([tall, bad])
    me.download("zip")
    check(me["zip"], me["pdf"], me.tab.locator(".files"))
    me.go_to("intrinsicgan").open(tall)
    check(me.tab.locator(".pair"), me["albedo"], me["shading"])
    me.choose("edit")
    check(me.tab.locator(".canvas"), me["lighting"], me["download"])


def test_the_keyboard_alone(visit, remover, small):
    me = visit()
    keys = me.page.keyboard

    def tab_to(part):
        for _ in range(25):
            if part.evaluate("part => part === document.activeElement"):
                return
            keys.press("Tab")
        pytest.fail(f"Tab never reaches {part}")

    with me.page.expect_file_chooser() as dialog:
        tab_to(me.tab.get_by_role("button", name="Choose a photo"))
        keys.press("Enter")
    dialog.value.set_files(small)
    expect(me["download"]).to_be_enabled()
    tab_to(me["strength"])
    keys.press("ArrowLeft")
    tab_to(me.tab.locator("[value=compare]"))
    keys.press("ArrowLeft")
    tab_to(me.tab.locator(".frame"))
    for key in ("ArrowDown", "ArrowDown", "Shift+ArrowLeft", "Enter"):
        keys.press(key)
    tab_to(me["download"])
    with me.page.expect_download() as started:
        keys.press("Enter")
    result, whole = pixels(started.value), remover.remove(small, 0.95).array
    assert (
        same(result[259, 305:322], SMALL[259, 305:322])
        and distance(result[300:], whole[300:]) < 0.01
    )
    assert distance(whole[259, 305:322], SMALL[259, 305:322]) > 10
