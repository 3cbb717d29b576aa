"""How the intrinsic decomposer is trained."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from intrinsicgan.evaluation import metrics
from intrinsicgan.model import IntrinsicGAN
from intrinsicgan.networks.discriminator import Discriminators
from intrinsicgan.outputs import LAYERS
from intrinsicgan.training import data, synthesis
from intrinsicgan.training.losses import default_losses, estimates, paper_losses
from unshade.data.cache import Example, cache_records, split_by_scene
from unshade.data.sources import DataSource
from unshade.errors import DataError
from unshade.evaluation.metrics import mean_scores
from unshade.photo.color import encode
from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import Rng, Texture, random_view
from unshade.synthesis.paint import TILE
from unshade.synthesis.views import UNSHRUNK
from unshade.training.task import Pool, Task, Tensors, judged_real

CACHE_SIDE = 512
LABELLED = ("renders", "sintel", "mit", "layers")
MOST_VALIDATED = 32
MADE_TWINS = 0.35
"""The share of shadow pairs that give way to a picture under a made-up shadow."""
PAGES = 0.07
"""The share of renders that give way to a printed page."""
CRITIC_PATCH = 64
"""The default preset's discriminators judge a patch, so that they cost little."""


@lru_cache(maxsize=64)
def _read_truth(files: tuple[tuple[str, Path], ...]) -> data.Truth:
    return data.truth({role: np.load(path) for role, path in files})


def _truth(example: Example) -> data.Truth:
    return _read_truth(tuple(example.files.items()))


class IntrinsicTask(Task):
    model_class = IntrinsicGAN
    source_keys = data.KEYS
    limits = (
        "Strong pools of light leave a paler patch in the albedo. Paintings leave a trace in the "
        "shading, and black metal can pass for shade. Coloured light mostly stays in the albedo, "
        "so a tinted shadow leaves its tint there. Gloss, glass, lamps and sky have no true "
        "albedo. Noise in dark areas shows."
    )

    @property
    def paper(self) -> bool:
        return bool(self.recipe.model["preset"] == "paper")

    def load(self, source: DataSource, cache: Path) -> Pool:
        kind, records = data.records(source, "train")
        if self.paper and kind not in LABELLED:
            raise DataError(f"{source.location}: the paper preset needs true albedo and shading")
        examples = cache_records(records, cache, UNSHRUNK if kind == "renders" else CACHE_SIDE)
        share = self.recipe.validation if kind in LABELLED else 0
        return Pool(
            source, kind, data.TERMS.get(kind, "Not stated."), *split_by_scene(examples, share)
        )

    @cached_property
    def _pools(self) -> dict[str, list[Pool]]:
        groups = {"labelled": LABELLED, "twins": ("twins",), "pictures": ("twins", "textures")}
        pools = {name: self.pools_of(*kinds) for name, kinds in groups.items()}
        if not pools["labelled"]:
            raise DataError("at least one source must have true albedo and shading")
        return pools

    def _picture(self, rng: Rng) -> Pixels:
        pool, example = self.draw(rng, self._pools["pictures"])
        return example["target" if pool.kind == "twins" else "image"]

    def _views(self, rng: Rng, side: int) -> Texture:
        return lambda: random_view(rng, [self._picture(rng)], side, 0.3)[0]

    def _labelled(self, rng: Rng, side: int, kind: str, example: Example) -> synthesis.Sample:
        if kind == "renders":
            pictures = self._views(rng, TILE) if self._pools["pictures"] else None
            return synthesis.from_render(rng, example, side, pictures)
        if self.paper:
            return synthesis.paper_patch(rng, _truth(example), side)
        return synthesis.from_truth(rng, _truth(example), side, encoded=kind == "sintel")

    def samples(self, rngs: Sequence[Rng], side: int) -> list[synthesis.Sample]:
        batch: list[synthesis.Sample] = []
        while room := len(rngs) - len(batch):
            rng, pools = rngs[len(batch)], self._pools
            pool, example = self.draw(rng, pools["labelled"] + (pools["twins"] if room > 1 else []))
            if pool.kind == "twins" and rng.random() < MADE_TWINS:
                batch += synthesis.twins(rng, None, self._picture(rng), side)
            elif pool.kind == "twins":
                batch += synthesis.twins(rng, example["image"], example["target"], side)
            elif pool.kind == "renders" and pools["pictures"] and rng.random() < PAGES:
                batch.append(synthesis.from_page(rng, side, self._views(rng, side)))
            else:
                batch.append(self._labelled(rng, side, pool.kind, example))
        return batch

    def build_critic(self) -> nn.Module:
        return Discriminators(self.recipe.model.get("width", 64) if self.paper else 16)

    def losses(self, output: Tensors, batch: Tensors, frozen: nn.Module) -> Tensors:
        return (paper_losses if self.paper else default_losses)(output, batch)

    def _judged(self, output: Tensors, batch: Tensors) -> tuple[list[Tensor], list[Tensor]]:
        """Estimated and true layers, both blank where there is no truth."""
        if not self.paper:
            patch = np.s_[..., :CRITIC_PATCH, :CRITIC_PATCH]
            output, batch = (
                {name: x[patch] for name, x in part.items()} for part in (output, batch)
            )
        known = batch["known"]
        return [x * known for x in estimates(output, batch)], [
            batch[name] * known for name in LAYERS
        ]

    def adversarial_loss(self, critic: nn.Module, output: Tensors, batch: Tensors) -> Tensor:
        return len(LAYERS) * judged_real(critic(*self._judged(output, batch)[0]))

    def critic_loss(self, critic: nn.Module, output: Tensors, batch: Tensors) -> Tensor:
        both = (torch.cat(pair) for pair in zip(*self._judged(output, batch), strict=True))
        fake, real = critic(*both).chunk(2)
        return judged_real(-fake) + judged_real(real)

    def validate(self, model: IntrinsicGAN) -> tuple[float, dict[str, float], list[list[Pixels]]]:
        """Each layer's si-MSE as a share of the no-learning rule's, for each kind of data."""
        found, rows = [], []
        for pool in self.pools:
            for index, example in enumerate(
                pool.held_out[:: len(pool.held_out) // MOST_VALIDATED + 1]
            ):
                if pool.kind == "renders":
                    made = self._labelled(np.random.default_rng(index), 384, pool.kind, example)
                    photo, power, mask = made["image"], made["power"], made["known"][..., 0] > 0
                    truth = data.Truth(
                        made["albedo"] * made["shading"], made["albedo"], made["shading"], mask
                    )
                else:
                    truth, power = _truth(example), np.ones(1, np.float32)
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
        return merit / max(len(found), 1), shares, rows[:: len(rows) // 10 + 1]
