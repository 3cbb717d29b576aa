"""The shadow remover's recipes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from shadowgan.model import ShadowGAN
from shadowgan.networks.default import ShadowMaps
from shadowgan.networks.discriminator import Discriminator, LegacyDiscriminator
from shadowgan.networks.paper import PaperMaps
from shadowgan.training.losses import PerceptualLoss, default_losses, focus_loss, paper_losses
from shadowgan.training.synthesis.labels import Labelled, from_pair, random_hint
from shadowgan.training.task import ShadowTask
from unshade.errors import TrainingError
from unshade.evaluation.shadows import shadow_mask
from unshade.synthesis.augment import Rng
from unshade.training.recipe import BackboneRecipe, Losses, Recipe, fake_and_real_loss, real_loss

Batch = Labelled[Tensor]
Maps = TypeVar("Maps", ShadowMaps, PaperMaps)
HINTED_SHARE = 0.25
LIGHT_CROP = 0.7
"""Without synthesis, the least that a crop spans of each side."""


def _comparable(maps: Maps, batch: Batch) -> Tensor:
    """The result, with the target's own pixels wherever those may still be in shadow."""
    return torch.where(batch.known > 0, maps.image, batch.target)


@dataclass(frozen=True, kw_only=True)
class ShadowRecipe(Recipe[ShadowTask, Maps, Batch]):
    perceptual_weight: ClassVar[float]

    synthesis: bool
    perceptual: str | None = None
    """The timm network of the perceptual loss."""
    legacy: bool | None = None
    """Set if the run began in format 1 to 3. It keeps its discriminator, and its split of ISTD."""

    def _discriminator(self, width: int, attention: bool) -> nn.Module:
        return (LegacyDiscriminator if self.legacy else Discriminator)(width, attention)

    def frozen_networks(self) -> nn.ModuleDict:
        name = self.perceptual
        return nn.ModuleDict({"perceptual": PerceptualLoss(name)} if name else {})

    def perceptual_losses(self, maps: Maps, batch: Batch, frozen: nn.ModuleDict) -> Losses:
        return {
            name: self.perceptual_weight * loss(_comparable(maps, batch), batch.target)
            for name, loss in frozen.items()
        }

    def adversarial_loss(self, discriminator: nn.Module, maps: Maps, batch: Batch) -> Tensor:
        return real_loss(discriminator(_comparable(maps, batch))[0])

    def discriminator_loss(self, discriminator: nn.Module, maps: Maps, batch: Batch) -> Tensor:
        logits, focus = discriminator(torch.cat([_comparable(maps, batch), batch.target]))
        return fake_and_real_loss(logits) + (0 if focus is None else focus_loss(focus, maps.matte))


@dataclass(frozen=True, kw_only=True)
class DefaultRecipe(ShadowRecipe[ShadowMaps], BackboneRecipe):
    perceptual_weight = 0.02

    discriminator_width: int = 8

    def build_model(self) -> ShadowGAN:
        return ShadowGAN(self.preset, encoder=self.encoder)

    def build_discriminator(self) -> nn.Module:
        return self._discriminator(self.discriminator_width, attention=True)

    def samples(self, data: ShadowTask, rngs: Sequence[Rng], side: int) -> list[Labelled]:
        def sample(rng: Rng) -> Labelled:
            if self.synthesis:
                made = data.mixer(rng, side).example()
            else:
                made = from_pair(*data.pair(rng, side, LIGHT_CROP))
            hinted = rng.random() < HINTED_SHARE
            return made._replace(hint=random_hint(rng, made.mask)) if hinted else made

        return [sample(rng) for rng in rngs]

    def predict(self, network: nn.Module, batch: Batch) -> ShadowMaps:
        return network(batch.image, batch.hint)

    def losses(self, maps: ShadowMaps, batch: Batch, frozen: nn.ModuleDict) -> Losses:
        return default_losses(maps, batch) | self.perceptual_losses(maps, batch, frozen)


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(ShadowRecipe[PaperMaps]):
    preset = "paper"
    size_multiple = 4
    perceptual_weight = 1.0

    width: int = 32
    dilated: tuple[str, ...] = ("attention", "autoencoder")
    discriminator_attention: bool = True

    def check(self) -> None:
        super().check()
        if not (self.discriminator_attention or self.adversarial):
            raise TrainingError("--without cannot apply to the discriminator: --adversarial is 0")

    def build_model(self) -> ShadowGAN:
        # It learns one scale, so it must see photos at that scale.
        return ShadowGAN(self.preset, self.side(1), width=self.width, dilated=self.dilated)

    def build_discriminator(self) -> nn.Module:
        return self._discriminator(self.width, self.discriminator_attention)

    def samples(self, data: ShadowTask, rngs: Sequence[Rng], side: int) -> list[Labelled]:
        pairs = (data.pair(rng, side, LIGHT_CROP, turned=0) for rng in rngs)
        return [from_pair(*x)._replace(mask=shadow_mask(*x).astype(np.float32)) for x in pairs]

    def losses(self, maps: PaperMaps, batch: Batch, frozen: nn.ModuleDict) -> Losses:
        return paper_losses(maps, batch) | self.perceptual_losses(maps, batch, frozen)


PRESETS: dict[str, ShadowRecipe] = {
    "default": DefaultRecipe(
        steps=12_500,
        batch_size=16,
        sides=((0.0, 192), (0.8, 256)),
        rate=2e-3,
        schedule="linear",
        warmup=150,
        ema=0.998,
        synthesis=True,
    ),
    "paper": PaperRecipe(
        steps=100_000,
        batch_size=1,
        sides=((0.0, 256),),
        rate=2e-3,
        schedule="step_decay",
        adversarial=0.01,
        discriminator_rate=1e-3,
        synthesis=False,
        perceptual="vgg19.tv_in1k",
    ),
}
