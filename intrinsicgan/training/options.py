"""Train the intrinsic decomposer."""

import argparse

from unshade.errors import TrainingError


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cross-validate",
        choices=("scene", "image"),
        help="train and score both folds of the first source, split this way",
    )


def train(args: argparse.Namespace) -> None:
    from intrinsicgan.training.presets import PRESETS
    from intrinsicgan.training.task import IntrinsicTask
    from unshade.training.launch import adjust, launch

    args.data = args.data or ["sintel"]
    if args.cross_validate:
        return _cross_validate(args)
    launch(IntrinsicTask, adjust("intrinsic", PRESETS[args.preset], args), args)


def _cross_validate(args: argparse.Namespace) -> None:
    """Each half trains in full, with nothing held out, and is scored on the other half."""
    from accelerate import PartialState

    from intrinsicgan.evaluation.report import score_source
    from intrinsicgan.model import IntrinsicGAN
    from unshade.evaluation.report import Report
    from unshade.training.launch import output_folder

    if args.push_to_hub:
        raise TrainingError(
            "--cross-validate makes two models; publish the one you want afterwards"
        )
    output, folds = output_folder(IntrinsicGAN.task, args), {}
    for fold in (1, 2):
        source, folder = (
            f"{args.data[0]},fold={fold},by={args.cross_validate}",
            output / f"fold-{fold}",
        )
        changes = {"data": [source, *args.data[1:]], "output": folder, "validation": 0}
        train(argparse.Namespace(**vars(args) | changes | {"cross_validate": None}))
        if PartialState().is_main_process:
            model = IntrinsicGAN.from_pretrained(folder, device=PartialState().device)
            folds[f"fold {fold}"] = score_source(model, source).means()
    if folds:
        report = Report()
        for name, means in folds.items():
            for method, scores in means.items():
                report.add(method, name, scores)
        report.save(output / "cross-validation.json")
        print(report.table("folds"))
