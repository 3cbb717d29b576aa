"""Ground truth for intrinsic images: Sintel, MIT, renders, and photos that share an albedo."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

from unshade.data.sources import (
    DataSource,
    Node,
    Record,
    children,
    match_by_name,
    pair_name,
    photos_in,
    report,
    subfolder,
    table_records,
)
from unshade.errors import DataError
from unshade.photo.pixels import Pixels, as_type

KEYS = ("image", "albedo", "shading", "target", "name", "scenes", "fold", "by", "labels")
MIT_TEST = [
    "cup2",
    "deer",
    "frog2",
    "paper2",
    "pear",
    "potato",
    "raccoon",
    "sun",
    "teabag1",
    "turtle",
]
SINTEL_FOLD = [
    "alley_1",
    "bamboo_1",
    "bandage_1",
    "cave_2",
    "market_2",
    "market_6",
    "shaman_2",
    "sleeping_1",
    "temple_2",
]
"""One side of the field's scene split."""
MIRRORS = {
    "sintel": DataSource("KevinConnorLee/Sintel", {"file": "MPI-Sintel-training_images.zip"})
}
TERMS = {
    "sintel": "MPI Sintel: Butler, Wulff, Stanley and Black, ECCV 2012; Blender Foundation.",
    "mit": "MIT intrinsic images: Grosse, Johnson, Adelson and Freeman, ICCV 2009.",
    "renders": "Made by `intrinsicgan render`.",
}


def _numbered(folder: Node) -> list[Node]:
    return sorted(photos_in(folder), key=lambda file: [*map(int, re.findall(r"\d+", file.name))])


def _sintel(passes: Mapping[str, Node]) -> list[Record]:
    """The scenes that all passes have. Shading has other numbers, so it pairs by order."""
    found, problems = [], []
    names = [
        {scene.name for scene in children(folder) if scene.is_dir()} for folder in passes.values()
    ]
    for scene in sorted(set.intersection(*names)):
        folders = {role: folder / scene for role, folder in passes.items()}
        shading = _numbered(folders.pop("shading")) if "shading" in folders else None
        frames = match_by_name(folders)
        if shading is not None and len(shading) != len(frames):
            problems.append(
                f"{scene} has {len(frames)} frames of albedo but {len(shading)} of shading"
            )
            continue
        for index, frame in enumerate(frames):
            files = {**frame.files, **({"shading": shading[index]} if shading else {})}
            found.append(Record(f"{scene}/{frame.name}", files, scene))
    report(problems)
    return found


def _mit(root: Node, split: str) -> list[Record]:
    files = {"image": "diffuse", "albedo": "reflectance", "shading": "shading", "mask": "mask"}
    return [
        Record(
            folder.name, {role: folder / f"{stem}.png" for role, stem in files.items()}, folder.name
        )
        for folder in children(root)
        if folder.is_dir() and (split == "all" or (folder.name in MIT_TEST) == (split == "test"))
    ]


def _in_folder(source: DataSource, root: Node, split: str) -> tuple[str, list[Record]]:
    if any((folder / "reflectance.png").exists() for folder in children(root) if folder.is_dir()):
        return "mit", _mit(root, split)
    if albedo := subfolder(root, "albedo_noshadingtextures", "albedo"):
        if shading := subfolder(root, "shading"):
            passes = {"albedo": albedo, "shading": shading}
        elif image := subfolder(root, "clean", "image"):
            passes = {"albedo": albedo, "image": image}
        else:
            raise DataError(f"{root} has albedo, but no folder named shading, clean or image")
        return (
            ("layers", match_by_name(passes)) if photos_in(albedo) else ("sintel", _sintel(passes))
        )
    names = {"image": "shadow", "target": "shadow_free", "mask": "mask"}
    found = {role: folder for role, name in names.items() if (folder := subfolder(root, name))}
    if "image" in found and len(found) > 1:
        return "twins" if "target" in found else "masks", match_by_name(found, pair_name)
    if photos := photos_in(root):
        return "textures", [Record(file.name, {"image": file}) for file in photos]
    folders = [entry for entry in children(root) if entry.is_dir()]
    if inner := subfolder(root, split, "training") or (folders[0] if len(folders) == 1 else None):
        return _in_folder(source, inner, split)
    raise DataError(f"{source.location} is in none of the known layouts (see docs/data.md)")


