"""The models, and the browser tests' server, browser and visitor."""

import base64
import io
import os
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from serving import demo, installed

import intrinsicgan.runtime
import shadowgan.runtime
from unshade.demo.workspace import Workspace

TIMEOUT_MS = 60_000
LAPTOP = {"width": 1366, "height": 650}
TABS = {"shadowgan": "Shadow removal", "intrinsicgan": "Intrinsic decomposition"}
expect.set_options(timeout=TIMEOUT_MS)


class Gate:
    """Holds the jobs of `slow_app.py` that read an upload of a given name."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "reads").write_text("")

    def reads(self):
        return (self.folder / "reads").read_text().splitlines()

    @contextmanager
    def holding(self, name):
        """Yields a function that waits until that many jobs are being held."""
        before = self.reads().count(name)

        def reached(page, jobs=1):
            deadline = time.time() + TIMEOUT_MS / 1000
            while self.reads().count(name) < before + jobs:
                assert time.time() < deadline, f"no job read {name}"
                page.wait_for_timeout(50)

        (self.folder / name).touch()
        try:
            yield reached
        finally:
            (self.folder / name).unlink()


class Visitor:
    """One page of a browser. Controls go by their `name`, in the tab that is shown."""

    def __init__(self, page):
        self.page = page

    def go_to(self, tab):
        self.page.get_by_role("tab", name=TABS[tab]).click()
        self.tab = self.page.locator(f"#{tab}")
        self.status = self.tab.locator(".status:visible")
        expect(self.tab.locator(".examples img").first).to_be_attached()
        return self

    def __getitem__(self, name):
        return self.tab.locator(f"[name={name}]")

    def choose(self, value):
        self.tab.locator(f"[value={value}]").check()

    def open(self, path):
        self["photo"].set_input_files(path)
        self.settle()

    def settle(self):
        expect(self.status).not_to_have_attribute("data-kind", "busy")

    def drop(self, *paths):
        """A real drag from the desktop, as only Chromium's own protocol can make one."""
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send(
                "Input.dispatchDragEvent", {"type": step, "x": 600, "y": 200, "data": data}
            )

    def drag(self, *points):
        """Press, move and let go on the photo, at shares of its width and height."""
        box, mouse = self.tab.locator(".frame[tabindex]").bounding_box(), self.page.mouse
        for index, (x, y) in enumerate(points):
            mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if index == 0:
                mouse.down()
        mouse.up()

    def sees(self, picture):
        self.settle()
        image = self.tab.locator(f"img[data-shows={picture}]")
        expect(image).to_be_visible()
        encoded = image.get_attribute("src").partition(",")[2]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))))

    def download(self, name="download"):
        with self.page.expect_download() as started:
            self[name].click()
        return started.value


@pytest.fixture(scope="session")
def remover():
    """The model as the app loads it."""
    return shadowgan.runtime.load(None, "cpu")


@pytest.fixture(scope="session")
def decomposer():
    return intrinsicgan.runtime.load(None, "cpu")


@pytest.fixture
def workspace(tmp_path):
    with mock.patch.dict(os.environ, GRADIO_TEMP_DIR=str(tmp_path)):
        yield Workspace(minutes=30)


@pytest.fixture(scope="session")
def gate(tmp_path_factory):
    return Gate(tmp_path_factory.mktemp("gate"))


@pytest.fixture(scope="session")
def start_slow_app(tmp_path_factory, gate):
    script, env = Path(__file__).with_name("slow_app.py"), {"GATE": str(gate.folder)}
    return lambda *options: demo(tmp_path_factory.mktemp("slow"), *options, script=script, env=env)


@pytest.fixture(scope="module")
def slow_app(start_slow_app):
    with start_slow_app() as running:
        yield running
        assert "Traceback" not in running.errors(), running.errors()


@pytest.fixture(scope="module")
def chromium():
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    path = installed("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(chromium, slow_app):
    """Opens the demo, and fails the test if the page throws or asks for another host."""
    pages, faults = [], []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(tab="shadowgan", url=slow_app.url, **options):
        page = chromium.new_page(**{"viewport": LAPTOP} | options)
        pages.append(page)
        page.route(lambda asked: not asked.startswith((url, "data:", "blob:")), block)
        page.on("pageerror", faults.append)
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(url)
        return Visitor(page).go_to(tab)

    yield open_page
    for page in pages:
        page.close()
    assert not faults
