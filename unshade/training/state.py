"""Everything that changes during a run, and its checkpoint."""

import copy
import os
import pickle
from dataclasses import MISSING, asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
from timm.optim import Muon
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from unshade.errors import TrainingError
from unshade.files import atomic
from unshade.modeling.base import FieldModel
from unshade.modeling.hub import FORMAT_VERSION
from unshade.training.task import Recipe


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_merit: float | None = None
    best_step: int = 0
    best_scores: dict[str, float] = field(default_factory=dict)


def _optimizer(model: FieldModel, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimizer == "adam":
        return torch.optim.Adam([{"params": model.parameters(), "peak": recipe.rate}])
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    # Layers go in the order of the versions that added them: see `_renumbered`.
    for name, parameter in sorted(model.named_parameters(), key=lambda x: model.since(x[0])):
        if not parameter.requires_grad:
            continue
        # Muon's updates have one size in every direction: too rough for thin output layers.
        matrix = parameter.ndim > 1 and min(parameter.shape[:2]) >= 12
        groups.setdefault((".encoder." in name, matrix), []).append(parameter)
    recorded = model.device.type == "cuda"  # A CUDA graph reads its rate from a tensor.
    return Muon(
        [
            {
                "params": parameters,
                "lr": torch.zeros((), device=model.device) if recorded else 0.0,
                "peak": recipe.rate * (0.4 if pretrained else 1.0 if matrix else 0.5),
                "use_fallback": not matrix,
                "weight_decay": 0.03 if matrix else 0.0,
            }
            for (pretrained, matrix), parameters in groups.items()
        ],
        nesterov=True,
        betas=(0.9, 0.99),
        capturable=recorded,
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        checkpoint: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise TrainingError(f"{path} is damaged, or is not a checkpoint") from error
    if (version := checkpoint.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise TrainingError(f"{path} has the unknown format version {version!r}")
    return checkpoint


def _renumbered(saved: dict[str, Any], optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """An optimizer's state, with room for added layers, which come last in each group."""
    state: dict[int, Any] = {}
    groups = []
    for old, new in zip(saved["param_groups"], optimizer.state_dict()["param_groups"], strict=True):
        numbers = zip(old["params"], new["params"], strict=False)
        state |= {now: saved["state"][was] for was, now in numbers if was in saved["state"]}
        groups.append(old | {key: new[key] for key in ("params", "lr", "capturable")})
    return {"state": state, "param_groups": groups}


def resumed_recipe(path: Path, preset: Recipe) -> Recipe:
    """The schedule and sizes that a run began with, whatever its preset has since become."""
    settings = _read(path)["settings"]
    saved = {f.name: settings[f.name] for f in fields(Recipe) if f.name in settings}
    given = {name: getattr(preset, name) for name in ("steps", "model", "options")}
    return Recipe(**saved | given)


class State:
    def __init__(self, model: FieldModel, critic: nn.Module | None, recipe: Recipe) -> None:
        self.model, self.critic, self.decay = model, critic, recipe.ema
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self.optimizers = {"optimizer": _optimizer(model, recipe)}
        if critic is not None:
            group = {"params": critic.parameters(), "peak": recipe.critic_rate}
            self.optimizers["critic_optimizer"] = torch.optim.Adam([group])
        self.progress = Progress()
        self._averaged = [
            [x for x in each.state_dict().values() if x.is_floating_point()]
            for each in (self.average, model)
        ]

    def set_rates(self, factor: float) -> None:
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                if torch.is_tensor(group["lr"]):
                    group["lr"].fill_(group["peak"] * factor)
                else:
                    group["lr"] = group["peak"] * factor

    def update_average(self) -> None:
        step = self.progress.step
        get_ema_multi_avg_fn(min(self.decay, step / (step + 10)))(*self._averaged, step)

    def _parts(self) -> dict[str, Any]:
        parts = {"model": self.model, "average": self.average, "critic": self.critic}
        return {name: part for name, part in (parts | self.optimizers).items() if part is not None}

    def save(self, path: Path, settings: dict[str, Any]) -> None:
        if not all(value.isfinite().all() for each in self._averaged for value in each):
            raise TrainingError("the weights are no longer finite; the last checkpoint is intact")
        checkpoint = {
            "format_version": FORMAT_VERSION,
            "settings": settings,
            "progress": asdict(self.progress),
            **{name: part.state_dict() for name, part in self._parts().items()},
        }
        with atomic(path) as partial, partial.open("wb") as file:
            torch.save(checkpoint, file)
            file.flush()
            os.fsync(file.fileno())

    def load(self, path: Path, settings: dict[str, Any]) -> None:
        checkpoint = _read(path)
        # A setting that is newer than the checkpoint had its default then.
        defaults = {f.name: f.default for f in fields(Recipe) if f.default is not MISSING}
        for name, was in (defaults | checkpoint["settings"]).items():
            if (now := settings.get(name)) != was:
                raise TrainingError(f"cannot resume: the run began with {name} {was}, not {now}")
        for name in ("model", "average"):
            checkpoint[name] = self.model.upgraded(checkpoint[name], checkpoint["format_version"])
        checkpoint["optimizer"] = _renumbered(checkpoint["optimizer"], self.optimizers["optimizer"])
        for name, part in self._parts().items():
            part.load_state_dict(checkpoint[name])
        self.progress = Progress(**checkpoint["progress"])
