"""How the shadow remover is trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from shadowgan.evaluation import metrics
from shadowgan.model import ShadowGAN
from shadowgan.networks.discriminator import Discriminator, focus_loss
from shadowgan.training import data
from shadowgan.training.losses import PerceptualLoss, default_losses, paper_losses
from shadowgan.training.synthesis import labels
from shadowgan.training.synthesis.mixer import Mixer
from unshade.data.cache import Example, cache_records, split_by_scene
from unshade.data.sources import CUTOUT, DataSource
from unshade.errors import DataError
from unshade.evaluation.metrics import mean_scores
from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import Rng, random_view
from unshade.synthesis.views import BUFFERS, UNSHRUNK, View, random_crop
from unshade.training.task import Pool, Task, Tensors, judged_real

CACHE_SIDE = 512
MOST_VALIDATED = 128
HINTED_SHARE = 0.25


class ShadowTask(Task):
    model_class = ShadowGAN
    source_keys = data.KEYS
    limits = (
        "Very sharp edges leave a thin rim, and deep shadows can keep a faint tint. Small, nearly "
        "black shadows can leave a trace or stay, and dark poles can be lightened. Shadows "
        "of leaves, and those in busy streets, mostly stay. It has not been trained on faces. A "
        "lifted shadow shows its noise."
    )

    def __init__(self, *args: Any) -> None:
        self._fits: dict[tuple[Path, Path], Pixels] = {}
        super().__init__(*args)
        if not self.pools_of("pairs"):
            raise DataError("at least one source must hold pairs")

    def load(self, source: DataSource, cache: Path) -> Pool:
        source = data.resolve(source)
        kind = source.options.get("kind", "pairs")
        if kind != "pairs" and not self.recipe.options["synthesis"]:
            raise DataError(f"{source.location}: only synthesis makes use of {kind}")
        side = UNSHRUNK if kind == "renders" else CACHE_SIDE
        examples = cache_records(data.records(source, "train"), cache, side)
        if data.has_validation(source):
            held_out = cache_records(data.records(source, "validation"), cache, side)
            return Pool(source, kind, data.terms(source), examples, held_out)
        scored = kind in ("pairs", "masks", "photos") and source.options.get("labels") != "model"
        share = self.recipe.validation if scored else 0
        return Pool(source, kind, data.terms(source), *split_by_scene(examples, share))

    def _fit(self, pool: Pool, example: Example, target: Pixels) -> Pixels:
        """Bring a view of the target to the input's colours, if the source asks for that."""
        if pool.source.options.get("targets") != "fitted":
            return target
        if (key := (example.files["image"], example.files["target"])) not in self._fits:
            mask = example["mask"] if "mask" in example.files else None
            self._fits[key] = data.fit_target(example["image"], example["target"], mask)
        return cv2.transform(target, self._fits[key]).clip(0, 1)

    def _pair(self, rng: Rng, side: int) -> list[Pixels]:
        pool, example = self.draw(rng, self.pools_of("pairs"))
        smallest = min(side / 320, 0.6) if self.recipe.options["synthesis"] else 0.7
        image, target = random_view(rng, [example["image"], example["target"]], side, smallest)
        return [image, self._fit(pool, example, target)]

    def mixer(self, rng: Rng, side: int) -> Mixer:
        def drawn(role: str, *kinds: str) -> Pixels:
            return self.draw(rng, self.pools_of(*kinds))[1][role]

        def view(size: int, *kinds: str) -> Pixels:
            return random_view(rng, [drawn("target", *kinds)], size, 0.4)[0]

        def masked() -> list[Pixels]:
            example = self.draw(rng, self.pools_of("masks"))[1]
            images = [example["image"], example["mask"]]
            photo, mask = random_view(rng, images, side, 0.5, turned=0.05)
            return [photo, mask[..., 0].copy()]

        def render() -> View:
            return random_crop(rng, self.draw(rng, self.pools_of("renders"))[1], side, *BUFFERS)

        return Mixer(
            rng,
            side,
            pair=lambda: self._pair(rng, side),
            ground=lambda size=side: view(size, "pairs"),
            texture=lambda size=side: view(size, "pairs", "photos"),
            render=render if self.pools_of("renders") else None,
            photo=(lambda: drawn("target", "photos")) if self.pools_of("photos") else None,
            cutout=(lambda: drawn(CUTOUT, "objects")) if self.pools_of("objects") else None,
            masked=masked if self.pools_of("masks") else None,
        )

    def samples(self, rngs: Sequence[Rng], side: int) -> list[dict[str, Pixels]]:
        return [self._sample(rng, side) for rng in rngs]

    def _sample(self, rng: Rng, side: int) -> dict[str, Pixels]:
        varied = self.recipe.options["synthesis"]
        made = (
            self.mixer(rng, side).example() if varied else labels.from_pair(*self._pair(rng, side))
        )
        sample = vars(made)
        if self.recipe.model["preset"] != "paper":
            hinted = rng.random() < HINTED_SHARE
            hint = labels.random_hint(rng, made.mask) if hinted else np.zeros_like(made.mask)
            sample = sample | {"hint": hint}
        return {name: np.atleast_3d(x) for name, x in sample.items()}

    def frozen_networks(self) -> nn.Module:
        name = self.recipe.options["perceptual"]
        return nn.ModuleDict({"perceptual": PerceptualLoss(name)} if name else {})

    def build_critic(self) -> nn.Module:
        width = self.recipe.model.get("width", 32 if self.recipe.model["preset"] == "paper" else 8)
        return Discriminator(width, self.recipe.options["critic_attention"])

    def losses(self, output: Tensors, batch: Tensors, frozen: nn.Module) -> Tensors:
        paper = self.recipe.model["preset"] == "paper"
        losses = (paper_losses if paper else default_losses)(output, batch)
        for name, loss in frozen.named_children():
            losses[name] = (1.0 if paper else 0.02) * loss(output["image"], batch["target"])
        return losses

    def adversarial_loss(self, critic: nn.Module, output: Tensors, batch: Tensors) -> Tensor:
        return judged_real(critic(output["image"])[0])

    def critic_loss(self, critic: nn.Module, output: Tensors, batch: Tensors) -> Tensor:
        logits, focus = critic(torch.cat([output["image"], batch["target"]]))
        fake, real = logits.chunk(2)
        loss = judged_real(-fake) + judged_real(real)
        return loss if focus is None else loss + focus_loss(focus, output["matte"])

    def _score(
        self, model: ShadowGAN, pool: Pool, example: Example, twice: bool
    ) -> tuple[dict[str, float], list[Pixels]]:
        """Scores and pictures for a held-out example. `twice` also feeds in its target."""
        image = metrics.at_size(example["image"], 256)
        result, scores = model.remove(image), {}
        if pool.kind == "masks":
            shadow = metrics.mask_at_size(example["mask"])
            scores = metrics.mask_scores(image, result.array, shadow, result.matte)
            return scores, [image, result.array, shadow * np.float32(1), result.matte]
        target = self._fit(pool, example, metrics.at_size(example["target"], 256))
        if not np.array_equal(image, target):
            scores["PSNR"] = metrics.psnr(result.array, target)
            scores["input PSNR"] = metrics.psnr(image, target)
        if twice or not scores:
            scores["no-shadow PSNR"] = metrics.psnr(model.remove(target).array, target)
        return scores, [image, result.array, target, result.matte]

    def validate(self, model: ShadowGAN) -> tuple[float, dict[str, float], list[list[Pixels]]]:
        found, rows = [], []
        for pool in self.pools:
            for index, example in enumerate(
                pool.held_out[:: len(pool.held_out) // MOST_VALIDATED + 1]
            ):
                scores, pictures = self._score(model, pool, example, index % 4 == 0)
                found.append(scores)
                rows.append([as_type(x, np.uint8) for x in pictures])
        scores = mean_scores(found)
        merit = scores.get("PSNR", scores.get("no-shadow PSNR", 0))
        merit += 0.05 * scores.get("shadow gone", 0) - 0.2 * scores.get("shadow BER", 0)
        return merit, scores, rows[:: -(-len(rows) // 8)]
