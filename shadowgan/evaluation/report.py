"""Scores a model, or a folder of another method's results, on a data set's test pairs."""

from collections.abc import Callable, Collection
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from shadowgan.evaluation import metrics
from shadowgan.model import ShadowGAN
from shadowgan.training import data
from unshade.data.sources import DataSource, pair_name, photos_in
from unshade.errors import DataError
from unshade.evaluation.report import Report
from unshade.photo.pixels import Pixels, as_rgb, white
from unshade.photo.read import read_photo

Method = Callable[[str, Pixels], Pixels]
"""From a pair's name and input to the result."""


def model_method(model: ShadowGAN) -> Method:
    return lambda name, image: model.remove(image).array


def folder_method(folder: Path) -> Method:
    files = {pair_name(Path(file.name).stem): file for file in photos_in(folder)}

    def result(name: str, image: Pixels) -> Pixels:
        if name not in files:
            raise DataError(f"{folder} has no result named {name}")
        return read_photo(str(files[name])).pixels

    return result


def score_source(
    method: Method,
    location: str,
    side: int | None = 256,
    only: Collection[str] | None = None,
    match_gain: bool = False,
    no_shadow: bool = False,
) -> Report:
    """The method sees each input at its own size; results are scored at `side`, or as they are."""
    source, report = data.resolve(DataSource.parse(location, data.KEYS)), Report()
    for record in tqdm(data.records(source, "test"), unit=" pairs", leave=False, disable=None):
        if only is not None and record.name not in only:
            continue
        files = record.decode()
        image, target, mask = files["image"], files["target"], files.get("mask")
        if source.options.get("targets") == "fitted":
            target = cv2.transform(
                target, data.fit_target(image, target, mask) * (1, 1, 1, white(target.dtype))
            )
        image = target if no_shadow else image
        result = as_rgb(method(record.name, image))
        if not side and result.shape != target.shape:
            raise DataError(
                f"{record.name}: the result is not the target's size, so score it at 256"
            )
        image, result, target = (metrics.at_size(x, side) for x in (image, result, target))
        if match_gain:
            image, result = metrics.match_gain(image, target), metrics.match_gain(result, target)
        if mask is None or no_shadow:
            shadow = metrics.shadow_mask(image, target)
        else:
            shadow = metrics.at_size(mask, side)[..., 0] > 0.5
        scores = metrics.scores(result, target, shadow)
        report.add("input", record.name, metrics.scores(image, target, shadow))
        report.add("result", record.name, scores)
        report.add_case(scores["whole PSNR"], [image, result, target, 4 * np.abs(result - target)])
    return report
