"""How the shadow remover is trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from shadowgan import data, metrics, synthesis
from shadowgan.discriminator import Discriminator, focus_loss
from shadowgan.losses import PerceptualLoss, default_losses, paper_losses
from shadowgan.model import ShadowGAN
from unshade.metrics import mean_scores
from unshade.photo import Pixels, as_type
from unshade.sources import DataSource
from unshade.training.augment import random_view
from unshade.training.cache import Example, cache_records, split_by_scene
from unshade.training.task import Pool, Rng, Task, Tensors, judged_real

CACHE_SIDE = 512
MOST_VALIDATED = 128


class ShadowTask(Task):
    model_class = ShadowGAN
    source_keys = data.KEYS
    limits = (
        "Deep shadows can keep a faint tint, and very sharp edges a thin rim. Dark things can be "
        "taken for shadows: a glossy black car is badly lightened. Shadows of leaves, and those in "
        "busy streets, are often only partly removed. It has not been trained on faces. A lifted "
        "shadow shows its noise."
    )

    def __init__(self, *args: Any) -> None:
        self._fits: dict[tuple[Path, Path], Pixels] = {}
        super().__init__(*args)

    def load(self, source: DataSource, cache: Path) -> Pool:
        source = data.resolve(source)
        examples = cache_records(data.records(source, "train"), cache, CACHE_SIDE)
        train, held_out = split_by_scene(examples, self.recipe.validation)
        return Pool(source, "pairs", data.terms(source), train, held_out)

    def _fit(self, pool: Pool, example: Example, target: Pixels, exposure: bool) -> Pixels:
        """Bring a view of the target to the input's colours, if the source or `exposure` asks."""
        fitted = pool.source.options.get("targets") == "fitted"
        if not (fitted or exposure):
            return target
        if (key := (example.files["image"], example.files["target"])) not in self._fits:
            mask = example["mask"] if "mask" in example.files else None
            self._fits[key] = data.fit_target(example["image"], example["target"], mask, fitted)
        return cv2.transform(target, self._fits[key]).clip(0, 1)

    def _pair(self, rng: Rng, side: int) -> list[Pixels]:
        pool, example = self.draw(rng)
        varied = self.recipe.options["synthesis"]
        smallest = side / 320 if varied else 1.0
        image, target = random_view(
            rng, [example["image"], example["target"]], side, min(smallest, 0.7)
        )
        return [image, self._fit(pool, example, target, exposure=varied)]

    def _varied_pair(self, rng: Rng, side: int) -> list[Pixels]:
        def texture() -> Pixels:
            return random_view(rng, [self.draw(rng)[1]["target"]], side, 0.4)[0]

        kind = rng.choice(["real", "scene", "page"], p=[0.58, 0.29, 0.13])
        if kind == "real":
            image, target = self._pair(rng, side)
            if rng.random() < 0.35:
                image = synthesis.restyle_shadow(rng, image, target)
            if rng.random() < 0.2:
                image, target = synthesis.add_objects(rng, [image, target], texture)
            return synthesis.other_camera(rng, [image, target])
        target = synthesis.random_page(rng, side, texture) if kind == "page" else texture()
        if kind == "scene":
            if rng.random() < 0.55:
                (target,) = synthesis.add_objects(rng, [target], texture)
            (target,) = synthesis.other_camera(rng, [target])
        if rng.random() < (0.1 if kind == "page" else 0.22):
            return [target, target]
        image = target
        for _ in range(rng.choice([1, 2], p=[0.65, 0.35]) if kind == "page" else 1):
            if rng.random() < 0.4:
                matte = synthesis.real_matte(*self._pair(rng, side))
            else:
                matte = synthesis.random_matte(rng, side, 0.08 if kind == "page" else 0.02)
            faint = 1.0 if image is target else rng.uniform(0.2, 0.7)
            image = synthesis.cast_shadow(rng, image, faint * matte, kind == "scene")
        return [synthesis.uneven_light(rng, image) if kind == "page" else image, target]

    def samples(self, rngs: Sequence[Rng], side: int) -> list[dict[str, Pixels]]:
        return [self._sample(rng, side) for rng in rngs]

    def _sample(self, rng: Rng, side: int) -> dict[str, Pixels]:
        make = self._varied_pair if self.recipe.options["synthesis"] else self._pair
        image, target = make(rng, side)
        mask = metrics.shadow_mask(image, target)[..., None].astype(np.float32)
        return {"image": image, "target": target, "mask": mask}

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

    def validate(self, model: ShadowGAN) -> tuple[float, dict[str, float], list[list[Pixels]]]:
        held = [(pool, example) for pool in self.pools for example in pool.held_out]
        found, rows = [], []
        for index, (pool, example) in enumerate(held[:: -(-len(held) // MOST_VALIDATED)]):
            image, target = (metrics.at_size(example[role], 256) for role in ("image", "target"))
            target = self._fit(pool, example, target, exposure=False)
            result, scores = model.remove(image), {}
            if not np.array_equal(image, target):
                scores["PSNR"] = metrics.psnr(result.array, target)
                scores["input PSNR"] = metrics.psnr(image, target)
            if index % 4 == 0 or not scores:
                scores["no-shadow PSNR"] = metrics.psnr(model.remove(target).array, target)
            found.append(scores)
            rows.append([as_type(x, np.uint8) for x in (image, result.array, target, result.matte)])
        scores = mean_scores(found)
        return scores.get("PSNR", scores["no-shadow PSNR"]), scores, rows[:: -(-len(rows) // 8)]
