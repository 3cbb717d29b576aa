"""One step of learning, for the generator and then its critic."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import DynamoBackend
from torch import Tensor, nn

from unshade.training.replay import Replay, step_side_by_side
from unshade.training.state import State
from unshade.training.task import Task, Tensors

Pass = tuple[Tensors, Tensors, Tensor]
"""The network's output, the loss terms, and the norm of their gradient."""


class Learner:
    def __init__(
        self,
        task: Task,
        state: State,
        frozen: nn.Module,
        accelerator: Accelerator,
    ) -> None:
        self.task, self.state, self.frozen, self.accelerator = task, state, frozen, accelerator
        self.network = accelerator.prepare(state.model.network)
        self.critic: Any = state.critic and accelerator.prepare(state.critic)
        compiled = accelerator.state.dynamo_plugin.backend != DynamoBackend.NO
        self.losses = torch.compile(task.losses) if compiled else task.losses
        self.buffers = list(state.model.buffers())
        self.backup = [buffer.clone() for buffer in self.buffers]
        self._phase = lru_cache(1)(self._new_phase)

    def _new_phase(
        self, shape: torch.Size, early: frozenset[str], judged: bool
    ) -> tuple[Callable[[Tensors], Pass], Callable[[Tensors], object]]:
        """The two halves of each step in a stretch where all steps run the same kernels."""
        backward = partial(self._backward, early=early, judged=judged)
        optimizer = self.state.optimizers["optimizer"]
        if self.accelerator.device.type != "cuda" or self.accelerator.num_processes > 1:
            return backward, lambda _: optimizer.step()
        if not optimizer.defaults["capturable"]:
            return Replay(backward), lambda _: optimizer.step()
        return Replay(backward), Replay(lambda _: step_side_by_side(optimizer))

    def _gradient(self, loss: Tensor, module: nn.Module) -> Tensor:
        """The norm of the gradient, before it is clipped. All processes see the same."""
        module.zero_grad()
        self.accelerator.backward(loss)
        return nn.utils.clip_grad_norm_(module.parameters(), 1.0)

    def _backward(self, batch: Tensors, early: frozenset[str], judged: bool) -> Pass:
        for saved, buffer in zip(self.backup, self.buffers, strict=True):
            saved.copy_(buffer)
        output = self.network(*(batch[name] for name in ("image", "hint") if name in batch))
        with self.accelerator.autocast():
            losses = self.losses(output, batch, self.frozen)
        losses = {name: loss for name, loss in losses.items() if name not in early}
        if judged and (critic := self.state.critic):
            critic.requires_grad_(False)
            adversarial = self.task.adversarial_loss(critic, output, batch)
            losses["adversarial"] = self.task.recipe.adversarial * adversarial
            critic.requires_grad_(True)
        norm = self._gradient(torch.stack([*losses.values()]).sum(), self.state.model)
        return _detached(output), _detached(losses), norm

    def step(self, batch: Tensors) -> dict[str, float] | None:
        """The loss terms, or None if their gradient was not finite and nothing was learnt."""
        state, recipe, step = self.state, self.task.recipe, self.state.progress.step
        early = frozenset(name for name, start in recipe.late_losses.items() if step < start)
        critic = state.critic if step >= recipe.critic_start else None
        backward, descend = self._phase(batch["image"].shape, early, critic is not None)
        output, terms, norm = backward(batch)
        if not norm.isfinite():
            for buffer, saved in zip(self.buffers, self.backup, strict=True):
                buffer.copy_(saved)
            return None
        losses = dict(zip(terms, torch.stack([*terms.values()]).tolist(), strict=True))
        descend({})
        if critic is not None:
            for _ in range(recipe.critic_updates):
                loss = self.task.critic_loss(self.critic, output, batch)
                losses["critic"] = loss.item()
                if self._gradient(loss, critic).isfinite():
                    state.optimizers["critic_optimizer"].step()
        state.update_average()
        return losses


def _detached(tensors: Tensors) -> Tensors:
    return {name: x.detach() for name, x in tensors.items()}
