"""From command-line options to a finished run."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import torch
from accelerate import Accelerator
from huggingface_hub import cached_assets_path

from unshade.errors import TrainingError
from unshade.threads import usable_cores
from unshade.training.loop import CHECKPOINT, Run, Trainer, check_output
from unshade.training.state import resumed_recipe
from unshade.training.task import Recipe, Task


def adjust(task: str, recipe: Recipe, args: argparse.Namespace) -> Recipe:
    """The preset, or the recipe of the run being resumed, changed by the options given."""
    if args.init is not None:
        recipe = replace(recipe, late_losses={})  # They wait for weights that have learnt the rest.
    if args.resume and (checkpoint := output_folder(task, args) / CHECKPOINT).exists():
        recipe = resumed_recipe(checkpoint, recipe)

    def given(*names: str) -> dict[str, object]:
        return {name: getattr(args, name) for name in names if getattr(args, name) is not None}

    if args.size and args.size % (multiple := 32 if args.preset == "default" else 4):
        raise TrainingError(f"--size must be a multiple of {multiple}")
    if args.frozen_stages and args.preset != "default":
        raise TrainingError("--frozen-stages applies to --preset default")
    changes = given("steps", "batch", "rate", "adversarial", "validation")
    changes |= given("frozen_stages", "train_depthwise", "reuse")
    if args.from_scratch and args.init is None:
        changes.setdefault("frozen_stages", 0)  # Random weights are not worth keeping.
    if args.minutes and not args.steps:
        changes["steps"] = sys.maxsize
    if args.size:
        changes["sides"] = ((0.0, args.size),)
    model = {**recipe.model, **given("width", "encoder")}
    recipe = replace(recipe, model=model, **changes)  # type: ignore[arg-type]
    if recipe.batch % recipe.reuse:
        raise TrainingError(f"the batch size, {recipe.batch}, must be a multiple of --reuse")
    return recipe


def output_folder(task: str, args: argparse.Namespace) -> Path:
    return args.output or Path("runs", f"{task}-{args.preset}")


def launch(task_class: type[Task], recipe: Recipe, args: argparse.Namespace) -> None:
    output = output_folder(task_class.model_class.task, args)
    init = "" if args.init == "bundled" else args.init
    run = Run(
        output=output,
        minutes=args.minutes,
        seed=args.seed,
        init=init,
        imagenet=not args.from_scratch,
        resume=args.resume,
        overwrite=args.overwrite,
        save_every=args.save_every,
    )
    check_output(run)
    accelerator = Accelerator()
    if accelerator.mixed_precision == "fp16":
        raise TrainingError("fp16 overflows in these networks; use --mixed_precision bf16")
    neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if neighbours > 1 and accelerator.num_processes == 1:
        raise TrainingError("these processes are not connected; on a CPU, set ACCELERATE_USE_CPU=1")
    # `accelerate launch` would leave a CPU run with a single thread.
    torch.set_num_threads(args.threads or max(1, usable_cores() // neighbours))
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    with accelerator.local_main_process_first():
        task = task_class(recipe, args.data, args.cache or cached_assets_path("unshade"))
    progress = Trainer(task, run, accelerator).train()
    if accelerator.is_main_process:
        print(f"{output} holds the weights of step {progress.best_step}.")
        if args.push_to_hub:
            print(task_class.model_class.from_pretrained(output).push_to_hub(args.push_to_hub))
