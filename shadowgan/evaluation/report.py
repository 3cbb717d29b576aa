"""Scores a model, or a folder of another method's results, on a data set's test split."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from shadowgan.evaluation import metrics
from shadowgan.remover import Remover
from shadowgan.training import data
from unshade.data.sources import DataSource, pair_name, photos_in
from unshade.errors import DataError
from unshade.evaluation import shadows
from unshade.evaluation.report import Report
from unshade.photo.pixels import Pixels, as_rgb, white
from unshade.photo.read import read_photo


class Method(NamedTuple):
    run: Callable[[str, Pixels, Pixels | None], tuple[Pixels, Pixels | None]]
    """From an example's name, input and hint, to the result and its matte, if there is one."""
    takes_hints: bool = False


def model_method(model: Remover) -> Method:
    def run(name: str, image: Pixels, hint: Pixels | None) -> tuple[Pixels, Pixels]:
        result = model.remove(image, hint=hint)
        return result.array, result.matte

    return Method(run, model.takes_hints)


def folder_method(folder: Path) -> Method:
    files = {pair_name(Path(file.name).stem): file for file in photos_in(folder)}

    def run(name: str, image: Pixels, hint: Pixels | None) -> tuple[Pixels, None]:
        if name not in files:
            raise DataError(f"{folder} has no result named {name}")
        return read_photo(str(files[name])).pixels, None

    return Method(run)


def _score_masked(report: Report, method: Method, name: str, photo: Pixels, mask: Pixels) -> None:
    """Score a photo that has no target. A model runs again with the mask as its hint."""
    image, shadow = shadows.at_size(photo, 256), shadows.mask_at_size(mask)
    for label, hint in [("result", None), *([("hinted", mask)] if method.takes_hints else [])]:
        result, matte = method.run(name, photo, hint)
        result = shadows.at_size(result, 256)
        found = None if matte is None else shadows.mask_at_size(matte[..., None])
        report.add(label, name, metrics.mask_scores(image, result, shadow, found))
        if hint is None:
            left = np.nan_to_num(abs(shadows.edge_step(result, shadow)))
            report.add_case(-left, [image, result, mask, 4 * np.abs(result - image)])


def score_source(
    method: Method,
    location: str,
    side: int | None = 256,
    only: Collection[str] | None = None,
    match_gain: bool = False,
    no_shadow: bool = False,
) -> Report:
    """The method sees each input at its own size; results are scored at `side`, or as they are."""
    source = data.resolve(DataSource.parse(location, data.KEYS))
    kind = data.kind_of(source)
    if kind in ("objects", "renders"):
        raise DataError(f"{source.location}: {kind} are for training, and cannot be scored")
    if kind == "masks" and (match_gain or no_shadow or not side):
        raise DataError("--size full, --match-gain and --no-shadow need targets, which masks lack")
    split = "validation" if data.has_validation(source) and not source.has("test") else "test"
    report = Report(unsplit=not source.has(source.options.get("split", split)))
    for record in tqdm(data.records(source, split), unit=" images", leave=False, disable=None):
        if only is not None and record.name not in only:
            continue
        files = record.decode()
        if kind == "masks":
            _score_masked(report, method, record.name, files["image"], files["mask"])
            continue
        image, target, mask = files["image"], files["target"], files.get("mask")
        if source.options.get("targets") == "fitted":
            target = cv2.transform(
                target, data.fit_target(image, target, mask) * (1, 1, 1, white(target.dtype))
            )
        image = target if no_shadow else image
        result = as_rgb(method.run(record.name, image, None)[0])
        if not side and result.shape != target.shape:
            raise DataError(
                f"{record.name}: the result is not the target's size, so score it at 256"
            )
        image, result, target = (shadows.at_size(x, side) for x in (image, result, target))
        original = image
        if match_gain:
            image, result = metrics.match_gain(image, target), metrics.match_gain(result, target)
        if mask is None or no_shadow:
            shadow = shadows.shadow_mask(image, target)
        else:
            shadow = shadows.at_size(mask, side)[..., 0] > 0.5
        for label, picture in {"input": image, "result": result}.items():
            scores = metrics.scores(picture, target, shadow)
            scores |= {} if side else metrics.texture(picture, original, target)
            report.add(label, record.name, scores)
        report.add_case(scores["whole PSNR"], [image, result, target, 4 * np.abs(result - target)])
    return report
