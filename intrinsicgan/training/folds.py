"""Two-fold cross-validation, as the paper reports it."""

import argparse
from collections.abc import Sequence

from accelerate import PartialState

from intrinsicgan.evaluation.report import records_to_score, score_source
from intrinsicgan.model import IntrinsicGAN
from intrinsicgan.training import data
from intrinsicgan.training.presets import PRESETS
from intrinsicgan.training.task import IntrinsicTask
from unshade.data.cache import CACHE_SIDE, cache_records
from unshade.data.sources import DataSource
from unshade.errors import TrainingError
from unshade.evaluation.report import Report
from unshade.training.launch import cache_folder, check_output, launch, output_folder
from unshade.training.options import Change


def _fold_options(args: argparse.Namespace, fold: int) -> argparse.Namespace:
    """The options of one fold's run, once it is sure that the run can be trained and scored."""
    first, *others = args.data or [IntrinsicTask.default_source]
    if args.push_to_hub:
        raise TrainingError("--cross-validate makes two models; publish one afterwards")
    if args.validation or DataSource.parse(first, data.KEYS).options.keys() & {"fold", "by"}:
        raise TrainingError("--cross-validate sets --validation, fold and by itself")
    text = f"{first},fold={fold},by={args.cross_validate}"
    source, output = DataSource.parse(text, data.KEYS), output_folder(IntrinsicTask, args)
    check_output(output / f"fold-{fold}", args)
    for _, records in (records_to_score(source), data.records(source, "train")):
        if not (found := list(records)):
            raise TrainingError(f"{first} is too small to split in two by {args.cross_validate}")
        cache_records(found, cache_folder(args), CACHE_SIDE)  # Names any file that is damaged.
    changes = {"data": [text, *others], "output": output / f"fold-{fold}", "validation": 0}
    return argparse.Namespace(**vars(args) | changes)


def cross_validate(args: argparse.Namespace, changes: Sequence[Change]) -> None:
    """Each half trains in full, with nothing held out, and is scored on the other half."""
    report = Report()
    for fold in [_fold_options(args, number) for number in (1, 2)]:
        launch(IntrinsicTask, PRESETS, fold, changes)
        if PartialState().is_main_process:
            model = IntrinsicGAN.from_pretrained(fold.output, device=PartialState().device)
            for method, scores in score_source(model, fold.data[0]).means().items():
                report.add(method, fold.output.name.replace("-", " "), scores)
    if PartialState().is_main_process:
        report.save(output_folder(IntrinsicTask, args) / "cross-validation.json")
        print(report.table("folds"))
