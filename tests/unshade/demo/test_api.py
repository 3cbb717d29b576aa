import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import pytest
import tifffile
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from made import ROOT, distance, photo, python, save
from PIL import Image
from serving import demo, installed


@pytest.fixture
def connect(app, tmp_path):
    return lambda url=app.url: Client(url, verbose=False, download_files=tmp_path / "downloads")


@pytest.fixture
def other_host():
    """A server on loopback that lists what it is asked for. It plays ZeroGPU's scheduler too."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(429 if self.path.startswith("/schedule") else 200)  # Out of quota.
            self.end_headers()

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def remove(client, path, *options):
    return client.predict(handle_file(path), *options, api_name="/remove_shadows")


def test_the_api(app, connect, tmp_path):
    client, path = connect(), save(tmp_path / "trip.jpg", photo(1500, 2000))
    assert app.url.startswith("http://127.0.0.1:") and client.config["analytics_enabled"] is False
    described = {
        name: [x["parameter_name"] for x in each["parameters"]]
        + [x["label"] for x in each["returns"]]
        for name, each in client.view_api(return_format="dict")["named_endpoints"].items()
    }
    assert described == {
        "/remove_shadows": ["photo", "strength", "page", "result"],
        "/decompose": ["photo", "format", "albedo", "shading"],
    }
    results = remove(client, path), *client.predict(handle_file(path), api_name="/decompose")
    assert [Path(r).name for r in results] == [
        "trip_no_shadow.jpg",
        "trip_albedo.png",
        "trip_shading.png",
    ]
    assert {Image.open(result).size for result in results} == {(2000, 1500)}


def test_the_options_do_what_they_do_in_python(connect, remover, tmp_path):
    page = np.asarray(Image.open(ROOT / "shadowgan/examples/page.jpg"))
    result = remove(connect(), save(tmp_path / "page.bmp", page), 0.5, True)
    assert np.array_equal(Image.open(result), remover.remove(page, 0.5, page=True).array)
    assert distance(Image.open(result), remover.remove(page, 0.5).array) > 1


@pytest.mark.slow
def test_awkward_files_come_out_as_in_python(shared, connect, remover, decomposer, tmp_path):
    client, files = connect(), sorted(set(shared.glob("failing/*")) - set(shared.glob("*/*.md")))
    assert files
    for path in files:
        results = remove(client, path), *client.predict(handle_file(path), api_name="/decompose")
        wanted = remover.remove(path).save(tmp_path / Path(results[0]).name)
        for got, want in zip(
            results, [wanted, *decomposer.decompose(path).save(tmp_path)], strict=True
        ):
            assert Path(got).read_bytes() == want.read_bytes(), want.name


def test_files_that_pillow_cannot_open(connect, remover, heic, tmp_path):
    (tmp_path / "IMG_1.HEIC").write_bytes(heic(photo()))
    tifffile.imwrite(tmp_path / "float.tif", photo() / np.float32(255), photometric="rgb")
    for path in (tmp_path / "IMG_1.HEIC", tmp_path / "float.tif"):
        result = Path(remove(connect(), path))
        assert result.read_bytes() == remover.remove(path).save(tmp_path / result.name).read_bytes()


def test_bad_input_gets_a_message_and_the_app_carries_on(app, connect, tmp_path):
    client, good = connect(), save(tmp_path / "a.png", photo())
    (tmp_path / "notes.jpg").write_text("no")
    with pytest.raises(AppError, match=r"^notes\.jpg: not an image"):
        remove(client, tmp_path / "notes.jpg")
    for strength in ("much", None, [1], 2, -0.1, "nan"):
        with pytest.raises(AppError, match=r"^strength: Input should be"):
            remove(client, good, strength)
    with pytest.raises(AppError, match=r"^format: Input should be 'png', 'png16' or 'exr'"):
        client.predict(handle_file(good), "gif", api_name="/decompose")
    with pytest.raises(AppError, match=r"^photo: "):
        client.predict(None, api_name="/decompose")
    assert Image.open(remove(client, good)).size == (160, 120)
    assert "Traceback" not in app.errors()


def test_no_url_is_fetched(app, connect, other_host, tmp_path):
    """Gradio refuses loopback by itself, so only our own message shows that it never got to try."""
    url, good = f"{other_host.url}/a.jpg", save(tmp_path / "a.png", photo())
    for route in (f"file={url}", f"file={quote(url, safe='')}", f"file/{url}", f"proxy={url}"):
        answer = httpx.get(f"{app.url}/gradio_api/{route}")
        assert answer.status_code == 403 and "fetches no URLs" in answer.text
    for arguments in ((url,), (good, handle_file(url))):
        with pytest.raises(AppError, match="fetches no URLs"):
            remove(connect(), *arguments)
    assert other_host.asked == []


def test_only_uploads_are_read(app, tmp_path):
    call = f"{app.url}/gradio_api/call"
    file = {"path": str(save(tmp_path / "private.png", photo()))}
    event = httpx.post(f"{call}/v2/decompose", json={"photo": file}).json()["event_id"]
    assert "no longer has that file" in httpx.get(f"{call}/decompose/{event}", timeout=60).text


@pytest.mark.slow
@pytest.mark.parametrize("endpoint", ["/remove_shadows", "/decompose"])
def test_the_api_pages_samples_run_as_pasted(app, endpoint, tmp_path):
    info = httpx.get(f"{app.url}/gradio_api/info").json()
    samples = info["named_endpoints"][endpoint]["code_snippets"]
    (fetched,) = re.findall(r'fetch\("(.*)"\)', samples["javascript"])
    assert (
        fetched.startswith(app.url) and httpx.get(fetched).headers["content-type"] == "image/jpeg"
    )

    env = os.environ | {"GRADIO_TEMP_DIR": str(tmp_path)}
    installed("curl")
    gradio = Path(sys.executable).with_name("gradio")
    for program, code in (
        (sys.executable, samples["python"]),
        ("bash", samples["bash"]),
        ("bash", samples["cli"].replace("{command}", str(gradio))),
    ):
        done = subprocess.run([program, "-c", code], env=env, capture_output=True, text=True)
        assert re.search(r"_no_shadow\.jpg|_albedo\.png", done.stdout), (code, done)


def test_eight_clients_get_their_own_results(connect, remover, tmp_path):
    def visit(seed):
        pixels = photo(480, 640, seed)
        result = remove(connect(), save(tmp_path / str(seed) / "same.bmp", pixels))
        return distance(Image.open(result), remover.remove(pixels).array)

    with ThreadPoolExecutor(8) as pool:
        assert max(pool.map(visit, range(8))) < 0.01


@pytest.mark.slow
def test_files_are_deleted_in_time_and_at_exit(connect, tmp_path):
    with demo(tmp_path / "files", "--keep-minutes", "0.1") as app:
        remove(connect(app.url), save(tmp_path / "a.png", photo()))
        assert list(app.files.rglob("*.png"))
        deadline = time.time() + 30
        while list(app.files.rglob("*.png")) and time.time() < deadline:
            time.sleep(0.2)
        assert not list(app.files.rglob("*.png"))
        remove(connect(app.url), tmp_path / "a.png")
    assert not list(app.files.iterdir())


@pytest.mark.slow
def test_zero_gpu_starts_the_app_and_its_quota_is_never_needed(connect, other_host, tmp_path):
    """The real `spaces` package, with a scheduler that has no quota left."""
    env = {
        "SPACES_ZERO_GPU": "true",
        "SPACES_ZERO_DEVICE_API_URL": other_host.url,
        "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "offload"),
    }
    path = save(tmp_path / "a.png", photo())
    with demo(tmp_path / "files", env=env) as app:
        client = connect(app.url)
        results = remove(client, path), *client.predict(handle_file(path), api_name="/decompose")
    assert [Image.open(result).size for result in results] == [(160, 120)] * 3
    assert other_host.asked == ["/startup-report"]


def test_without_gradio_the_app_says_what_to_install():
    done = python("-c", "import sys, app; sys.modules['gradio'] = None; sys.exit(app.main())")
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "needs gradio" in done.stderr and "[demo]" in done.stderr
