"""Decoded images on disk, so that training spends its cores on the network."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from unshade.data.sources import CUTOUT, Record, report
from unshade.errors import DataError, UnshadeError
from unshade.files import atomic
from unshade.photo.pixels import Pixels


@dataclass(frozen=True)
class Example:
    name: str
    scene: str
    files: Mapping[str, Path]

    def __getitem__(self, role: str) -> Pixels:
        return np.asarray(np.load(self.files[role], mmap_mode="r"))


def _store(record: Record, role: str, folder: Path, side: int) -> tuple[Path, str]:
    """The cache file of one image, named by its content, and the image's original size."""
    digest = hashlib.sha256(record.read(role)).hexdigest()[:32]
    path = folder / f"{digest}-{side}{'-rgba' if role == CUTOUT else ''}.npy"
    note = path.with_suffix(".size")
    if not note.exists():
        pixels = record.pixels(role)
        height, width = pixels.shape[:2]
        if (scale := side / min(height, width)) < 1:
            size = round(width * scale), round(height * scale)
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        with atomic(path) as partial, partial.open("wb") as file:
            np.save(file, pixels)
        with atomic(note) as partial:
            partial.write_text(f"{width}x{height}")
    return path, note.read_text()


def cache_records(records: Iterable[Record], folder: Path, side: int) -> list[Example]:
    """Decode each image once, to at most `side` on its short side, and name every bad example.

    Examples with no stated scene share one when they share a target.
    """

    def store(record: Record) -> Example | str:
        try:
            stored = {role: _store(record, role, folder, side) for role in record.files}
            record.check_sizes({role: size for role, (_, size) in stored.items()})
        except UnshadeError as error:
            return str(error)
        files = {role: path for role, (path, _) in stored.items()}
        scene = record.scene or (files["target"].stem[:32] if "target" in files else record.name)
        return Example(record.name, scene, files)

    results: list[Example | str] = []
    remaining = iter(tqdm(records, "decoding", unit=" examples", leave=False, disable=None))
    with ThreadPoolExecutor() as pool:
        while chunk := list(islice(remaining, 64)):
            results += pool.map(store, chunk)
    report([result for result in results if isinstance(result, str)])
    if not results:
        raise DataError("the data set is empty")
    return [result for result in results if isinstance(result, Example)]


def split_by_scene(
    examples: Sequence[Example], share: float
) -> tuple[list[Example], list[Example]]:
    """Training and validation examples. The choice ignores the seed, so that runs compare."""
    scenes = sorted({e.scene for e in examples}, key=lambda s: hashlib.sha256(s.encode()).digest())
    count = min(max(1, round(share * len(scenes))), len(scenes) - 1) if share else 0
    held = set(scenes[:count])
    return [e for e in examples if e.scene not in held], [e for e in examples if e.scene in held]
