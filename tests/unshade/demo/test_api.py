import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from made import distance, photo, save
from PIL import Image
from serving import demo


@pytest.fixture
def connect(app, tmp_path):
    return lambda url=app.url: Client(url, verbose=False, download_files=tmp_path / "downloads")


def remove(client, path):
    return client.predict(handle_file(path), api_name="/remove_shadows")


def test_the_api(app, connect, tmp_path):
    client, path = connect(), save(tmp_path / "trip.jpg", photo(1500, 2000))
    assert app.url.startswith("http://127.0.0.1:") and client.config["analytics_enabled"] is False
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {
        "/remove_shadows",
        "/decompose",
    }
    results = remove(client, path), *client.predict(handle_file(path), api_name="/decompose")
    assert [Path(r).name for r in results] == [
        "trip_no_shadow.jpg",
        "trip_albedo.png",
        "trip_shading.png",
    ]
    assert {Image.open(result).size for result in results} == {(2000, 1500)}


def test_bad_input_gets_a_message_and_the_app_carries_on(app, connect, tmp_path):
    client = connect()
    (tmp_path / "notes.jpg").write_text("no")
    with pytest.raises(AppError, match=r"^notes\.jpg: not an image"):
        remove(client, tmp_path / "notes.jpg")
    with pytest.raises(AppError, match="fetches no URLs"):
        remove(client, f"{app.url}/favicon.ico")
    assert Image.open(remove(client, save(tmp_path / "a.png", photo()))).size == (160, 120)


def test_eight_clients_get_their_own_results_and_memory_stays_flat(app, connect, shadow, tmp_path):
    photos = [photo(480, 640, seed) for seed in range(8)]
    paths = [save(tmp_path / str(n) / "same.bmp", pixels) for n, pixels in enumerate(photos)]
    expected, clients = (
        [shadow.remove(pixels).array for pixels in photos],
        [connect() for _ in photos],
    )

    def memory_after(rounds):
        """The median of the last five rounds: one reading swings with the allocator's slack."""

        def visit(n):
            assert distance(Image.open(remove(clients[n], paths[n])), expected[n]) < 0.01

        readings = []
        with ThreadPoolExecutor(8) as pool:
            for _ in range(rounds):
                list(pool.map(visit, range(8)))
                readings.append(psutil.Process(app.pid).memory_info().rss)
        return statistics.median(readings[-5:])

    warm = memory_after(8)
    assert memory_after(25) - warm < 100e6  # Keeping one copy of each photo would add 184 MB.


def test_files_are_deleted_in_time_and_at_exit(connect, tmp_path):
    with demo(tmp_path / "files", "--keep-minutes", "0.05") as app:
        remove(connect(app.url), save(tmp_path / "a.png", photo()))
        assert list(app.files.rglob("*.png"))
        deadline = time.time() + 30
        while list(app.files.rglob("*.png")) and time.time() < deadline:
            time.sleep(0.2)
        assert not list(app.files.rglob("*.png"))
        remove(connect(app.url), tmp_path / "a.png")
    assert not list(app.files.iterdir())
