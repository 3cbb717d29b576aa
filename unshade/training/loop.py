"""One loop for both tasks and all presets."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from unshade.errors import TrainingError, cause_of, one_line
from unshade.evaluation.sheet import contact_sheet
from unshade.files import clear_partials
from unshade.modeling.base import FieldModel
from unshade.modeling.predictor import FILES
from unshade.photo.write import write_photo
from unshade.training.card import training_record
from unshade.training.checkpoint import Checkpoint
from unshade.training.feed import Feed
from unshade.training.state import Progress, State
from unshade.training.step import Learner
from unshade.training.task import Task, Validation

MAX_BAD_STEPS = 20


class Trainer:
    """Trains `model` into the folder `output`, replacing the run there unless it is `saved`."""

    def __init__(
        self,
        task: Task,
        model: FieldModel,
        output: Path,
        accelerator: Accelerator,
        saved: Checkpoint | None = None,
    ) -> None:
        self.task, self.output, self.accelerator = task, output, accelerator
        self.recipe = recipe = task.recipe
        self.resumed = saved is not None
        self.pools = [(pool.kind, len(pool.train), pool.source.weight) for pool in task.pools]
        if saved and saved.pools != self.pools:
            raise TrainingError(
                f"cannot resume: the run began with data {saved.pools}, not {self.pools}"
            )
        recipe.freeze(model)
        discriminator = self._place(recipe.build_discriminator()) if recipe.adversarial else None
        self.state = State(self._place(model).train(), discriminator, recipe)
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d) and not recipe.train_batch_norm:
                layer.eval()
        frozen = self._place(recipe.frozen_networks()).eval().requires_grad_(False)
        if saved:
            self.state.load(saved)
        self.learner = Learner(recipe, self.state, frozen, accelerator)
        self.feed = Feed(task, accelerator)

    def _place(self, module: Any) -> Any:
        return module.to(self.accelerator.device, memory_format=torch.channels_last)

    def _fraction(self) -> float:
        fraction = self.recipe.fraction(self.state.progress.step, self.state.progress.seconds)
        # Clocks differ between processes.
        return broadcast_object_list([fraction])[0] if self.recipe.minutes else fraction

    def _batches(self) -> Iterator[tuple[float, Any]]:
        """The fraction done and the batch for each step."""
        recipe, fraction = self.recipe, self._fraction()
        # Batches are made ahead: on a budget in time, a change of size comes a few steps late.
        steps = count(self.state.progress.step)
        batches = self.feed.batches(
            (n, recipe.side(max(fraction, recipe.fraction(n)))) for n in steps
        )
        while (fraction := self._fraction()) < 1:
            yield fraction, next(batches)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TrainingError(
                f"cannot write to {self.output}: {cause_of(error)}; the last checkpoint is intact"
            ) from error

    def _checkpoint(self) -> None:
        checkpoint = Checkpoint(
            task=self.state.model.task,
            config=self.state.model.config,
            recipe=asdict(self.recipe),
            sources=[str(pool.source) for pool in self.task.pools],
            pools=self.pools,
            **self.state.state_dict(),
        )
        with self._writing():
            checkpoint.write(self.output)

    def _validate(self, log: SummaryWriter) -> Validation:
        """Score and log the averaged weights. With nothing held out, the latest are the best."""
        progress = self.state.progress
        if not any(pool.held_out for pool in self.task.pools):
            return Validation(progress.step, {}, [])
        found = self.task.validate(self.state.average)
        if not np.isfinite(found.merit):
            raise TrainingError("validation scores are not finite; the last checkpoint is intact")
        for name, score in found.scores.items():
            log.add_scalar(f"validation/{name}", score, progress.step)
        if found.pictures:
            sheet = contact_sheet(found.pictures)
            log.add_image("samples", sheet, progress.step, dataformats="HWC")
            write_photo(sheet, self.output / "logs" / f"samples-{progress.step:07}.jpg")
        shown = ", ".join(f"{name} {score:.4g}" for name, score in found.scores.items())
        tqdm.write(one_line(f"step {progress.step}, {progress.seconds / 60:.1f} min: {shown}"))
        return found

    def _save(self, log: SummaryWriter) -> None:
        """Validate, publish the averaged weights if they are the best so far, and checkpoint."""
        average, progress, found = self.state.average, self.state.progress, self._validate(log)
        if progress.step == 0:
            progress.start_scores = found.scores
        if progress.best_merit is None or found.merit >= progress.best_merit:
            progress.best_merit, progress.best_step = found.merit, progress.step
            progress.best_scores = found.scores
            if progress.step:  # Starting weights keep their own card.
                record = training_record(self.task, progress, self.accelerator)
                average.card = average.new_card(record)
            with self._writing():
                average.save_pretrained(self.output)
        self._checkpoint()

    def _open_output(self) -> SummaryWriter:
        progress = self.state.progress
        clear_partials(self.output)
        if not self.resumed:
            shutil.rmtree(self.output / "logs", ignore_errors=True)
            for name in FILES:
                (self.output / name).unlink(missing_ok=True)
            self._checkpoint()
        log = SummaryWriter(self.output / "logs", purge_step=progress.step + 1)
        if self.recipe.fine_tuning and progress.best_merit is None:
            self._save(log)  # The starting weights are the ones to beat.
        return log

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
            if log and progress.step % self.recipe.save_every == 0:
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
