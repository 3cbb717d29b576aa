"""The command-line options of every training run."""

import argparse
from pathlib import Path

from unshade.cli.arguments import number


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, number(int, 1)
    add("--preset", choices=("default", "paper"), default="default")
    add("--data", action="extend", nargs="+", metavar="SOURCE", help="LOCATION[,weight=W,...]")
    add("--output", type=Path, metavar="DIR", help="default: runs/TASK-PRESET")
    add("--steps", type=count, help="the budget in steps (default: the preset's)")
    add("--minutes", type=number(float, 1e-3), help="the budget in minutes")
    add("--batch-size", type=count, dest="batch", help="images per step and process")
    add("--size", type=number(int, 32), help="the side of training images")
    add("--width", type=number(int, 2), help="channels of the paper's network")
    add("--encoder", metavar="TIMM_NAME", help="the default network's encoder")
    add("--frozen-stages", type=number(int, 0, 3), metavar="N", help="of the encoder, not trained")
    add("--train-depthwise", action="store_true", default=None, help="in the encoder; for a GPU")
    add("--reuse", type=count, metavar="N", help="use each example in N steps; for a GPU")
    add("--rate", type=number(float, 0), help="the generator's learning rate")
    add("--adversarial", type=number(float, 0), metavar="WEIGHT", help="0 trains no discriminator")
    add("--validation", type=number(float, 0, 0.9), metavar="SHARE", help="of scenes held out")
    add("--seed", type=number(int, 0), default=0)
    add(
        "--init",
        nargs="?",
        const="bundled",
        metavar="WEIGHTS",
        help="fine-tune: bundled, a folder or a Hub id",
    )
    add("--from-scratch", action="store_true", help="do not download the encoder's weights")
    add("--save-every", type=count, default=500, metavar="STEPS", help="validate and checkpoint")
    add(
        "--cache",
        type=Path,
        metavar="DIR",
        help="for decoded images (default: Hugging Face's cache)",
    )
    add("--threads", type=count, help="per process (default: its share of the cores)")
    add("--push-to-hub", metavar="REPO", help="upload the finished model")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on from DIR's checkpoint")
    existing.add_argument("--overwrite", action="store_true", help="replace the run in DIR")
