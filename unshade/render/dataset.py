"""Writes rendered scenes as a `datasets` data set."""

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
    if other := [p for p in (output / "data").glob("*") if not p.name.startswith((prefix, "."))]:
        raise DataError(f"{other[0]} is from other settings; choose a new folder")
    with tqdm(total=count, unit=" scenes", disable=None) as bar:
        for start in range(0, count, SHARD):
            indices = range(start, min(start + SHARD, count))
            path = output / "data" / f"{prefix}-{start:06}.parquet"
            done = parquet.read_metadata(path) if path.exists() else None
            if (
                done
                and done.num_rows >= len(indices)
                and done.schema.to_arrow_schema().names == [*FEATURES]
            ):
                bar.update(len(indices))
                continue
            rows = []
            for index in indices:
                rows.append(render_example(seed, index, side, room_files, libraries))
                bar.update()
            with atomic(path) as partial:
                parquet.write_table(datasets.Dataset.from_list(rows, FEATURES).data.table, partial)
