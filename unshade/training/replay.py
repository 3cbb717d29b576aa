"""CUDA graphs. With networks this small, launching kernels takes longer than running them."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from accelerate.utils import recursively_apply

Result = TypeVar("Result")
WARM_UP = 3
LANES = 8


class Replay(Generic[Result]):
    """Calls a function a few times, then records its kernels and from there on replays them.

    It takes a tuple of tensors, which must keep their shapes. Each call overwrites the last result.
    """

    def __init__(self, function: Callable[[Any], Result]) -> None:
        self.function, self.calls = function, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, inputs: tuple[torch.Tensor, ...]) -> Result:
        self.calls += 1
        if self.calls <= WARM_UP:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                result = self.function(inputs)
            torch.cuda.synchronize()
            return result
        if self.calls == WARM_UP + 1:
            self.inputs = recursively_apply(torch.clone, inputs)
            # The data loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(self.graph, None, self.stream, "thread_local"):
                self.result = self.function(self.inputs)
        for recorded, new in zip(self.inputs, inputs, strict=True):
            recorded.copy_(new)
        self.graph.replay()
        return self.result


def step_side_by_side(optimizer: torch.optim.Optimizer) -> None:
    """One step, spread over several streams: no one weight is large enough to fill a GPU."""
    groups, main = optimizer.param_groups, torch.cuda.current_stream()
    streams = [torch.cuda.Stream(priority=-1) for _ in range(LANES)]
    for lane, stream in enumerate(streams):
        stream.wait_stream(main)
        optimizer.param_groups = [g | {"params": g["params"][lane::LANES]} for g in groups]
        with torch.cuda.stream(stream):
            optimizer.step()
    optimizer.param_groups = groups
    for stream in streams:
        main.wait_stream(stream)
