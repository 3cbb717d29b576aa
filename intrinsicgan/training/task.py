"""The intrinsic decomposer's training data, and its validation."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from intrinsicgan.evaluation import metrics
from intrinsicgan.model import IntrinsicGAN
from intrinsicgan.outputs import LAYERS
from intrinsicgan.training import data, synthesis
from unshade.data.cache import CACHE_SIDE, Example, cache_records, split_by_scene
from unshade.data.sources import DataSource
from unshade.errors import DataError
from unshade.evaluation.metrics import mean_scores
from unshade.photo.color import encode
from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import Rng, Texture, random_view
from unshade.synthesis.paint import TILE
from unshade.synthesis.views import UNSHRUNK
from unshade.training.task import Pool, Task, Validation

if TYPE_CHECKING:
    from intrinsicgan.training.presets import IntrinsicRecipe

LABELLED = ("renders", "sintel", "mit", "layers")
"""The kinds of data that have true albedo and shading."""
PICTURES = ("twins", "textures")
"""The kinds of data that have pictures with no shadow."""
SHADOWED = ("twins", "masks")
"""The kinds of data that have photos of real shadows."""
MOST_VALIDATED = 32


@lru_cache(maxsize=64)
def _read_truth(files: tuple[tuple[str, Path], ...]) -> data.Truth:
    return data.truth({role: np.load(path) for role, path in files})


def truth_of(example: Example) -> data.Truth:
    return _read_truth(tuple(example.files.items()))


class IntrinsicTask(Task):
    recipe: "IntrinsicRecipe"
    model_class = IntrinsicGAN
    default_source = "sintel"
    source_keys = data.KEYS
    limits = (
        "Light that burns out leaves a trace in the albedo, and a false colour in the shading. "
        "Paintings leave a trace in the shading, and black metal or cloth can pass for shade. The "
        "shading is softer than the photo, so fine relief stays in the albedo. Gloss, glass, "
        "lamps and sky have no true albedo. Noise in dark areas shows. A yellow line on bare "
        "asphalt can pass for sun, which turns the asphalt beige."
    )

    def __init__(self, recipe: "IntrinsicRecipe", data: Sequence[str], cache: Path) -> None:
        super().__init__(recipe, data, cache)
        if not self.pools_of(*LABELLED):
            raise DataError("at least one source must have true albedo and shading")

    def load(self, source: DataSource, cache: Path) -> Pool:
        kind, records = data.records(source, "train")
        if kind not in self.recipe.kinds:
            raise DataError(
                f"{source.location}: the {self.recipe.preset} preset needs true albedo and shading"
            )
        examples = cache_records(records, cache, UNSHRUNK if kind == "renders" else CACHE_SIDE)
        share = self.recipe.validation if kind in LABELLED and not source.model_labelled else 0
        return Pool(
            source, kind, data.TERMS.get(kind, "Not stated."), *split_by_scene(examples, share)
        )

    def picture(self, rng: Rng) -> Pixels:
        pool, example = self.draw(rng, *PICTURES)
        return example["target" if pool.kind == "twins" else "image"]

    def views(self, rng: Rng, side: int) -> Texture:
        return lambda: random_view(rng, [self.picture(rng)], side, 0.3)[0]

    def prints(self, rng: Rng) -> Texture | None:
        """Pictures to paint surfaces with, if there are any."""
        return self.views(rng, TILE) if self.pools_of(*PICTURES) else None

    def painted(self, rng: Rng, render: Example, side: int) -> synthesis.Sample[Pixels]:
        return synthesis.from_render(rng, render, side, self.prints(rng))

    def validate(self, model: IntrinsicGAN) -> Validation:
        """Each layer's si-MSE as a share of the no-learning rule's, for each kind of data."""
        found, rows = [], []
        for pool in self.pools:
            for index, example in enumerate(pool.to_validate(MOST_VALIDATED)):
                if pool.kind == "renders":
                    made = self.painted(np.random.default_rng(index), example, 384)
                    photo, power, mask = made.image, made.power, made.known[..., 0] > 0
                    truth = data.Truth(made.albedo * made.shading, made.albedo, made.shading, mask)
                else:
                    truth, power = truth_of(example), np.ones(1, np.float32)
                    photo = encode(truth.image, np.float32)
                if not truth.mask.any():
                    continue
                parts, scores = model.decompose(photo), {}
                ours = parts.albedo**power, parts.shading**power
                for name, mine, rule in zip(
                    LAYERS, ours, metrics.power_rule(truth.image, 0.7), strict=True
                ):
                    target = getattr(truth, name) / max(getattr(truth, name).max(), 1)
                    scores[f"{pool.kind} {name}"] = metrics.si_mse(mine, target, truth.mask)
                    scores[f"rule {pool.kind} {name}"] = metrics.si_mse(rule, target, truth.mask)
                found.append(scores)
                rows.append([photo, *(picture.pixels for picture in parts.pictures())])
        means = mean_scores(found)
        shares = {
            f"{name} si-MSE / rule's": score / max(means[f"rule {name}"], 1e-9)
            for name, score in means.items()
            if not name.startswith("rule")
        }
        # Each kind counts by its number of images, so that one held-out object cannot decide.
        merit = -sum(shares.get(f"{name} si-MSE / rule's", 0) for row in found for name in row)
        return Validation(merit / max(len(found), 1), shares, rows[:: len(rows) // 10 + 1])
