"""One loop for both tasks and all presets."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from unshade.errors import TrainingError
from unshade.evaluation.sheet import contact_sheet
from unshade.modeling.hub import FILES
from unshade.photo.write import write_photo
from unshade.training.card import training_record
from unshade.training.feed import Feed
from unshade.training.state import Progress, State
from unshade.training.step import Learner
from unshade.training.task import Task, Tensors

CHECKPOINT = "checkpoint.pt"
MAX_BAD_STEPS = 20


@dataclass(frozen=True)
class Run:
    output: Path
    minutes: float | None = None
    """A budget in time. The schedule follows whichever of this and the steps is further along."""
    seed: int = 0
    init: str | None = None
    """Weights to fine-tune: a folder, a Hub id, or "" for the bundled ones."""
    imagenet: bool = True
    resume: bool = False
    overwrite: bool = False
    save_every: int = 500


def check_output(run: Run) -> None:
    """Refuse, before any slow work, a folder that the run would damage."""
    if not run.output.exists() or run.overwrite:
        return
    names = {entry.name for entry in run.output.iterdir() if entry.suffix != ".partial"}
    if names and not (run.resume and CHECKPOINT in names):
        advice = "it holds no checkpoint to resume" if run.resume else "pass --resume to go on"
        raise TrainingError(f"{run.output} is not empty: {advice}, or --overwrite to start again")


class Trainer:
    def __init__(self, task: Task, run: Run, accelerator: Accelerator) -> None:
        self.task, self.recipe, self.run, self.accelerator = task, task.recipe, run, accelerator
        self.checkpoint = run.output / CHECKPOINT
        resuming = run.resume and self.checkpoint.exists()
        torch.manual_seed(run.seed)
        if run.init is not None:
            model = task.model_class.from_pretrained(run.init or None)
            if model.config["preset"] != self.recipe.model["preset"]:
                raise TrainingError(
                    f"--init holds the {model.config['preset']} preset; pass it too"
                )
        else:
            model = task.model_class(**self.recipe.model)
            if run.imagenet and not resuming:
                model.load_imagenet()
        if self.recipe.train_depthwise:
            model.requires_grad_(True)
        if self.recipe.frozen_stages:
            model.network.get_submodule("backbone").freeze(self.recipe.frozen_stages)  # type: ignore[operator]
        critic = self._place(task.build_critic()).train() if self.recipe.adversarial else None
        self.state = State(self._place(model).train(), critic, self.recipe)
        frozen = self._place(task.frozen_networks()).eval().requires_grad_(False)
        if resuming:
            self.state.load(self.checkpoint, self._settings())
        self.learner = Learner(task, self.state, frozen, accelerator)
        self.feed = Feed(task, run.seed, accelerator)

    def _place(self, module: Any) -> Any:
        return module.to(self.accelerator.device, memory_format=torch.channels_last)

    def _settings(self) -> dict[str, Any]:
        """What must not change when a run resumes. The budget may."""
        recipe = {name: value for name, value in asdict(self.recipe).items() if name != "steps"}
        data = [(pool.kind, len(pool.train), pool.source.weight) for pool in self.task.pools]
        return {"task": self.state.model.task, **recipe, "data": data, "seed": self.run.seed}

    def _fraction(self) -> float:
        progress = self.state.progress
        fraction = progress.step / self.recipe.steps
        if self.run.minutes:
            fraction = max(fraction, progress.seconds / 60 / self.run.minutes)
            fraction = broadcast_object_list([fraction])[0]  # Clocks differ between processes.
        return fraction

    def _batches(self) -> Iterator[tuple[float, Tensors]]:
        """The fraction done and the batch for each step."""
        recipe, fraction = self.recipe, self._fraction()
        # Batches are made ahead: on a budget in time, a change of size comes a few steps late.
        steps = count(self.state.progress.step)
        batches = self.feed.batches(
            (n, recipe.side(max(fraction, n / recipe.steps))) for n in steps
        )
        while (fraction := self._fraction()) < 1:
            yield fraction, next(batches)

    def _save(self, log: SummaryWriter) -> None:
        """Validate, publish the averaged weights if they are the best so far, and checkpoint."""
        state, progress = self.state, self.state.progress
        held_out = any(pool.held_out for pool in self.task.pools)
        merit, scores, rows = (
            self.task.validate(state.average) if held_out else (progress.step, {}, [])
        )
        for name, score in scores.items():
            log.add_scalar(f"validation/{name}", score, progress.step)
        if rows:
            sheet = contact_sheet(rows)
            log.add_image("samples", sheet, progress.step, dataformats="HWC")
            write_photo(sheet, self.run.output / "logs" / f"samples-{progress.step:07}.jpg")
            shown = ", ".join(f"{name} {score:.4g}" for name, score in scores.items())
            tqdm.write(f"step {progress.step}, {progress.seconds / 60:.1f} min: {shown}")
        if not np.isfinite(merit):
            raise TrainingError("validation scores are not finite; the last checkpoint is intact")
        if progress.best_merit is None or merit >= progress.best_merit:
            progress.best_merit, progress.best_step, progress.best_scores = (
                merit,
                progress.step,
                scores,
            )
            record = training_record(
                self.task, progress, self.run.seed, self.run.init is not None, self.accelerator
            )
            state.average.card = state.average.new_card(record)
            state.average.save_pretrained(self.run.output)
        state.save(self.checkpoint, self._settings())

    def _open_output(self) -> SummaryWriter:
        output = self.run.output
        if self.run.overwrite:
            shutil.rmtree(output / "logs", ignore_errors=True)
            for name in (*FILES, CHECKPOINT):
                (output / name).unlink(missing_ok=True)
        for partial in output.glob(".*.partial"):
            partial.unlink()
        if not self.checkpoint.exists():
            self.state.save(self.checkpoint, self._settings())
        return SummaryWriter(output / "logs", purge_step=self.state.progress.step + 1)

    def train(self) -> Progress:
        progress, main = self.state.progress, self.accelerator.is_main_process
        self.accelerator.wait_for_everyone()
        log = self._open_output() if main else None
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        bar = tqdm(
            total=1, initial=self._fraction(), bar_format=layout, disable=None if main else True
        )
        saved, bad_steps, clock = progress.step, 0, time.perf_counter()
        for fraction, batch in self._batches():
            waited = time.perf_counter() - clock
            factor = self.recipe.rate_factor(progress.step, fraction)
            self.state.set_rates(factor)
            losses = self.learner.step(batch)
            bad_steps = 0 if losses else bad_steps + 1
            if bad_steps == MAX_BAD_STEPS:
                raise TrainingError(
                    f"the loss was not finite for {MAX_BAD_STEPS} steps, up to {progress.step}; "
                    "the last checkpoint is intact. Start again with a lower --rate"
                )
            took = time.perf_counter() - clock
            progress.step += 1
            progress.seconds += took
            if log and losses:
                values = {f"loss/{name}": loss for name, loss in losses.items()}
                bar.set_postfix(step=progress.step, loss=sum(values.values()), refresh=False)
                bar.update(fraction - bar.n)
                values |= {"run/rate": factor * self.recipe.rate, "run/data_wait": waited / took}
                for name, value in values.items():
                    log.add_scalar(name, value, progress.step)
            if log and progress.step % self.run.save_every == 0:
                self._save(log)
                saved = progress.step
            clock = time.perf_counter()
        bar.update(1 - bar.n)
        bar.close()
        if log:
            if progress.step > saved:
                self._save(log)
            log.close()
        self.accelerator.wait_for_everyone()
        return progress
