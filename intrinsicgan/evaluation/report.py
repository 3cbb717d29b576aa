"""Scores a model beside the baselines that need no learning."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from tqdm import tqdm

from intrinsicgan.decomposer import Decomposer
from intrinsicgan.evaluation import metrics
from intrinsicgan.training import data
from unshade.data.sources import DataSource, Record
from unshade.errors import DataError
from unshade.evaluation.report import Report
from unshade.photo.color import decode, encode
from unshade.photo.pixels import Pixels

Method = Callable[[Pixels], metrics.Layers]
"""From a linear image to its layers."""


def _score_layers(report: Report, methods: dict[str, Method], record: Record, mit: bool) -> None:
    truth = data.truth(record.decode())
    if not truth.mask.any():
        raise DataError(f"{record.name}: its albedo is black everywhere")
    target = truth.albedo, truth.shading
    for name, method in methods.items():
        layers = method(truth.image)
        scores = metrics.scores(layers, target, truth.mask, mit)
        report.add(name, record.name, scores)
        if name == "model":
            albedo, shading = (x * truth.mask[..., None] for x in layers)
            pictures = [
                metrics.scaled(albedo, target[0]),
                target[0],
                metrics.scaled(shading, target[1]),
                target[1],
            ]
            report.add_case(-scores["albedo si-MSE"], [truth.image, *pictures])


def _score_photos(report: Report, methods: dict[str, Method], record: Record) -> None:
    """What is left of a real shadow in the albedo, by the photo's twin or mask or both."""
    files = record.decode()
    photos = [files[role] for role in ("image", "target") if role in files]
    for name, method in methods.items():
        albedos = [encode(method(decode(photo))[0], np.float32) for photo in photos]
        scores = metrics.twin_scores(photos, albedos) if "target" in files else {}
        if "mask" in files:
            scores |= metrics.mask_scores(photos[0], albedos[0], files["mask"])
        report.add(name, record.name, scores)
        if name == "model":
            left = scores.get("albedo twin MSE", scores.get("albedo edge step", 0))
            report.add_case(-left, [*photos, *albedos])


def records_to_score(source: DataSource) -> tuple[str, Iterable[Record]]:
    """The kind of data, and the records of its test split."""
    kind, records = data.records(source, "test")
    if kind in ("renders", "textures"):
        raise DataError(
            f"{source.location} is for training; score on Sintel, MIT, layers or shadows"
        )
    return kind, records


def score_source(model: Decomposer, location: str) -> Report:
    def learnt(image: Pixels) -> metrics.Layers:
        parts = model.decompose(encode(image, np.float32))
        return parts.albedo, parts.shading

    methods: dict[str, Method] = {
        name: partial(metrics.power_rule, power=power) for name, power in metrics.BASELINES.items()
    }
    methods["model"] = learnt
    source = DataSource.parse(location, data.KEYS).or_mirror(data.MIRRORS)
    kind, records = records_to_score(source)
    chosen = kind == "mit" or source.options.keys() & {"fold", "scenes"}
    report = Report(unsplit=not (chosen or source.has(source.options.get("split", "test"))))
    for record in tqdm(records, unit=" images", leave=False, disable=None):
        if kind in ("twins", "masks"):
            _score_photos(report, methods, record)
        else:
            _score_layers(report, methods, record, mit=kind == "mit")
    return report
