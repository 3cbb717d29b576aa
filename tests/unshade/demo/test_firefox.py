"""Upload and download in Debian's Firefox, which Playwright cannot drive."""

import numpy as np
import pytest
from made import photo, save
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette
from PIL import Image
from serving import installed

pytestmark = pytest.mark.slow
SECONDS = 120


@pytest.fixture
def firefox(tmp_path):
    preferences = {
        "browser.download.folderList": 2,  # The folder named below.
        "browser.download.dir": str(tmp_path / "downloads"),
        "network.dns.disabled": True,  # So that only loopback can be reached.
    }
    (tmp_path / "downloads").mkdir()
    browser = Marionette(
        bin=installed("firefox-esr"),
        port=0,
        headless=True,
        prefs=preferences,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        browser.start_session({"strictFileInteractability": False})  # The input is hidden.
        browser.timeout.implicit = SECONDS
        yield browser
    finally:
        browser.cleanup()


def test_upload_and_download(firefox, app, remover, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, f"#shadowgan {selector}")

    path = save(tmp_path / "path.png", photo(480, 640))
    firefox.navigate(app.url)
    find(".examples img")
    find("[name=photo]").send_keys(str(path))
    find("[name=download]:enabled").click()
    result = tmp_path / "downloads" / "path_no_shadow.png"
    Wait(firefox, SECONDS).until(lambda _: result.exists() and result.stat().st_size)
    assert np.array_equal(Image.open(result), remover.remove(path).array)
    assert find("[data-shows=after]").get_property("naturalWidth") == 640
