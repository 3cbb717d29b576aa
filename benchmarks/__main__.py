"""Time every feature through Python, the command line and the demo, each beside its baseline."""

import argparse
import io
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gradio_client import Client, handle_file
from PIL import Image

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN, runtime
from shadowgan.remover import Remover
from unshade.photo.encoders.lossless import write_png
from unshade.photo.read import read_photo

ROOT = Path(__file__).parent.parent
PARTS = ("networks", "python", "demo", "commands", "memory")
Row = tuple[str, float, str, float]
"""The work and its seconds, then its baseline and that one's seconds."""


def seconds(work: Callable[[], object], repeats: int = 5, warm: bool = True) -> float:
    """The median."""
    times = []
    for _ in range(repeats + warm):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm:])


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


class Bench:
    def __init__(self, source: Path, folder: Path) -> None:
        self.source, self.folder = read_photo(source).image.convert("RGB"), folder
        self.shadow, self.intrinsic = ShadowGAN.from_pretrained(), IntrinsicGAN.from_pretrained()
        self.graphs = runtime.load(None, "cpu")

    def photo(self, megapixels: float) -> Path:
        """The source at 4:3, with grain at the scale of its pixels, as a camera's JPEG has."""
        path = self.folder / f"{megapixels:g}mp.jpg"
        if not path.exists():
            unit = round((megapixels * 1e6 / 12) ** 0.5)
            pixels = np.array(self.source.resize((4 * unit, 3 * unit), Image.Resampling.BILINEAR))
            grain = np.random.default_rng(0).integers(0, 8, (3 * unit, 4 * unit, 1), np.uint8)
            Image.fromarray(pixels.clip(max=247) + grain).save(path, quality=92)
        return path

    def codec(self, path: Path) -> float:
        return seconds(lambda: Image.open(path).save(self.folder / "codec.jpg", quality="keep"))

    def remove(self, path: Path, model: Remover | None = None, **options: Any) -> float:
        remove = (model or self.shadow).remove
        return seconds(lambda: remove(path, **options).save(self.folder / "result.jpg"))

    def decompose(self, path: Path, format: str = "png") -> float:
        return seconds(lambda: self.intrinsic.decompose(path).save(self.folder, format), 3)

    def networks(self) -> Iterator[Row]:
        shadow, intrinsic = ShadowGAN("paper").eval(), IntrinsicGAN("paper", 1024).eval()
        for size in ((256, 256), (840, 640)):
            x = np.asarray(self.source.resize(size))
            ours = seconds(partial(self.shadow.remove, x), 21)
            paper = seconds(partial(shadow.remove, x), 3)
            yield f"remove, array, {size[0]}x{size[1]}", ours, "the paper preset", paper
            yield (
                "the same, under onnxruntime",
                seconds(partial(self.graphs.remove, x), 21),
                "the same",
                paper,
            )
        x = np.asarray(self.source.resize((224, 224)))
        ours = seconds(lambda: self.intrinsic.decompose(x).albedo, 21)
        paper = seconds(lambda: intrinsic.decompose(x).albedo, 3)
        yield "decompose, array, 224x224", ours, "the paper preset", paper

    def in_python(self, megapixels: float) -> Iterator[Row]:
        path, size = self.photo(megapixels), f"{megapixels:g} MP"
        codec, parts = self.codec(path), self.intrinsic.decompose(path)
        plain, stroke = self.remove(path), np.tri(30, 40, dtype=bool)
        yield f"remove, JPEG to JPEG, {size}", plain, "Pillow's decode and encode", codec
        yield "the same, under onnxruntime", self.remove(path, self.graphs), "the same", codec
        yield f"remove with a hint, {size}", self.remove(path, hint=stroke), "plain remove", plain
        yield f"remove with page=True, {size}", self.remove(path, page=True), "the same", plain
        layers = parts.pictures()
        encodes = sum(seconds(partial(write_png, x, io.BytesIO()), 3) for x in layers)
        baseline = seconds(lambda: Image.open(path).load()) + encodes
        yield (
            f"decompose to two PNGs, {size}",
            self.decompose(path),
            "a decode and two encodes",
            baseline,
        )
        for format in ("png16", "exr") if megapixels <= 12 else ():
            yield (
                f"decompose to {format}, {size}",
                self.decompose(path, format),
                "the same",
                baseline,
            )
        relight = seconds(lambda: parts.relight(0.5), 3)
        yield f"relight, in memory, {size}", relight, "Pillow's decode and encode", codec
        yield (
            f"recolor, in memory, {size}",
            seconds(lambda: parts.recolor((9, 9), "teal"), 3),
            "the same",
            codec,
        )

    def in_demo(self, megapixels: float, client: Client) -> Iterator[Row]:
        path = self.photo(megapixels)
        for name, direct in (("/remove_shadows", self.remove), ("/decompose", self.decompose)):
            taken = seconds(partial(client.predict, handle_file(path), api_name=name))
            yield f"demo {name}, {megapixels:g} MP", taken, "the Python call", direct(path)

    def commands(self, sizes: list[float], count: int) -> Iterator[Row]:
        def command(name: str, source: Path, repeats: int, output: str = "out") -> float:
            line = "-m", *name.split(), source, "-o", self.folder / output, "--overwrite"
            return seconds(lambda: python(*line), repeats, warm=False)

        imports = seconds(lambda: python("-c", "import torch"), 3)
        yield (
            "shadowgan --help",
            seconds(lambda: python("-m", "shadowgan", "--help")),
            "importing torch",
            imports,
        )
        for megapixels in sizes:
            for name in ("shadowgan remove", "intrinsicgan decompose"):
                yield (
                    f"{name}, cold, {megapixels:g} MP",
                    command(name, self.photo(megapixels), 3),
                    "the same",
                    imports,
                )
        (self.folder / "many").mkdir()
        for index in range(count):
            (self.folder / "many" / f"{index}.jpg").hardlink_to(self.photo(12))
        codec = self.codec(self.photo(12))
        for name, output in (("shadowgan remove", "out"), ("shadowgan remove --page", "out.pdf")):
            each = command(name, self.folder / "many", 1, output) / count
            yield (
                f"{name} -o {output}, each of {count} at 12 MP",
                each,
                "Pillow's decode and encode",
                codec,
            )

    def memory(self, sizes: list[float]) -> None:
        print(
            "\n| Work, first call | MP | Seconds | Peak MB | Bytes a pixel |\n|---|---|---|---|---|"
        )
        for job in ("remove", "decompose", "layers"):
            for megapixels in sizes:
                line = python("-m", "benchmarks.memory", job, self.photo(megapixels), self.folder)
                taken, peak = map(float, line.split())
                cells = f"{taken:.2f} | {peak / 1e6:.0f} | {peak / 1e6 / megapixels:.1f}"
                print(f"| {job} | {megapixels:g} | {cells} |", flush=True)


