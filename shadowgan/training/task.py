"""The shadow remover's training data, and its validation."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from shadowgan.evaluation import metrics
from shadowgan.model import ShadowGAN
from shadowgan.training import data
from shadowgan.training.synthesis.mixer import Mixer
from unshade.data.cache import CACHE_SIDE, HELD_OUT_SHARE, Example, cache_records, split_by_scene
from unshade.data.sources import CUTOUT, DataSource
from unshade.errors import DataError
from unshade.evaluation import shadows
from unshade.evaluation.metrics import mean_scores
from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import Rng, random_view, tilted
from unshade.synthesis.views import BUFFERS, UNSHRUNK, View, random_crop
from unshade.training.task import Pool, Task, Validation

if TYPE_CHECKING:
    from shadowgan.training.presets import ShadowRecipe

MOST_VALIDATED, MOST_TARGETS = 128, 32
"""Of a source's held-out examples: how many are scored, and how many targets are fed in too."""
TILT = 12
"""In degrees. Photos with masks are few, and a long run would learn them by heart."""


class ShadowTask(Task):
    recipe: "ShadowRecipe"
    model_class = ShadowGAN
    default_source = "srd"
    source_keys = data.KEYS
    limits = (
        "Very sharp edges can leave a faint outline, and deep shadows a tint and grain. Where a "
        "black thing meets a black shadow, its edge can be lightened. A large dark thing, such "
        "as a black dog, dark hair or a backdrop, can be taken for a shadow. Dappled shade in "
        "busy streets often stays. It has seen few faces."
    )

    def __init__(self, recipe: "ShadowRecipe", data: Sequence[str], cache: Path) -> None:
        self._fits: dict[tuple[Path, Path], Pixels] = {}
        super().__init__(recipe, data, cache)
        if not self.pools_of("pairs"):
            raise DataError("at least one source must hold pairs")

    def load(self, source: DataSource, cache: Path) -> Pool:
        source = data.resolve(source)
        kind, share = data.kind_of(source), self.recipe.validation
        if kind != "pairs" and not self.recipe.synthesis:
            raise DataError(f"{source.location}: only synthesis makes use of {kind}")
        records = data.records(source, "train")
        if source.is_table and "istd" in source.location.lower() and not self.recipe.legacy:
            records = map(data.with_istd_scene, records)
        examples = cache_records(records, cache, UNSHRUNK if kind == "renders" else CACHE_SIDE)
        if kind in ("objects", "renders") or source.model_labelled:
            share = 0
        elif kind == "photos" and share is None:
            share = HELD_OUT_SHARE  # Their score is shown, but does not choose the weights.
        if share != 0 and data.has_validation(source):
            held_out = cache_records(data.records(source, "validation"), cache, CACHE_SIDE)
            return Pool(source, kind, data.terms(source), examples, held_out)
        return Pool(source, kind, data.terms(source), *split_by_scene(examples, share))

    def _fit(self, pool: Pool, example: Example, target: Pixels) -> Pixels:
        """Bring a view of the target to the input's colours, if the source asks for that."""
        if pool.source.options.get("targets") != "fitted":
            return target
        if (key := (example.files["image"], example.files["target"])) not in self._fits:
            mask = example["mask"] if "mask" in example.files else None
            self._fits[key] = data.fit_target(example["image"], example["target"], mask)
        return cv2.transform(target, self._fits[key]).clip(0, 1)

    def pair(self, rng: Rng, side: int, smallest: float, turned: float = 0.25) -> list[Pixels]:
        """A `random_view` of an input and its target."""
        pool, example = self.draw(rng, "pairs")
        images = [example["image"], example["target"]]
        image, target = random_view(rng, images, side, smallest, turned)
        return [image, self._fit(pool, example, target)]

    def mixer(self, rng: Rng, side: int) -> Mixer:
        def drawn(role: str, *kinds: str) -> Pixels:
            return self.draw(rng, *kinds)[1][role]

        def view(size: int, *kinds: str) -> Pixels:
            return random_view(rng, [drawn("target", *kinds)], size, 0.4)[0]

        def masked() -> list[Pixels]:
            example = self.draw(rng, "masks")[1]
            images = [example[x] for x in ("mask", "image", "target") if x in example.files]
            images = tilted(rng, images, TILT) if rng.random() < 0.5 else images
            mask, *photos = random_view(rng, images, side, 0.35, turned=0.05)
            return [mask[..., 0].copy(), *photos]

        def render() -> View:
            return random_crop(rng, self.draw(rng, "renders")[1], side, *BUFFERS)

        return Mixer(
            rng,
            side,
            pair=lambda: self.pair(rng, side, min(side / 320, 0.6)),
            ground=lambda size=side: view(size, "pairs"),
            texture=lambda size=side: view(size, "pairs", "photos"),
            render=render if self.pools_of("renders") else None,
            photo=(lambda: drawn("target", "photos")) if self.pools_of("photos") else None,
            cutout=(lambda: drawn(CUTOUT, "objects")) if self.pools_of("objects") else None,
            masked=masked if self.pools_of("masks") else None,
        )

    def _score(
        self, model: ShadowGAN, pool: Pool, example: Example, twice: bool
    ) -> tuple[dict[str, float], list[Pixels]]:
        """Scores and pictures for a held-out example. `twice` also feeds in its target."""
        image = shadows.at_size(example["image"], 256)
        result, scores = model.remove(image), {}
        if pool.kind == "masks":
            shadow = shadows.mask_at_size(example["mask"])
            scores = metrics.mask_scores(image, result.array, shadow, result.matte)
            return scores, [image, result.array, shadow * np.float32(1), result.matte]
        target = self._fit(pool, example, shadows.at_size(example["target"], 256))
        if not np.array_equal(image, target):
            scores["PSNR"] = metrics.psnr(result.array, target)
            scores["input PSNR"] = metrics.psnr(image, target)
        if twice or not scores:
            scores["no-shadow PSNR"] = metrics.psnr(model.remove(target).array, target)
        return scores, [image, result.array, target, result.matte]

    def validate(self, model: ShadowGAN) -> Validation:
        """Scores for each source. Each counts alike, so that a large one cannot hide a small."""
        found: dict[str, list[dict[str, float]]] = {}
        rows = []
        for pool in self.pools:
            for index, example in enumerate(examples := pool.to_validate(MOST_VALIDATED)):
                twice = index % (len(examples) // MOST_TARGETS + 1) == 0
                scores, pictures = self._score(model, pool, example, twice)
                found.setdefault(pool.source.label, []).append(scores)
                rows.append([as_type(x, np.uint8) for x in pictures])
        means = {label: mean_scores(each) for label, each in found.items()}
        overall = mean_scores([*means.values()])
        merit = overall.get("PSNR", overall.get("no-shadow PSNR", 0))
        merit += 0.05 * overall.get("shadow gone", 0) - 0.2 * overall.get("shadow BER", 0)
        scores = {f"{label} {name}": x for label, each in means.items() for name, x in each.items()}
        return Validation(merit, scores, rows[:: -(-len(rows) // 8)])
