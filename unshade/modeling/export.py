"""ONNX files: whole models for users, and the weightless graphs that the commands run."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from unshade.cli.arguments import needs_extra
from unshade.errors import UnshadeError
from unshade.files import atomic
from unshade.modeling.base import FieldModel
from unshade.modeling.predictor import WEIGHTS

ANY = torch.export.Dim.DYNAMIC
LARGEST_CONSTANT = 1024
"""Elements. onnxruntime works out larger constants when it loads a graph."""


class _Call(nn.Module):
    """A function of a model, as a module whose weights keep their names."""

    def __init__(self, model: FieldModel, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.network, self.function = model.network, function

    def forward(self, *inputs: Tensor) -> Sequence[Tensor]:
        return self.function(*inputs)


def _trace(
    model: FieldModel,
    function: Callable[..., Sequence[Tensor]],
    examples: Sequence[Tensor],
    axes: Sequence[Sequence[int]],
    **options: Any,
) -> Any:
    """The ONNX program of `function`. Each example's `axes` may have any length."""
    with needs_extra("export"), model.evaluating():
        return torch.onnx.export(
            _Call(model, function).train(False),
            tuple(examples),
            dynamic_shapes=(tuple(dict.fromkeys(each, ANY) for each in axes),),
            opset_version=18,
            dynamo=True,
            verbose=False,
            **options,
        )


def _save(program: Any, path: Path) -> None:
    graph = program.model.graph
    for node in graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    for part in (graph, *graph.inputs, *graph.outputs, *graph.initializers.values()):
        part.metadata_props.clear()
    with atomic(path) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())


def export_onnx(model: FieldModel, path: Path, overwrite: bool = False) -> None:
    """One self-contained file, from N x 3 x H x W images of any size to `model.outputs`."""
    if path.exists() and not overwrite:
        raise UnshadeError(f"{path} exists; pass --overwrite to replace it")
    example = torch.rand(2, 3, 200, 300, device=model.device)
    names = {"input_names": ["image"], "output_names": list(model.output_names)}
    _save(_trace(model, model.outputs, [example], [(0, 2, 3)], **names), path)


def export_graphs(
    model: FieldModel, folder: Path, stages: Mapping[str, Sequence[tuple[int | None, int]]]
) -> None:
    """Write what `GraphPredictor` reads. The graphs take their weights by name from `folder`.

    `stages` gives each input of each stage as its side, or None for any size, and its channels.
    """
    import onnx_ir as ir
    from onnxscript.optimizer import optimize

    weights = {}
    for stage, inputs in stages.items():
        examples = [torch.rand(1, depth, side or 320, side or 352) for side, depth in inputs]
        axes = [() if side else (2, 3) for side, _ in inputs]
        program = _trace(model, getattr(model.network, stage), examples, axes, optimize=False)
        graph, names = program.model.graph, load_file(folder / WEIGHTS).keys()
        # As inputs, the weights are safe from being folded into constants.
        values = [graph.initializers.pop(name) for name in names & graph.initializers.keys()]
        for value in values:
            value.const_value = None
        graph.inputs.extend(values)
        optimize(program.model, output_size_limit=LARGEST_CONSTANT)
        del graph.inputs[len(inputs) :]
        used = sorted((value for value in values if value.uses()), key=lambda value: value.name)
        for value in used:
            value.const_value = ir.ExternalTensor(
                WEIGHTS, None, None, value.dtype, shape=value.shape, name=value.name
            )
            graph.register_initializer(value)
        weights[stage] = [value.name for value in used]
        _save(program, folder / f"{stage}.onnx")
    index = {"working_size": asdict(model.working_size), "weights": weights}
    (folder / "graphs.json").write_text(json.dumps(index) + "\n")
