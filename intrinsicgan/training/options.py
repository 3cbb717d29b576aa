"""Train the intrinsic decomposer."""

import argparse

from unshade.cli.arguments import needs_extra
from unshade.training.options import add_run_options


def add_options(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser)
    parser.add_argument(
        "--cross-validate",
        choices=("scene", "image"),
        help="train and score both folds of the first source, split this way",
    )
    parser.set_defaults(run=train)


def train(args: argparse.Namespace) -> None:
    with needs_extra("train"):
        from intrinsicgan.training.folds import cross_validate
        from intrinsicgan.training.presets import PRESETS
        from intrinsicgan.training.task import IntrinsicTask
        from unshade.training.launch import launch

    if args.cross_validate:
        cross_validate(args)
    else:
        launch(IntrinsicTask, PRESETS, args)
