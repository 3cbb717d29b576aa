"""Train the shadow remover."""

import argparse

from unshade.cli.arguments import needs_extra
from unshade.training.options import Change, add_run_options

DILATED = ("attention", "autoencoder")
CONTRIBUTIONS = (*(f"dilated-{part}" for part in DILATED), "critic-attention")


def add_options(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser)
    add = parser.add_argument
    add("--perceptual", metavar="TIMM_NAME", help="the perceptual loss's network, or none")
    add("--without", nargs="+", choices=CONTRIBUTIONS, help="paper's ablation")
    add("--no-synthesis", action="store_true", help="train on the given pairs alone")
    parser.set_defaults(run=train, without=[])


def train(args: argparse.Namespace) -> None:
    with needs_extra("train"):
        from shadowgan.training.presets import PRESETS
        from shadowgan.training.task import ShadowTask
        from unshade.training.launch import launch

    changes = []
    if (kept := tuple(x for x in DILATED if f"dilated-{x}" not in args.without)) != DILATED:
        changes.append(Change("--without", "dilated", kept))
    if "critic-attention" in args.without:
        changes.append(Change("--without", "discriminator_attention", False))
    if args.no_synthesis:
        changes.append(Change("--no-synthesis", "synthesis", False))
    if name := args.perceptual:
        changes.append(Change("--perceptual", "perceptual", None if name == "none" else name))
    launch(ShadowTask, PRESETS, args, changes)