def _in_table(source: DataSource, split: str) -> tuple[str, Iterable[Record]]:
    roles = ("image", "albedo", "shading", "target", "lights", "surfaces", "colours")
    rows = table_records(source, split, (), roles)
    first = next(rows, None)
    kinds = [
        ("renders", "lights", "surfaces", "colours"),
        ("renders", "lights", "surfaces"),
        ("layers", "albedo", "shading"),
        ("layers", "albedo", "image"),
        ("twins", "image", "target"),
    ]
    for kind, *needed in kinds:
        if first and set(needed) <= first.files.keys():
            return kind, (
                Record(row.name, {role: row.files[role] for role in needed}, row.scene)
                for row in chain([first], rows)
            )
    raise DataError(f"{source.location} needs rows with albedo and shading, or image and target")


def _fold(records: list[Record], by: str) -> set[str]:
    """The names on one side of a two-fold split."""
    if by == "image":
        order = np.random.default_rng(0).permutation(len(records))
        return {records[index].name for index in order[: len(records) // 2]}
    scenes = sorted({record.scene or record.name for record in records})
    side = SINTEL_FOLD if "market_2" in scenes else scenes[::2]
    return {record.name for record in records if (record.scene or record.name) in side}


def records(source: DataSource, split: str) -> tuple[str, Iterable[Record]]:
    """The kind of data, and its records for "train" or "test"."""
    source = source.or_mirror(MIRRORS)
    options = source.options
    if source.is_table:
        kind, found = _in_table(source, split)
    else:
        kind, found = _in_folder(source, source.root, options.get("split", split))
    if "scenes" in options:
        found, wanted = list(found), set(options["scenes"].split("+"))
        if unknown := wanted - {record.scene for record in found}:
            raise DataError(f"{source.location} has no scene named {min(unknown)}")
        found = [record for record in found if record.scene in wanted]
    if "fold" in options:
        if options["fold"] not in ("1", "2") or options.get("by", "scene") not in (
            "scene",
            "image",
        ):
            raise DataError(
                f"{source.location}: fold must be 1 or 2, and by must be scene or image"
            )
        found = list(found)
        side, first = _fold(found, options.get("by", "scene")), options["fold"] == "1"
        found = [
            record for record in found if (record.name in side) == (first == (split == "train"))
        ]
    return kind, found


@dataclass(frozen=True)
class Truth:
    """Stored values, taken as linear light, and the pixels where they hold."""

    image: Pixels
    albedo: Pixels
    shading: Pixels
    mask: Pixels


def truth(images: Mapping[str, Pixels]) -> Truth:
    """From the RGB images of one record of Sintel, MIT or layers."""
    floats = {role: as_type(pixels, np.float32) for role, pixels in images.items()}
    if "mask" in floats:  # MIT, whose images each have a scale of their own.
        layers = [floats[role] * floats["mask"] for role in ("image", "albedo", "shading")]
        image, albedo, shading = (x / max(x.max(), np.float32(1e-6)) for x in layers)
        return Truth(image, albedo, shading, floats["mask"][..., 0] > 0.5)
    albedo = floats["albedo"]
    # Sintel's clean pass is not albedo x shading, so the input is rebuilt. Its flow release has no
    # shading, so that is what the clean pass leaves.
    shading = floats.get("shading")
    shading = (
        np.minimum(floats["image"] / np.maximum(albedo, 1e-3), 1) if shading is None else shading
    )
    return Truth(albedo * shading, albedo, shading, cv2.cvtColor(albedo, cv2.COLOR_RGB2GRAY) > 0)
