"""Everything that changes during a run, and its checkpoint."""

import copy
import os
import pickle
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from timm.optim import Muon
from torch import nn

from unshade.errors import TrainingError
from unshade.files import atomic
from unshade.model import FieldModel
from unshade.training.task import Recipe

CHECKPOINT_VERSION = 1


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_merit: float | None = None
    best_step: int = 0
    best_scores: dict[str, float] = field(default_factory=dict)


def _optimizer(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimizer == "adam":
        return torch.optim.Adam([{"params": network.parameters(), "peak": recipe.rate}])
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if not parameter.requires_grad:
            continue
        # Muon's updates have one size in every direction: too rough for thin output layers.
        matrix = parameter.ndim > 1 and min(parameter.shape[:2]) >= 12
        groups.setdefault((".encoder." in name, matrix), []).append(parameter)
    return Muon(
        [
            {
                "params": parameters,
                "peak": recipe.rate * (0.4 if pretrained else 1.0 if matrix else 0.5),
                "use_fallback": not matrix,
                "weight_decay": 0.03 if matrix else 0.0,
            }
            for (pretrained, matrix), parameters in groups.items()
        ],
        nesterov=True,
        betas=(0.9, 0.99),
    )


class State:
    def __init__(self, model: FieldModel, critic: nn.Module | None, recipe: Recipe) -> None:
        self.model, self.critic, self.decay = model, critic, recipe.ema
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self.optimizers = {"optimizer": _optimizer(model.network, recipe)}
        if critic is not None:
            group = {"params": critic.parameters(), "peak": recipe.critic_rate}
            self.optimizers["critic_optimizer"] = torch.optim.Adam([group])
        self.progress = Progress()
        self._averaged = [
            (old, new)
            for old, new in zip(
                self.average.state_dict().values(), model.state_dict().values(), strict=True
            )
            if old.is_floating_point()
        ]

    def set_rates(self, factor: float) -> None:
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * factor

    def update_average(self) -> None:
        step = self.progress.step
        weight = 1 - min(self.decay, step / (step + 10))
        for old, new in self._averaged:
            old.lerp_(new, weight)

    def _parts(self) -> dict[str, Any]:
        parts = {"model": self.model, "average": self.average, "critic": self.critic}
        return {name: part for name, part in (parts | self.optimizers).items() if part is not None}

    def save(self, path: Path, settings: dict[str, Any]) -> None:
        if not all(value.isfinite().all() for pair in self._averaged for value in pair):
            raise TrainingError("the weights are no longer finite; the last checkpoint is intact")
        checkpoint = {
            "format_version": CHECKPOINT_VERSION,
            "settings": settings,
            "progress": asdict(self.progress),
            **{name: part.state_dict() for name, part in self._parts().items()},
        }
        with atomic(path) as partial, partial.open("wb") as file:
            torch.save(checkpoint, file)
            file.flush()
            os.fsync(file.fileno())

    def load(self, path: Path, settings: dict[str, Any]) -> None:
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise TrainingError(f"{path} is damaged, or is not a checkpoint") from error
        if (version := checkpoint.get("format_version")) != CHECKPOINT_VERSION:
            raise TrainingError(f"{path} has the unknown format version {version!r}")
        for name, was in checkpoint["settings"].items():
            if (now := settings.get(name)) != was:
                raise TrainingError(f"cannot resume: the run began with {name} {was}, not {now}")
        for name, part in self._parts().items():
            part.load_state_dict(checkpoint[name])
        self.progress = Progress(**checkpoint["progress"])
