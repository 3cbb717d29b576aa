"""What a task gives the training loop: its data, and scores on the held-out part."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from unshade.data.cache import Example
from unshade.data.sources import DataSource
from unshade.modeling.base import FieldModel
from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import Rng
from unshade.training.recipe import Recipe


@dataclass(frozen=True)
class Pool:
    """The examples of one data source."""

    source: DataSource
    kind: str
    terms: str
    train: list[Example]
    held_out: list[Example]

    def to_validate(self, most: int) -> list[Example]:
        return self.held_out[:: len(self.held_out) // most + 1]


@dataclass(frozen=True)
class Validation:
    merit: float
    """Decides which weights are kept. Higher is better."""
    scores: dict[str, float]
    pictures: list[list[Pixels]]
    """Rows for a contact sheet."""


class Task(ABC):
    model_class: ClassVar[type[FieldModel]]
    default_source: ClassVar[str]
    source_keys: ClassVar[tuple[str, ...]]
    """The options that this task's `--data` arguments take."""
    limits: ClassVar[str]
    """Known failures, for the model card."""

    def __init__(self, recipe: Recipe, data: Sequence[str], cache: Path) -> None:
        self.recipe = recipe
        self.pools = [self.load(DataSource.parse(text, self.source_keys), cache) for text in data]

    def pools_of(self, *kinds: str) -> list[Pool]:
        return [pool for pool in self.pools if pool.kind in kinds]

    def draw(self, rng: Rng, *kinds: str) -> tuple[Pool, Example]:
        """A random training example of one of `kinds`. Each source's share is its weight."""
        pools = self.pools_of(*kinds)
        weights = np.cumsum([pool.source.weight for pool in pools])
        pool = pools[int(np.searchsorted(weights, rng.random() * weights[-1]))]
        return pool, pool.train[int(rng.integers(len(pool.train)))]

    def samples(self, rngs: Sequence[Rng], side: int) -> Sequence[Any]:
        return self.recipe.samples(self, rngs, side)

    @abstractmethod
    def load(self, source: DataSource, cache: Path) -> Pool: ...

    @abstractmethod
    def validate(self, model: Any) -> Validation: ...
