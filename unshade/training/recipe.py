"""What a preset gives the training loop: its settings, examples, losses and discriminator."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import torch
import torch.nn.functional as F
from timm.optim import Muon
from torch import Tensor, nn

from unshade.errors import TrainingError
from unshade.modeling.base import FieldModel
from unshade.synthesis.augment import Rng
from unshade.training.muon import CpuMuon

Data = TypeVar("Data")
"""The `Task` that holds the examples."""
Maps = TypeVar("Maps")
"""The network's output."""
Batch = TypeVar("Batch")
"""A named tuple of N x C x H x W tensors, the first of which is the `image`."""
Losses = dict[str, Tensor]
"""Weighted scalar terms, by their names in the logs."""


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC, Generic[Data, Maps, Batch]):
    """Everything that decides what a run learns, besides its data. A checkpoint stores it."""

    preset: ClassVar[str]
    size_multiple: ClassVar[int]
    """Of the side of a training image."""

    steps: int | None
    minutes: float | None = None
    """The schedule follows whichever of the two budgets is further along."""
    batch_size: int
    sides: tuple[tuple[float, int], ...]
    """From each fraction of the run onwards, the side of a training image."""
    rate: float
    schedule: Literal["linear", "step_decay", "exponential"]
    warmup: int = 0
    ema: float = 0.0
    reuse: int = 1
    """In how many steps each example takes part: a GPU learns faster than they are made."""
    late_losses: Mapping[str, int] = field(default_factory=dict)
    """The step from which each of these loss terms counts."""
    adversarial: float = 0.0
    """The adversarial loss's weight. At 0 there is no discriminator."""
    discriminator_rate: float = 1e-4
    discriminator_start: int = 0
    discriminator_updates: int = 1
    discriminator_first: bool = False
    """Whether the discriminator's updates come before the generator's, in each step."""
    validation: float | None = None
    """The share of each source's scenes to hold out. None leaves it to `split_by_scene`."""
    save_every: int = 500
    seed: int = 0
    fine_tuning: bool = False
    train_batch_norm: bool = True
    """Whether batch norms' statistics follow the data. A small set would overwrite them at once."""

    def for_fine_tuning(self) -> Self:
        """The defaults for a run that starts from trained weights."""
        short = replace(self, steps=300, save_every=50, rate=self.rate / 10)
        return replace(short, late_losses={}, fine_tuning=True, train_batch_norm=False)

    def check(self) -> None:
        """Refuse settings that do not go together."""
        if any(side % self.size_multiple for _, side in self.sides):
            raise TrainingError(f"--size must be a multiple of {self.size_multiple}")
        if self.batch_size % self.reuse:
            raise TrainingError(f"the batch size, {self.batch_size}, must be a multiple of --reuse")

    def fraction(self, step: int, seconds: float = 0.0) -> float:
        """How much of the budget is spent."""
        by_steps = step / self.steps if self.steps else 0.0
        return max(by_steps, seconds / 60 / self.minutes if self.minutes else 0.0)

    def side(self, fraction: float) -> int:
        return [side for start, side in self.sides if start <= fraction][-1]

    def rate_factor(self, step: int, fraction: float) -> float:
        """The learning rate, as a share of its peak."""
        decay = {
            "linear": min(1.0, 1.25 * (1 - fraction) + 0.005),
            "step_decay": 0.1 ** (step // 10_000),
            "exponential": 0.01**fraction,
        }
        return decay[self.schedule] * min(1.0, (step + 1) / max(self.warmup, 1))

    def freeze(self, model: FieldModel) -> None:
        """Choose the weights that train. Here, all do."""

    def build_optimizer(self, model: FieldModel) -> torch.optim.Optimizer:
        """Each of its groups has a `peak`, the rate that the schedule scales."""
        return torch.optim.Adam([{"params": model.parameters(), "peak": self.rate}])

    def frozen_networks(self) -> nn.ModuleDict:
        """Networks that the losses use and nothing trains."""
        return nn.ModuleDict()

    def predict(self, network: nn.Module, batch: Any) -> Maps:
        return network(batch.image)

    @abstractmethod
    def build_model(self) -> FieldModel: ...

    @abstractmethod
    def build_discriminator(self) -> nn.Module: ...

    @abstractmethod
    def samples(self, data: Data, rngs: Sequence[Rng], side: int) -> Sequence[Any]:
        """One example for each generator: a `Batch` whose fields are H x W (x C) float32 arrays."""

    @abstractmethod
    def losses(self, maps: Maps, batch: Batch, frozen: nn.ModuleDict) -> Losses:
        """The generator's terms, all but the adversarial one."""

    @abstractmethod
    def adversarial_loss(self, discriminator: nn.Module, maps: Maps, batch: Batch) -> Tensor: ...

    @abstractmethod
    def discriminator_loss(self, discriminator: nn.Module, maps: Maps, batch: Batch) -> Tensor:
        """Must call `discriminator` once, as distributed training requires."""


@dataclass(frozen=True, kw_only=True)
class BackboneRecipe(Recipe):
    """For a network on the shared backbone, whose encoder is pretrained. It trains with Muon."""

    preset = "default"
    size_multiple = 32

    encoder: str = "mobilenetv3_large_100.ra_in1k"
    encoder_rate: float = 0.4
    """The encoder's share of the rate. Less keeps more of what ImageNet taught it."""
    frozen_stages: int = 2
    """How many of the encoder's first stages stay as they are. They cost most to train."""
    train_depthwise: bool = False
    """Whether the encoder's depthwise kernels train too, which is slow on a CPU."""

    def freeze(self, model: FieldModel) -> None:
        if self.train_depthwise:
            model.requires_grad_(True)
        if self.frozen_stages:
            model.network.get_submodule("backbone").freeze(self.frozen_stages)  # type: ignore[operator]

    def build_optimizer(self, model: FieldModel) -> torch.optim.Optimizer:
        groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
        # Layers go in the order of the versions that added them, so older checkpoints line up.
        for name, parameter in sorted(model.named_parameters(), key=lambda x: model.since(x[0])):
            if parameter.requires_grad:
                # Muon's updates have one size in every direction: too rough for thin layers.
                matrix = parameter.ndim > 1 and min(parameter.shape[:2]) >= 12
                groups.setdefault((".encoder." in name, matrix), []).append(parameter)
        graphed = model.device.type == "cuda"  # A CUDA graph reads its rate from a tensor.
        return (CpuMuon if model.device.type == "cpu" else Muon)(
            [
                {
                    "params": parameters,
                    "lr": torch.zeros((), device=model.device) if graphed else 0.0,
                    "peak": self.rate * (self.encoder_rate if pretrained else 1 if matrix else 0.5),
                    "use_fallback": not matrix,
                    "weight_decay": 0.03 if matrix else 0.0,
                }
                for (pretrained, matrix), parameters in groups.items()
            ],
            nesterov=True,
            betas=(0.9, 0.99),
            capturable=graphed,
        )


def real_loss(logits: Tensor) -> Tensor:
    """Mean binary cross-entropy of logits against the label "real"."""
    return F.softplus(-logits.float()).mean()


def fake_and_real_loss(logits: Tensor) -> Tensor:
    """A discriminator's cross-entropy, from its logits for N fakes and then N real images."""
    fake, real = logits.chunk(2)
    return real_loss(-fake) + real_loss(real)
