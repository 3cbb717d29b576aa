"""Train the shadow remover."""

import argparse
from dataclasses import replace

from unshade.errors import TrainingError

CONTRIBUTIONS = ("dilated-attention", "dilated-autoencoder", "critic-attention")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--perceptual", metavar="TIMM_NAME", help="the perceptual loss's network, or none")
    add("--without", nargs="+", choices=CONTRIBUTIONS, default=[], help="the paper's ablation")
    add("--no-synthesis", action="store_true", help="train on the given pairs alone")


def train(args: argparse.Namespace) -> None:
    from shadowgan.training.presets import PRESETS
    from shadowgan.training.task import ShadowTask
    from unshade.training.launch import adjust, launch

    recipe = adjust("shadow", PRESETS[args.preset], args)
    model, options = dict(recipe.model), dict(recipe.options)
    if args.preset == "paper":
        parts = ("attention", "autoencoder")
        model["dilated"] = [part for part in parts if f"dilated-{part}" not in args.without]
        model["size"] = recipe.side(1)  # It learns one scale, so it must see photos at that scale.
    elif args.without:
        raise TrainingError("--without applies to --preset paper")
    options["critic_attention"] = "critic-attention" not in args.without
    options["synthesis"] &= not args.no_synthesis
    if args.perceptual:
        options["perceptual"] = None if args.perceptual == "none" else args.perceptual
    args.data = args.data or ["srd"]
    launch(ShadowTask, replace(recipe, model=model, options=options), args)
