"""Decoded images on disk, so that training spends its cores on the network."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from tqdm import tqdm

from unshade.data.sources import CUTOUT, Record, report
from unshade.errors import DataError, UnshadeError
from unshade.files import atomic
from unshade.photo.pixels import Pixels
from unshade.threads import usable_cores

CACHE_SIDE = 512
"""The most pixels on a cached photo's short side."""
HELD_OUT_SHARE, ENOUGH_SCENES = 0.04, 8
_LOCKS = [Lock() for _ in range(256)]
"""Pairs often share a target. One thread decodes it, and the others wait."""


@dataclass(frozen=True)
class Example:
    name: str
    scene: str
    files: Mapping[str, Path]

    def __getitem__(self, role: str) -> Pixels:
        return np.asarray(np.load(self.files[role], mmap_mode="r"))


@contextmanager
def _new_entry(path: Path) -> Iterator[Path]:
    """`atomic`, for a file that another run may write too, with the same content."""
    try:
        with atomic(path) as partial:
            yield partial
    except PermissionError:  # Windows replaces no file that is in use.
        if not path.exists():
            raise


def _store(record: Record, role: str, folder: Path, side: int) -> tuple[Path, str]:
    """The cache file of one image, named by its content, and the image's original size."""
    digest = hashlib.sha256(record.read(role)).digest()
    path = folder / f"{digest[:16].hex()}-{side}{'-rgba' if role == CUTOUT else ''}.npy"
    note = path.with_suffix(".size")
    with _LOCKS[digest[0]]:
        if not note.exists():
            pixels = record.pixels(role)
            height, width = pixels.shape[:2]
            if (scale := side / min(height, width)) < 1:
                size = round(width * scale), round(height * scale)
                pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            with _new_entry(path) as partial, partial.open("wb") as file:
                np.save(file, pixels)
            with _new_entry(note) as partial:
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
    with ThreadPoolExecutor(usable_cores()) as pool:
        while chunk := list(islice(remaining, 64)):
            results += pool.map(store, chunk)
    report([result for result in results if isinstance(result, str)])
    if not results:
        raise DataError("the data set is empty")
    return [result for result in results if isinstance(result, Example)]


def split_by_scene(
    examples: Sequence[Example], share: float | None
) -> tuple[list[Example], list[Example]]:
    """Training and validation examples. The choice ignores the seed, so that runs compare.

    With no `share` given, a small set holds out enough scenes to decide by, up to a quarter.
    """
    scenes = sorted({e.scene for e in examples}, key=lambda s: hashlib.sha256(s.encode()).digest())
    fewest = 1
    if share is None:
        share, fewest = HELD_OUT_SHARE, min(ENOUGH_SCENES, math.ceil(len(scenes) / 4))
    count = min(max(fewest, round(share * len(scenes))), len(scenes) - 1) if share else 0
    held = set(scenes[:count])
    return [e for e in examples if e.scene not in held], [e for e in examples if e.scene in held]
