"""The file that a run resumes from, and the reading of its earlier layout."""

import io
import json
import os
import pickle
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from unshade.errors import TrainingError
from unshade.files import atomic
from unshade.modeling.hub import FORMAT_VERSION
from unshade.modeling.predictor import CARD, CONFIG

CHECKPOINT = "checkpoint.pt"
StateDict = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    format_version: int = FORMAT_VERSION
    """That of the weights."""
    task: str
    config: dict[str, Any]
    """The model's constructor arguments."""
    recipe: dict[str, Any]
    sources: list[str]
    """The `--data` arguments."""
    pools: list[tuple[str, int, float]]
    """Each source's kind, number of training examples and weight."""
    progress: dict[str, Any]
    model: StateDict
    average: StateDict
    optimizer: StateDict
    discriminator: StateDict | None = None
    discriminator_optimizer: StateDict | None = None

    def write(self, folder: Path) -> None:
        contents = io.BytesIO()  # On a file, torch would report a full disk as a RuntimeError.
        torch.save(vars(self), contents)
        with atomic(folder / CHECKPOINT) as partial, partial.open("wb") as file:
            file.write(contents.getbuffer())
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def read(cls, folder: Path) -> "Checkpoint":
        path = folder / CHECKPOINT
        try:
            saved = dict(torch.load(path, map_location="cpu", weights_only=True))
            if (version := saved["format_version"]) not in range(1, FORMAT_VERSION + 1):
                raise TrainingError(f"{path} has the unknown format version {version!r}")
            return cls(**(_migrated(saved, folder) if "settings" in saved else saved))
        except (RuntimeError, EOFError, KeyError, TypeError, OSError, pickle.PickleError) as error:
            raise TrainingError(f"{path} is damaged, or is not a checkpoint") from error


def _migrated(saved: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A checkpoint in the layout of format versions 1 to 3, in today's.

    It held no budget and no sources. The card and the config beside it supply what they can.
    """

    def renamed(values: dict[str, Any]) -> dict[str, Any]:
        return {name.replace("critic", "discriminator"): x for name, x in values.items()}

    old = saved.pop("settings")
    task, pools, model, options = (old.pop(name) for name in ("task", "data", "model", "options"))
    recipe = {"frozen_stages": 0, "late_losses": {}} | renamed(old | options | model)
    schedules = {"linear": "linear", "tenths": "step_decay", "hundredth": "exponential"}
    recipe |= {"schedule": schedules[old["schedule"]], "batch_size": old["batch"]}
    recipe |= {"discriminator_first": False, "legacy": True}
    recipe |= {"discriminator_width": model["width"]} if "width" in model else {}
    if (folder / CARD).exists():
        card = (folder / CARD).read_text("utf-8", "replace")
        steps = re.search(r'"steps": (\d{1,12}),', card)  # A budget in minutes has none, or 2**63.
        recipe["steps"] = int(steps[1]) if steps else None
        recipe["fine_tuning"] = "began from earlier weights" in card
    if (folder / CONFIG).exists():
        model = json.loads((folder / CONFIG).read_bytes())
        del model["task"], model["format_version"]
    saved |= {"task": task, "config": model, "recipe": recipe, "sources": [], "pools": pools}
    return renamed(saved)
