"""Pairs of photos with and without a shadow: SRD, ISTD, ISTD+, tables, and users' own folders."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from unshade.data.sources import (
    CUTOUT,
    DataSource,
    Record,
    match_by_name,
    pair_name,
    subfolder,
    table_records,
)
from unshade.errors import DataError
from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.views import BUFFERS

KEYS = ("image", "target", "mask", "name", "targets", "kind", "labels")
KINDS = ("pairs", "masks", "photos", "objects", "renders")
TERMS = {
    "srd": "SRD: Qu, Tian, He, Tang and Lau, CVPR 2017. No licence stated.",
    "istd": "ISTD: Wang, Li and Yang, CVPR 2018. Research and non-commercial use only.",
}
MIRRORS = {
    "srd": DataSource("Donghyun99/SRD"),
    "istd": DataSource("Donghyun99/ISTD"),
    "istd+": DataSource("Donghyun99/ISTD", {"targets": "fitted"}),
}


def resolve(source: DataSource) -> DataSource:
    """Replace a data set's short name with its Hub mirror."""
    if source.options.get("targets", "plain") not in ("plain", "official", "fitted"):
        raise DataError(f"{source.location}: targets must be plain, official or fitted")
    if kind_of(source) not in KINDS:
        raise DataError(f"{source.location}: kind must be one of {', '.join(KINDS)}")
    return source.or_mirror(MIRRORS)


def kind_of(source: DataSource) -> str:
    return source.options.get("kind", "pairs")


def terms(source: DataSource) -> str:
    return next(
        (text for name, text in TERMS.items() if name in source.label.lower()), "Not stated."
    )


def _singles(source: DataSource, split: str, roles: tuple[str, ...]) -> Iterable[Record]:
    """Records in which one image plays every role."""
    if source.is_table:
        found = table_records(source, split, ("image",))
    else:
        found = iter(match_by_name({"image": source.root}))
    return (Record(r.name, dict.fromkeys(roles, r.files["image"]), r.scene) for r in found)


def records(source: DataSource, split: str) -> Iterable[Record]:
    """Records with an `image`, a `target` and, where the data set has one, a `mask`.

    With `kind=masks` there is no target, unless `target=` names a folder of rough ones. A photo
    with no shadow is its own target. An object has a cut-out; a render, its buffers.
    """
    if (kind := kind_of(source)) == "renders":
        return table_records(source, split, BUFFERS)
    if kind in ("photos", "objects"):
        return _singles(source, split, ("image", "target") if kind == "photos" else (CUTOUT,))
    needed: tuple[str, ...] = ("image", "mask" if kind == "masks" else "target")
    if kind == "masks" and "target" in source.options:
        needed += ("target",)
    official = source.options.get("targets") == "official"
    if source.is_table:
        if official:
            raise DataError(
                f"{source.location}: a table has no official targets; use targets=fitted"
            )
        return table_records(source, split, needed, ("mask",))
    split = source.options.get("split", split)
    folder = source.folder(split) or source.root
    fixed = [f"{split}_C_fixed_{kind}" for kind in ("official", "ours")]
    names = {
        "image": ["shadow", "input", "image", f"{split}_A"],
        "target": fixed if official else ["shadow_free", "target", f"{split}_C", *fixed],
        "mask": ["mask", f"{split}_B"],
    }
    folders = {}
    for role in dict.fromkeys((*needed, "mask")):
        choices = [source.options[role]] if role in source.options else names[role]
        if found := subfolder(folder, *choices):
            folders[role] = found
        elif role in needed or role in source.options:
            raise DataError(f"{folder} has no folder of {role}s: expected {' or '.join(choices)}")
    matched = match_by_name(folders, pair_name)
    is_istd = folders["image"].name.lower() == f"{split}_a"
    return [*map(with_istd_scene, matched)] if is_istd else matched


def with_istd_scene(record: Record) -> Record:
    """ISTD names its files SCENE-NUMBER."""
    scene, dash, _ = record.name.partition("-")
    return replace(record, scene=scene) if dash and not record.scene else record


def has_validation(source: DataSource) -> bool:
    """Whether photos with masks come with a folder to hold out, and no other split was named."""
    in_folders = kind_of(source) == "masks" and not source.is_table
    return in_folders and "split" not in source.options and source.has("validation")


def _lit_samples(image: Pixels, target: Pixels, mask: Pixels | None) -> tuple[Pixels, Pixels]:
    """Matching colours of the two photos, from well outside the shadow."""

    def small(pixels: Pixels) -> Pixels:
        return as_type(cv2.resize(pixels, (96, 96), interpolation=cv2.INTER_AREA), np.float32)

    image, target = small(image), small(target)
    lit = (target - image).mean(2) < 15 / 255 if mask is None else small(mask[..., 0]) < 0.5
    lit = cv2.erode(lit.astype(np.uint8), np.ones((5, 5), np.uint8)).astype(bool)
    return image[lit], target[lit]


def fit_target(image: Pixels, target: Pixels, mask: Pixels | None) -> Pixels:
    """The 3x4 colour transform that fits the target to the input on lit pixels, as ISTD+ does."""
    wanted, given = _lit_samples(image, target, mask)
    transform = np.eye(3, 4, dtype=np.float32)
    for c in range(3 if len(given) > 200 else 0):
        if given[:, c].std() > 0.01:
            transform[c, c], transform[c, 3] = np.polyfit(given[:, c], wanted[:, c], 1)
        else:
            transform[c, c] = np.median((wanted[:, c] + 1e-3) / (given[:, c] + 1e-3))
    return transform
