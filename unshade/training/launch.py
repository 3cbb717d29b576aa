"""From command-line options to a finished run."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import cv2
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.utils import TorchDynamoPlugin
from huggingface_hub import cached_assets_path
from huggingface_hub.utils import validate_repo_id

from unshade.data.sources import DataSource, hub_errors
from unshade.errors import TrainingError
from unshade.modeling.base import FieldModel
from unshade.training.card import summary
from unshade.training.checkpoint import CHECKPOINT, Checkpoint
from unshade.training.feed import local_processes, own_cores
from unshade.training.loop import Trainer
from unshade.training.options import Change, run_changes
from unshade.training.recipe import BackboneRecipe, Recipe
from unshade.training.task import Task

PATIENCE = timedelta(hours=12)
"""How long processes wait for the first one, which alone decodes the data and validates."""
ADJUSTABLE = ("steps", "minutes", "save_every")
"""The recipe's fields that may change when a run resumes."""


def output_folder(task_class: type[Task], args: argparse.Namespace) -> Path:
    return args.output or Path("runs", f"{task_class.model_class.task}-{args.preset or 'default'}")


def cache_folder(args: argparse.Namespace) -> Path:
    return args.cache or cached_assets_path("unshade")


def check_output(output: Path, args: argparse.Namespace) -> None:
    """Refuse a folder that the run would damage."""
    if not output.exists() or args.overwrite:
        return
    names = {entry.name for entry in output.iterdir() if entry.suffix != ".partial"}
    if names and not (args.resume and CHECKPOINT in names):
        advice = "it holds no checkpoint to resume" if args.resume else "pass --resume to go on"
        raise TrainingError(f"{output} is not empty: {advice}, or --overwrite to start again")


def _changed(
    recipe: Recipe, changes: Sequence[Change], settled: Mapping[str, Any], cause: str
) -> Recipe:
    """`recipe` with the `settled` values and then `changes`, which must not contradict them."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in settled.items()
        if name in vars(recipe)
    }
    if {"steps", "minutes"} & {change.field for change in changes}:
        values |= {"steps": None, "minutes": None}
    for option, name, value in changes:
        if name not in vars(recipe):
            raise TrainingError(f"{option} does not apply to the {recipe.preset} preset")
        if name not in ADJUSTABLE and (was := values.get(name, value)) != value:
            raise TrainingError(f"{option} cannot apply: {cause} {name} {was}, not {value}")
        values[name] = value
    return replace(recipe, **values)


def _new_run(
    task_class: type[Task], recipe: Recipe, changes: Sequence[Change], args: argparse.Namespace
) -> tuple[Recipe, FieldModel]:
    torch.manual_seed(args.seed or recipe.seed)
    if args.init is not None:
        source = None if args.init == "bundled" else args.init
        model = task_class.model_class.from_pretrained(source)
        if (preset := model.config["preset"]) != recipe.preset:
            raise TrainingError(f"--init holds the {preset} preset; pass --preset {preset} too")
        recipe = _changed(recipe.for_fine_tuning(), changes, model.config, "--init's weights have")
        recipe.check()
        return recipe, model
    if args.from_scratch:
        if not isinstance(recipe, BackboneRecipe):
            raise TrainingError(f"--from-scratch does not apply to the {recipe.preset} preset")
        recipe = replace(recipe, frozen_stages=0)  # Random weights are not worth keeping.
    recipe = _changed(recipe, changes, {}, "")
    recipe.check()
    with hub_errors("cannot load the encoder"):
        model = recipe.build_model()
        if not args.from_scratch:
            model.load_imagenet()
    return recipe, model


def _resumed_run(
    task_class: type[Task], recipe: Recipe, changes: Sequence[Change], saved: Checkpoint
) -> tuple[Recipe, FieldModel]:
    """The recipe that the run began with, whatever its preset has since become."""
    began = saved.task, saved.config["preset"]
    if began != (task_class.model_class.task, recipe.preset):
        raise TrainingError(f"cannot resume: the run began as {' --preset '.join(began)}")
    # A field that is newer than the checkpoint had its default. An older one may not say `--init`.
    settled = {name: x for name, x in vars(recipe).items() if name != "fine_tuning"} | saved.recipe
    recipe = _changed(recipe, changes, settled, "the run began with")
    if not (recipe.steps or recipe.minutes):
        raise TrainingError("this checkpoint does not hold its budget; pass --minutes again")
    torch.manual_seed(recipe.seed)
    added = task_class.model_class.added_keys
    config = {key: was for key, (since, was) in added.items() if saved.format_version < since}
    return recipe, task_class.model_class(**config | saved.config)


def _sources(task_class: type[Task], given: Sequence[str], saved: Sequence[str]) -> list[str]:
    """The `--data` arguments. A resumed run keeps its own, and the terms stated in them."""
    sources = [*(given or saved or [task_class.default_source])]
    for index, texts in enumerate(zip(sources, saved, strict=False)):
        now, then = (DataSource.parse(text, task_class.source_keys).options for text in texts)
        if "terms" in then and "terms" not in now:
            sources[index] += f",terms={then['terms']}"
    return sources


def _accelerator(threads: int | None) -> Accelerator:
    accelerator = Accelerator(
        # Each size of image is compiled apart: inductor fails on these networks at a symbolic size.
        dynamo_plugin=TorchDynamoPlugin(dynamic=False),
        kwargs_handlers=[InitProcessGroupKwargs(timeout=PATIENCE)],
    )
    if accelerator.mixed_precision == "fp16":
        raise TrainingError("fp16 overflows in these networks; use --mixed_precision bf16")
    if local_processes() > 1 and accelerator.num_processes == 1:
        raise TrainingError("these processes are not connected; on a CPU, set ACCELERATE_USE_CPU=1")
    torch.set_num_threads(threads or own_cores())  # `accelerate launch` would leave it at one.
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    return accelerator


def launch(
    task_class: type[Task],
    presets: Mapping[str, Recipe],
    args: argparse.Namespace,
    task_changes: Sequence[Change] = (),
) -> None:
    """Train as the options say. Whatever can be refused is refused before the data is decoded."""
    output, changes = output_folder(task_class, args), [*run_changes(args), *task_changes]
    check_output(output, args)
    if args.push_to_hub:
        with hub_errors("--push-to-hub"):
            validate_repo_id(args.push_to_hub)
    accelerator = _accelerator(args.threads)
    saved = Checkpoint.read(output) if args.resume and (output / CHECKPOINT).exists() else None
    preset = presets[args.preset or (saved.config["preset"] if saved else "default")]
    if saved:
        recipe, model = _resumed_run(task_class, preset, changes, saved)
    else:
        recipe, model = _new_run(task_class, preset, changes, args)
    sources = _sources(task_class, args.data, saved.sources if saved else [])
    with accelerator.local_main_process_first():
        task = task_class(recipe, sources, cache_folder(args))
    progress = Trainer(task, model, output, accelerator, saved).train()
    if accelerator.is_main_process:
        print(summary(output, progress, recipe))
        if args.push_to_hub:
            with hub_errors(f"the model is in {output}, but could not be uploaded"):
                print(task_class.model_class.from_pretrained(output).push_to_hub(args.push_to_hub))
