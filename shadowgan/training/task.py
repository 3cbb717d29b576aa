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


class ShadowTask(Task):
    model_class = ShadowGAN
    source_keys = (*data.KEYS, "kind")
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
        share = self.recipe.validation if kind in ("pairs", "photos") else 0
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

    def _mixer(self, rng: Rng, side: int) -> Mixer:
        def drawn(role: str, *kinds: str) -> Pixels:
            return self.draw(rng, self.pools_of(*kinds))[1][role]

        def view(size: int, *kinds: str) -> Pixels:
            return random_view(rng, [drawn("target", *kinds)], size, 0.4)[0]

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
        )

    def samples(self, rngs: Sequence[Rng], side: int) -> list[dict[str, Pixels]]:
        return [self._sample(rng, side) for rng in rngs]

    def _sample(self, rng: Rng, side: int) -> dict[str, Pixels]:
        varied = self.recipe.options["synthesis"]
        image, target = self._mixer(rng, side).example() if varied else self._pair(rng, side)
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
            target = self._fit(pool, example, target)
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