@contextmanager
def demo_client(downloads: Path) -> Iterator[Client]:
    command = [sys.executable, "-u", "app.py"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as app:
        try:
            urls = (url for line in app.stdout or () for url in re.findall(r"http://\S+", line))
            yield Client(
                next(urls), verbose=False, download_files=downloads, analytics_enabled=False
            )
        finally:
            app.terminate()


def show(rows: Iterator[Row]) -> None:
    for work, taken, baseline, its in rows:
        cells = work, f"{1000 * taken:,.0f}", baseline, f"{1000 * its:,.0f}", f"{taken / its:.2f}"
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "--photo",
        type=Path,
        default=ROOT / "shadowgan/examples/pavement.jpg",
        help="resized to each size",
    )
    add("--sizes", type=float, nargs="+", default=[0.3, 12, 48], metavar="MP")
    add("--memory-sizes", type=float, nargs="+", default=[1.2, 12, 48, 120], metavar="MP")
    add("--count", type=int, default=100, help="photos in the folder")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.photo, Path(folder))
        print("| Work | ms | Baseline | ms | Ratio |\n|---|---|---|---|---|")
        if "networks" in args.only:
            show(bench.networks())
        for size in args.sizes if "python" in args.only else ():
            show(bench.in_python(size))
        if "demo" in args.only:
            with demo_client(Path(folder)) as client:
                for size in args.sizes:
                    show(bench.in_demo(size, client))
        if "commands" in args.only:
            show(bench.commands(args.sizes, args.count))
        if "memory" in args.only:
            bench.memory(args.memory_sizes)


if __name__ == "__main__":
    main()
