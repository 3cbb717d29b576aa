"""Batches, made ahead of the step that needs them."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from unshade.threads import usable_cores
from unshade.training.task import Task

Key = tuple[int, int]
"""A step, and the side of its images."""
REUSE_AFTER = 50
"""Steps from one use of an example to the next."""


def local_processes() -> int:
    """How many of the run's processes are on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def own_cores() -> int:
    """This process's share of its machine's cores."""
    return max(1, usable_cores() // local_processes())


def _joined(*uses: Tensor) -> Tensor:
    """Several N x H x W x C tensors as one N x C x H x W, with every second one mirrored."""
    mirrored = [x.flip(2) if index % 2 else x for index, x in enumerate(uses)]
    return torch.cat(mirrored).float().permute(0, 3, 1, 2)


class Feed(Dataset[Any]):
    def __init__(self, task: Task, accelerator: Accelerator) -> None:
        self.task, self.rank, self.device = task, accelerator.process_index, accelerator.device

    def __getitem__(self, key: Key) -> Any:
        """New examples, stacked. They depend on seed, step and rank alone, so resuming is exact."""
        (step, side), recipe = key, self.task.recipe
        indices = range(recipe.batch_size // recipe.reuse)
        rngs = [np.random.default_rng((recipe.seed, step, self.rank, index)) for index in indices]
        samples = self.task.samples(rngs, side)
        # On the way to a GPU, copying is most of the cost.
        kind = torch.float16 if self.device.type == "cuda" else torch.float32
        fields = (np.stack([*map(np.atleast_3d, x)]) for x in zip(*samples, strict=True))
        return samples[0]._make(torch.from_numpy(x).to(kind) for x in fields)

    def _ahead(self, keys: Iterator[Key]) -> Iterator[Any]:
        """A GPU needs a process on every core. A thread keeps up with a CPU, with no /dev/shm."""
        if self.device.type == "cuda":
            workers = max(1, own_cores() - 1)
            yield from DataLoader(self, None, sampler=keys, num_workers=workers, pin_memory=True)
            return
        with ThreadPoolExecutor(1) as pool:
            due = pool.submit(self.__getitem__, next(keys))
            for key in keys:
                ready, due = due, pool.submit(self.__getitem__, key)
                yield ready.result()

    def batches(self, keys: Iterator[Key]) -> Iterator[Any]:
        """New examples and, if the recipe reuses them, earlier ones, mirrored each time."""
        reuse = self.task.recipe.reuse
        history: deque[Any] = deque(maxlen=REUSE_AFTER * (reuse - 1) + 1)
        for new in self._ahead(keys):
            if history and history[0].image.shape != new.image.shape:
                history.clear()
            history.appendleft(send_to_device(new, self.device, non_blocking=True))
            uses = [history[min(use * REUSE_AFTER, len(history) - 1)] for use in range(reuse)]
            yield new._make(map(_joined, *uses))
