"""What a task gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.data.cache import Example
from unshade.data.sources import DataSource
from unshade.modeling.base import FieldModel
from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import Rng

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Recipe:
    """Everything that decides what a run learns, besides its data and seed."""

    model: Mapping[str, Any]
    steps: int
    batch: int
    sides: tuple[tuple[float, int], ...]
    """From each fraction of the run onwards, the side of a training image."""
    rate: float
    optimizer: Literal["muon", "adam"]
    schedule: Literal["linear", "tenths", "hundredth"]
    warmup: int = 0
    frozen_stages: int = 0
    """How many of a pretrained encoder's first stages stay as they are. They cost most to train."""
    train_depthwise: bool = False
    """Whether the encoder's depthwise kernels train too, which is slow on a CPU."""
    reuse: int = 1
    """In how many steps each example takes part: a GPU learns faster than they are made."""
    ema: float = 0.0
    late_losses: Mapping[str, int] = field(default_factory=dict)
    """The step from which each of these loss terms counts."""
    adversarial: float = 0.0
    critic_rate: float = 1e-4
    critic_start: int = 0
    critic_updates: int = 1
    validation: float = 0.04
    options: Mapping[str, Any] = field(default_factory=dict)
    """Settings that only the task reads."""

    def side(self, progress: float) -> int:
        return [side for start, side in self.sides if start <= progress][-1]

    def rate_factor(self, step: int, progress: float) -> float:
        decay = {
            "linear": min(1.0, 1.25 * (1 - progress) + 0.005),
            "tenths": 0.1 ** (step // 10_000),
            "hundredth": 0.01**progress,
        }
        return decay[self.schedule] * min(1.0, (step + 1) / max(self.warmup, 1))


@dataclass(frozen=True)
class Pool:
    """The examples of one data source."""

    source: DataSource
    kind: str
    terms: str
    train: list[Example]
    held_out: list[Example]


class Task(ABC):
    model_class: ClassVar[type[FieldModel]]
    source_keys: ClassVar[tuple[str, ...]]
    """The options that this task's `--data` arguments take."""
    limits: ClassVar[str]
    """Known failures, for the model card."""

    def __init__(self, recipe: Recipe, data: Sequence[str], cache: Path) -> None:
        self.recipe = recipe
        self.pools = [self.load(DataSource.parse(text, self.source_keys), cache) for text in data]

    def pools_of(self, *kinds: str) -> list[Pool]:
        return [pool for pool in self.pools if pool.kind in kinds]

    def draw(self, rng: Rng, pools: Sequence[Pool] = ()) -> tuple[Pool, Example]:
        """A random training example from `pools`, or from all. Each one's share is its weight."""
        pools = pools or self.pools
        weights = np.cumsum([pool.source.weight for pool in pools])
        pool = pools[int(np.searchsorted(weights, rng.random() * weights[-1]))]
        return pool, pool.train[int(rng.integers(len(pool.train)))]

    def frozen_networks(self) -> nn.Module:
        """Networks that the losses use and nothing trains."""
        return nn.ModuleDict()

    @abstractmethod
    def load(self, source: DataSource, cache: Path) -> Pool: ...

    @abstractmethod
    def samples(self, rngs: Sequence[Rng], side: int) -> list[dict[str, Pixels]]:
        """One augmented example for each generator, as float32 images that include `image`."""

    @abstractmethod
    def build_critic(self) -> nn.Module: ...

    @abstractmethod
    def losses(self, output: Tensors, batch: Tensors, frozen: nn.Module) -> Tensors:
        """The generator's weighted loss terms, all but the adversarial one."""

    @abstractmethod
    def adversarial_loss(self, critic: nn.Module, output: Tensors, batch: Tensors) -> Tensor: ...

    @abstractmethod
    def critic_loss(self, critic: nn.Module, output: Tensors, batch: Tensors) -> Tensor:
        """Must call `critic` once, as distributed training requires."""

    @abstractmethod
    def validate(self, model: Any) -> tuple[float, dict[str, float], list[list[Pixels]]]:
        """A merit (higher is better), scores by name, and rows of pictures."""


def judged_real(logits: Tensor) -> Tensor:
    """Binary cross-entropy against "real"; negate the logits for "fake"."""
    return F.softplus(-logits.float()).mean()
