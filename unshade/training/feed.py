"""Batches, made ahead of the step that needs them."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader, Dataset

from unshade.threads import usable_cores
from unshade.training.task import Task, Tensors

Key = tuple[int, int]
"""A step, and the side of its images."""
REUSE_AFTER = 50
"""Steps from one use of an example to the next."""


class Feed(Dataset[Tensors]):
    def __init__(self, task: Task, seed: int, accelerator: Accelerator) -> None:
        self.task, self.seed = task, seed
        self.rank, self.device = accelerator.process_index, accelerator.device
        self.workers = max(1, usable_cores() // accelerator.num_processes - 1)

    def __getitem__(self, key: Key) -> Tensors:
        """New examples. A function of seed, step and rank alone, which makes resuming exact."""
        (step, side), recipe = key, self.task.recipe
        indices = range(recipe.batch // recipe.reuse)
        rngs = [np.random.default_rng((self.seed, step, self.rank, index)) for index in indices]
        samples = self.task.samples(rngs, side)
        # On the way to a GPU, copying is most of the cost.
        kind = torch.float16 if self.device.type == "cuda" else torch.float32
        return {
            name: torch.from_numpy(np.stack([sample[name] for sample in samples])).to(kind)
            for name in samples[0]
        }

    def _ahead(self, keys: Iterator[Key]) -> Iterator[Tensors]:
        """One thread keeps up with a CPU. A GPU needs a process on every core."""
        if self.device.type == "cuda":
            yield from DataLoader(
                self, None, sampler=keys, num_workers=self.workers, pin_memory=True
            )
            return
        with ThreadPoolExecutor(1) as pool:
            due = pool.submit(self.__getitem__, next(keys))
            for key in keys:
                ready, due = due, pool.submit(self.__getitem__, key)
                yield ready.result()

    def batches(self, keys: Iterator[Key]) -> Iterator[Tensors]:
        """New examples and, if the recipe reuses them, earlier ones, mirrored each time."""
        reuse = self.task.recipe.reuse
        history: deque[Tensors] = deque(maxlen=REUSE_AFTER * (reuse - 1) + 1)
        for new in self._ahead(keys):
            if history and history[0]["image"].shape != new["image"].shape:
                history.clear()
            history.appendleft({k: x.to(self.device, non_blocking=True) for k, x in new.items()})
            uses = [history[min(use * REUSE_AFTER, len(history) - 1)] for use in range(reuse)]
            yield {
                name: torch.cat([x[name].flip(2) if i % 2 else x[name] for i, x in enumerate(uses)])
                .float()
                .permute(0, 3, 1, 2)
                for name in new
            }
