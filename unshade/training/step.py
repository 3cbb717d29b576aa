"""One training step, for the generator and its discriminator."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import DynamoBackend, recursively_apply
from torch import Tensor, nn

from unshade.training.recipe import Losses, Recipe
from unshade.training.replay import Replay, step_side_by_side
from unshade.training.state import State

Pass = tuple[Any, Losses, Tensor]
"""The network's maps, the loss terms, and the norm of their gradient."""
detached = partial(recursively_apply, torch.detach)


class Learner:
    def __init__(
        self, recipe: Recipe, state: State, frozen: nn.ModuleDict, accelerator: Accelerator
    ) -> None:
        self.recipe, self.state, self.frozen, self.accelerator = recipe, state, frozen, accelerator
        self.network = accelerator.prepare(state.model.network)
        self.discriminator: Any = state.discriminator and accelerator.prepare(state.discriminator)
        compiled = accelerator.state.dynamo_plugin.backend != DynamoBackend.NO
        self.losses = torch.compile(recipe.losses, dynamic=False) if compiled else recipe.losses
        self.buffers = list(state.model.buffers())
        self.backup = [buffer.clone() for buffer in self.buffers]
        self._phase = lru_cache(1)(self._new_phase)

    def _new_phase(
        self, shape: torch.Size, skipped: frozenset[str], adversarial: bool
    ) -> tuple[Callable[[Any], Pass], Callable[[], object]]:
        """The backward pass and the optimizer's step, for steps that all run the same kernels."""
        backward = partial(self._backward, skipped=skipped, adversarial=adversarial)
        optimizer, accelerator = self.state.optimizer, self.accelerator
        one_gpu = accelerator.device.type == "cuda" and accelerator.num_processes == 1
        # A graph cannot hold the discriminator's update, which branches on its gradient.
        if not one_gpu or (adversarial and self.recipe.discriminator_first):
            return backward, optimizer.step
        if not optimizer.defaults["capturable"]:
            return Replay(backward), optimizer.step
        return Replay(backward), partial(Replay(lambda _: step_side_by_side(optimizer)), ())

    def _gradient(self, loss: Tensor, module: nn.Module) -> Tensor:
        """The norm of the gradient, before it is clipped. All processes see the same."""
        module.zero_grad()
        self.accelerator.backward(loss)
        return nn.utils.clip_grad_norm_(module.parameters(), 1.0)

    def _update_discriminator(self, maps: Any, batch: Any) -> Losses:
        assert self.state.discriminator_optimizer
        for _ in range(self.recipe.discriminator_updates):
            loss = self.recipe.discriminator_loss(self.discriminator, detached(maps), batch)
            if self._gradient(loss, self.discriminator).isfinite():
                self.state.discriminator_optimizer.step()
        return {"discriminator": loss}

    def _backward(self, batch: Any, skipped: frozenset[str], adversarial: bool) -> Pass:
        for saved, buffer in zip(self.backup, self.buffers, strict=True):
            saved.copy_(buffer)
        recipe, logged = self.recipe, {}
        maps = recipe.predict(self.network, batch)
        with self.accelerator.autocast():
            losses = self.losses(maps, batch, self.frozen)
        losses = {name: loss for name, loss in losses.items() if name not in skipped}
        if adversarial and (discriminator := self.state.discriminator):
            if recipe.discriminator_first:
                logged = self._update_discriminator(maps, batch)
            discriminator.requires_grad_(False)
            loss = recipe.adversarial_loss(discriminator, maps, batch)
            losses["adversarial"] = recipe.adversarial * loss
            discriminator.requires_grad_(True)
        norm = self._gradient(torch.stack([*losses.values()]).sum(), self.state.model)
        return detached(maps), detached(losses | logged), norm

    def step(self, batch: Any) -> dict[str, float] | None:
        """The loss terms, or None if their gradient was not finite and the step was dropped."""
        recipe, step = self.recipe, self.state.progress.step
        skipped = frozenset(name for name, start in recipe.late_losses.items() if step < start)
        adversarial = recipe.adversarial > 0 and step >= recipe.discriminator_start
        backward, descend = self._phase(batch.image.shape, skipped, adversarial)
        maps, losses, norm = backward(batch)
        if not norm.isfinite():
            for buffer, saved in zip(self.buffers, self.backup, strict=True):
                buffer.copy_(saved)
            return None
        descend()
        if adversarial and not recipe.discriminator_first:
            losses = losses | self._update_discriminator(maps, batch)
        self.state.update_average()
        return dict(zip(losses, torch.stack([*losses.values()]).tolist(), strict=True))
