"""The intrinsic decomposer's recipes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from intrinsicgan.model import IntrinsicGAN
from intrinsicgan.networks.discriminator import Discriminators
from intrinsicgan.networks.layers import ShadingMaps
from intrinsicgan.outputs import LAYERS
from intrinsicgan.training import synthesis
from intrinsicgan.training.losses import KEPT_CONTRAST, default_losses, estimates, paper_losses
from intrinsicgan.training.synthesis import Sample
from intrinsicgan.training.task import LABELLED, PICTURES, SHADOWED, IntrinsicTask, truth_of
from unshade.synthesis.augment import Rng, camera_noise
from unshade.training.recipe import BackboneRecipe, Losses, Recipe, fake_and_real_loss, real_loss

Batch = Sample[Tensor]
MADE_TWINS = 0.35
"""The share of shadow pairs that give way to a picture in made-up shade or sun."""
PAGES, GROUNDS = 0.16, 0.12
"""The share of renders that give way to a printed page, and of the rest to painted ground."""
PATCH = 64
"""The side of the patch that the default preset's discriminators judge, so as to cost little."""


def patches(images: Tensor, places: Tensor) -> Tensor:
    """A patch of each of N x C x S x S images. `places` is a batch's `patch`, N x 2 x 1 x 1."""
    count, side = len(images), min(PATCH, images.shape[2])
    room = images.shape[2] - side
    corners = (places[..., 0] * (room + 1)).long().clamp(max=room)
    rows, columns = (corners + torch.arange(side, device=images.device)).unbind(1)
    each = torch.arange(count, device=images.device)[:, None, None]
    return images[each, :, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)


@dataclass(frozen=True, kw_only=True)
class IntrinsicRecipe(Recipe[IntrinsicTask, ShadingMaps, Batch]):
    kinds: ClassVar[tuple[str, ...]]
    """The kinds of data that it can use."""

    def judged(self, maps: ShadingMaps, batch: Batch) -> list[Tensor]:
        """Estimated albedo and shading, then the true ones, all blank where those are unknown."""
        layers = *estimates(maps.log_shading, batch), batch.albedo, batch.shading
        return [layer * batch.known for layer in layers]

    def adversarial_loss(self, discriminator: nn.Module, maps: ShadingMaps, batch: Batch) -> Tensor:
        return len(LAYERS) * real_loss(discriminator(*self.judged(maps, batch)[:2]))

    def discriminator_loss(
        self, discriminator: nn.Module, maps: ShadingMaps, batch: Batch
    ) -> Tensor:
        layers = self.judged(maps, batch)
        return fake_and_real_loss(discriminator(torch.cat(layers[::2]), torch.cat(layers[1::2])))


@dataclass(frozen=True, kw_only=True)
class DefaultRecipe(IntrinsicRecipe, BackboneRecipe):
    kinds = (*LABELLED, *PICTURES, *SHADOWED)

    kept_contrast: float = KEPT_CONTRAST

    def build_model(self) -> IntrinsicGAN:
        return IntrinsicGAN(self.preset, encoder=self.encoder)

    def build_discriminator(self) -> nn.Module:
        return Discriminators(16)

    def samples(self, data: IntrinsicTask, rngs: Sequence[Rng], side: int) -> list[Sample]:
        batch: list[Sample] = []
        while room := len(rngs) - len(batch):
            rng = rngs[len(batch)]
            pool, example = data.draw(rng, *LABELLED, *(SHADOWED if room > 1 else ()))
            if pool.kind == "twins" and rng.random() < MADE_TWINS:
                batch += synthesis.made_twins(rng, data.picture(rng), side)
            elif pool.kind in SHADOWED:
                batch += synthesis.from_photo(rng, example, side)
            elif pool.kind == "layers" and pool.source.model_labelled:
                truth = truth_of(example)
                batch.append(synthesis.from_model_labels(rng, truth, side, data.prints(rng)))
            elif pool.kind != "renders":
                encoded = pool.kind == "sintel"
                batch.append(synthesis.from_truth(rng, truth_of(example), side, encoded))
            elif data.pools_of(*PICTURES) and rng.random() < PAGES:
                batch.append(synthesis.from_page(rng, side, data.views(rng, side)))
            elif data.pools_of(*PICTURES) and rng.random() < GROUNDS:
                batch.append(synthesis.from_ground(rng, side, data.views(rng, side)))
            else:
                batch.append(data.painted(rng, example, side))
        return [
            sample._replace(
                patch=rng.random((1, 1, 2), np.float32),
                noise=camera_noise(rng, sample.image),
            )
            for sample, rng in zip(batch, rngs, strict=True)
        ]

    def predict(self, network: nn.Module, batch: Batch) -> ShadingMaps:
        return network((batch.image + batch.noise).clamp(0, 1))

    def losses(self, maps: ShadingMaps, batch: Batch, frozen: nn.ModuleDict) -> Losses:
        return default_losses(maps.log_shading, batch, self.kept_contrast)

    def judged(self, maps: ShadingMaps, batch: Batch) -> list[Tensor]:
        return [patches(layer, batch.patch) for layer in super().judged(maps, batch)]


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(IntrinsicRecipe):
    preset = "paper"
    size_multiple = 1
    kinds = LABELLED

    width: int = 64

    def build_model(self) -> IntrinsicGAN:
        return IntrinsicGAN(self.preset, size=1024, width=self.width)

    def build_discriminator(self) -> nn.Module:
        return Discriminators(self.width)

    def samples(self, data: IntrinsicTask, rngs: Sequence[Rng], side: int) -> list[Sample]:
        def sample(rng: Rng) -> Sample:
            pool, example = data.draw(rng, *LABELLED)
            if pool.kind == "renders":
                return data.painted(rng, example, side)
            return synthesis.paper_patch(rng, truth_of(example), side)

        return [sample(rng) for rng in rngs]

    def losses(self, maps: ShadingMaps, batch: Batch, frozen: nn.ModuleDict) -> Losses:
        return paper_losses(maps.log_shading, batch)


PRESETS: dict[str, IntrinsicRecipe] = {
    "default": DefaultRecipe(
        steps=12_000,
        batch_size=14,
        sides=((0.0, 160), (0.6, 192), (0.82, 256)),
        rate=2e-3,
        schedule="linear",
        warmup=150,
        ema=0.998,
        late_losses={"colour": 7_000},
        adversarial=1e-4,
        discriminator_start=400,
    ),
    "paper": PaperRecipe(
        steps=8_000,
        batch_size=5,
        sides=((0.0, 250),),
        rate=1e-4,
        schedule="exponential",
        adversarial=1e-4,
        discriminator_start=400,
        discriminator_updates=3,
        discriminator_first=True,
    ),
}
