"""Everything that changes during a run."""

import copy
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from unshade.errors import TrainingError
from unshade.modeling.base import FieldModel
from unshade.training.checkpoint import Checkpoint, StateDict
from unshade.training.recipe import Recipe


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_merit: float | None = None
    best_step: int = 0
    best_scores: dict[str, float] = field(default_factory=dict)
    start_scores: dict[str, float] = field(default_factory=dict)
    """Those of the weights that a fine-tuning run began with."""


def _with_added_layers(saved: StateDict, optimizer: torch.optim.Optimizer) -> StateDict:
    """An optimizer's state, with room for layers added since, which come last in each group."""
    state: dict[int, Any] = {}
    groups = []
    for old, new in zip(saved["param_groups"], optimizer.state_dict()["param_groups"], strict=True):
        numbers = zip(old["params"], new["params"], strict=False)
        state |= {now: saved["state"][was] for was, now in numbers if was in saved["state"]}
        groups.append(old | {key: new[key] for key in ("params", "lr", "capturable")})
    return {"state": state, "param_groups": groups}


class State:
    def __init__(self, model: FieldModel, discriminator: nn.Module | None, recipe: Recipe) -> None:
        self.model, self.discriminator, self.decay = model, discriminator, recipe.ema
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self.optimizer = recipe.build_optimizer(model)
        self.discriminator_optimizer = None
        if discriminator is not None:
            group = {"params": discriminator.parameters(), "peak": recipe.discriminator_rate}
            self.discriminator_optimizer = torch.optim.Adam([group])
        self.progress = Progress()
        self._averaged = [
            [x for x in each.state_dict().values() if x.is_floating_point()]
            for each in (self.average, model)
        ]

    def set_rates(self, factor: float) -> None:
        for optimizer in filter(None, (self.optimizer, self.discriminator_optimizer)):
            for group in optimizer.param_groups:
                if torch.is_tensor(group["lr"]):
                    group["lr"].fill_(group["peak"] * factor)
                else:
                    group["lr"] = group["peak"] * factor

    def update_average(self) -> None:
        step = self.progress.step
        get_ema_multi_avg_fn(min(self.decay, step / (step + 10)))(*self._averaged, step)

    def _parts(self) -> dict[str, Any]:
        names = "model", "average", "optimizer", "discriminator", "discriminator_optimizer"
        return {name: part for name in names if (part := getattr(self, name)) is not None}

    def state_dict(self) -> StateDict:
        """The fields of a `Checkpoint` that change."""
        if not all(value.isfinite().all() for each in self._averaged for value in each):
            raise TrainingError("the weights are no longer finite; the last checkpoint is intact")
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | {"progress": asdict(self.progress)}

    def load(self, checkpoint: Checkpoint) -> None:
        saved = vars(checkpoint).copy()
        for name in ("model", "average"):
            saved[name] = self.model.upgraded(saved[name], checkpoint.format_version)
        saved["optimizer"] = _with_added_layers(checkpoint.optimizer, self.optimizer)
        for name, part in self._parts().items():
            part.load_state_dict(saved[name])
        self.progress = Progress(**checkpoint.progress)
