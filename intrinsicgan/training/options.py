"""Train the intrinsic decomposer."""

import argparse

from unshade.cli.arguments import needs_extra, number
from unshade.training.options import Change, add_run_options


def add_options(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser)
    parser.add_argument(
        "--cross-validate",
        choices=("scene", "image"),
        help="train and score both folds of the first source, split this way",
    )
    parser.add_argument(
        "--kept-contrast",
        type=number(float, 0, 1),
        metavar="SHARE",
        help="the least of real photos' contrast that their albedo keeps",
    )
    parser.set_defaults(run=train)


def train(args: argparse.Namespace) -> None:
    with needs_extra("train"):
        from intrinsicgan.training.folds import cross_validate
        from intrinsicgan.training.presets import PRESETS
        from intrinsicgan.training.task import IntrinsicTask
        from unshade.training.launch import launch

    kept = args.kept_contrast
    changes = [] if kept is None else [Change("--kept-contrast", "kept_contrast", kept)]
    if args.cross_validate:
        cross_validate(args, changes)
    else:
        launch(IntrinsicTask, PRESETS, args, changes)
