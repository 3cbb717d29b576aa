"""Writes rendered scenes as a `datasets` data set."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import datasets
import numpy as np
from pyarrow import parquet
from tqdm import tqdm

from unshade.errors import DataError
from unshade.files import atomic
from unshade.photo.color import to_encoded
from unshade.photo.pixels import Pixels, as_type
from unshade.render import furniture, rooms, scenes, staged
from unshade.render.geometry import Scene
from unshade.render.trace import trace
from unshade.synthesis import paint
from unshade.synthesis.augment import Rng

SHARD = 32
FINGERPRINT = b"unshade.inputs"
"""The key, in a shard's metadata, of the hash of its rooms and furniture."""
IMAGES = ("image", "albedo", "shading", "lights", "surfaces", "colours", "sunlit", "shadowless")
FEATURES = datasets.Features(
    {"filename": datasets.Value("string"), **{name: datasets.Image() for name in IMAGES}}
)


def _png(pixels: Pixels) -> dict[str, Any]:
    data = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]
    return {"bytes": data.tobytes(), "path": None}


def shadowless(rng: np.random.Generator, lights: Pixels, surfaces: Pixels) -> Pixels:
    """The scene in ambient light alone: solid, dark things that a shadow remover must leave be."""
    solid = paint.solid(surfaces)
    ambient = np.sqrt(as_type(lights[..., 2:], np.float32) * 2 + 0.02)
    lit = paint.paint(rng, surfaces, None) ** 1.25 * ambient**2
    lit *= rng.uniform(0.5, 0.9) / (np.percentile(lit * solid, 98) + 1e-3)
    backdrop = rng.uniform(0.2, 0.9) * np.exp(rng.uniform(0, 0.7) * np.array([-2, -1, 0]))
    image = to_encoded((solid * lit + (1 - solid) * backdrop).clip(0, 1))
    return as_type(cv2.GaussianBlur(image, (3, 3), 0.6), np.uint8)


def choose_scene(
    rng: Rng, index: int, room_files: Sequence[Path], libraries: Sequence[Path]
) -> Scene:
    """Two in three are staged with the libraries' models. One in five others is a given room."""
    if libraries:
        index, turn = divmod(index, 3)
        if turn:
            pieces = [piece for library in libraries for piece in furniture.catalogue(library)]
            return staged.KINDS[(2 * index + turn) % len(staged.KINDS)](rng, pieces)
    if room_files and index % 5 == 4:
        return rooms.visit(rng, room_files[index // 5 % len(room_files)])
    return scenes.KINDS[index % len(scenes.KINDS)](rng)


def render_example(
    seed: int, index: int, side: int, room_files: Sequence[Path], libraries: Sequence[Path]
) -> dict[str, Any]:
    """One row, decided by `seed` and `index` alone."""
    rng = np.random.default_rng((seed, index))
    buffers = trace(rng, choose_scene(rng, index, room_files, libraries), side)
    lights, surfaces = buffers["lights"], buffers["surfaces"]
    albedo = paint.paint(rng, surfaces, None) * paint.solid(surfaces)
    shading = paint.illuminate(rng, lights)
    shading = (shading / np.percentile(shading, 99)).clip(0, 1)
    images = {
        "image": as_type(to_encoded(albedo * shading), np.uint8),
        "albedo": as_type(albedo, np.uint16),
        "shading": as_type(shading, np.uint16),
        **buffers,
        "shadowless": shadowless(np.random.default_rng((seed, index, 1)), lights, surfaces),
    }
    return {"filename": f"{seed}-{index:06}", **{name: _png(x) for name, x in images.items()}}


def _fingerprint(room_files: Sequence[Path], libraries: Sequence[Path]) -> bytes:
    """A hash of every file that the scenes are built from."""
    digest = hashlib.sha256()
    for path in [*(file for room in room_files for file in rooms.files(room)), *libraries]:
        digest.update(path.read_bytes())
    return digest.hexdigest().encode()


def _is_finished(shard: Path, rows: int) -> bool:
    if not shard.exists():
        return False
    schema = parquet.read_schema(shard)
    whole = schema.names == [*FEATURES] and FINGERPRINT in (schema.metadata or {})
    return whole and parquet.read_metadata(shard).num_rows >= rows


def render_dataset(
    output: Path,
    count: int,
    seed: int,
    side: int,
    room_files: Sequence[Path],
    libraries: Sequence[Path],
) -> None:
    """Write Parquet shards into `output/data`. Finished shards are kept, so a run resumes."""
    prefix = f"train{'-furnished' * bool(libraries)}-seed{seed}-{side}px"
    shards = {
        output / "data" / f"{prefix}-{start:06}.parquet": range(start, min(start + SHARD, count))
        for start in range(0, count, SHARD)
    }
    inputs = _fingerprint(room_files, libraries)
    for path in (output / "data").glob("[!.]*"):
        same = path.name.startswith(prefix)
        found = same and (parquet.read_schema(path).metadata or {}).get(FINGERPRINT)
        # A shard that does not say what it was made from is rendered again.
        if found != inputs and not (found is None and path in shards):
            raise DataError(f"{path} is from other settings or files; choose a new folder")
    with tqdm(total=count, unit=" scenes", disable=None) as bar:
        for path, indices in shards.items():
            if _is_finished(path, len(indices)):
                bar.update(len(indices))
                continue
            rows = []
            for index in indices:
                rows.append(render_example(seed, index, side, room_files, libraries))
                bar.update()
            table = datasets.Dataset.from_list(rows, FEATURES).data.table
            table = table.replace_schema_metadata(table.schema.metadata | {FINGERPRINT: inputs})
            with atomic(path) as partial:
                parquet.write_table(table, partial)
