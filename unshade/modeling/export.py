"""ONNX files that take photos of any size."""

from pathlib import Path

import torch

from unshade.cli.arguments import needs_extra
from unshade.errors import UnshadeError
from unshade.files import atomic
from unshade.modeling.base import FieldModel


def export_onnx(model: FieldModel, path: Path, overwrite: bool = False) -> None:
    """One self-contained file, with `forward`'s tensor contract."""
    if path.exists() and not overwrite:
        raise UnshadeError(f"{path} exists; pass --overwrite to replace it")
    any_size = torch.export.Dim.DYNAMIC
    with needs_extra("export"):
        program = torch.onnx.export(
            model.eval(),
            (torch.rand(2, 3, 200, 300, device=model.device),),
            input_names=["image"],
            output_names=list(model.output_names),
            dynamic_shapes=({0: any_size, 2: any_size, 3: any_size},),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    with atomic(path) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())
