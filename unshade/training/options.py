"""The command-line options of every training run. It imports nothing heavy."""

import argparse
from pathlib import Path
from typing import NamedTuple

from unshade.cli.arguments import number

SETTINGS = (
    *("steps", "minutes", "batch_size", "rate", "adversarial", "validation", "seed", "save_every"),
    *("width", "encoder", "encoder_rate", "frozen_stages", "train_depthwise", "train_batch_norm"),
    "reuse",
)
"""The options that set the recipe's field of the same name."""


class Change(NamedTuple):
    """A value that an option gives to one of the recipe's fields."""

    option: str
    field: str
    value: object


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, number(int, 1)
    add("--preset", choices=("default", "paper"))
    add("--data", action="extend", nargs="+", metavar="SOURCE", help="LOCATION[,weight=W,...]")
    add("--output", type=Path, metavar="DIR", help="default: runs/TASK-PRESET")
    add("--steps", type=count, help="the budget in steps (default: the preset's)")
    add("--minutes", type=number(float, 1e-3), help="the budget in minutes")
    add("--batch-size", type=count, help="images per step and process")
    add("--size", type=number(int, 32), help="the side of training images")
    add("--width", type=number(int, 2), help="channels of the paper's network")
    add("--encoder", metavar="TIMM_NAME", help="the default network's encoder")
    add("--encoder-rate", type=number(float, 0, 1), metavar="SHARE", help="of --rate (default 0.4)")
    add("--frozen-stages", type=number(int, 0, 3), metavar="N", help="of the encoder, not trained")
    add("--train-depthwise", action="store_true", default=None, help="in the encoder; for a GPU")
    add("--train-batch-norm", action="store_true", default=None, help="with --init; for much data")
    add("--reuse", type=count, metavar="N", help="use each example in N steps; for a GPU")
    add("--rate", type=number(float, 0), help="the generator's learning rate")
    add("--adversarial", type=number(float, 0), metavar="WEIGHT", help="0 trains no discriminator")
    add("--validation", type=number(float, 0, 0.9), metavar="SHARE", help="of scenes held out")
    add("--seed", type=number(int, 0))
    add("--save-every", type=count, metavar="STEPS", help="validate and checkpoint")
    add("--cache", type=Path, metavar="DIR", help="for decoded images (default: Hugging Face's)")
    add("--threads", type=count, help="per process (default: its share of the cores)")
    add("--push-to-hub", metavar="REPO", help="upload the finished model")
    add = parser.add_mutually_exclusive_group().add_argument
    weights = "fine-tune: bundled, a folder or a Hub id"
    add("--init", nargs="?", const="bundled", metavar="WEIGHTS", help=weights)
    add("--from-scratch", action="store_true", help="do not download the encoder's weights")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--resume", action="store_true", help="go on from DIR's checkpoint")
    add("--overwrite", action="store_true", help="replace the run in DIR")


def run_changes(args: argparse.Namespace) -> list[Change]:
    """What the options of `add_run_options` ask of the recipe."""
    changes = [Change(f"--{x.replace('_', '-')}", x, getattr(args, x)) for x in SETTINGS]
    changes.append(Change("--size", "sides", args.size and ((0.0, args.size),)))
    changes.append(Change("--init", "fine_tuning", None if args.init is None else True))
    return [change for change in changes if change.value is not None]
