"""Runs a bundled network under onnxruntime, which starts far sooner than PyTorch."""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from safetensors.numpy import load_file

from unshade.modeling.predictor import WEIGHTS, Predictor, WorkingSize
from unshade.photo.pixels import Pixels
from unshade.threads import thread_count


class GraphPredictor(Predictor):
    """The `STAGE.onnx` graphs in a folder, which take their weights from its safetensors file."""

    def __init__(self, folder: Path) -> None:
        index = json.loads((folder / "graphs.json").read_bytes())
        self.working_size = WorkingSize(**index["working_size"])
        tensors = load_file(folder / WEIGHTS)

        @cache
        def session(stage: str, threads: int) -> onnxruntime.InferenceSession:
            weights = {name: tensors[name] for name in index["weights"][stage]}
            return _open_session(folder / f"{stage}.onnx", weights, threads)

        self._session = session

    def run_network(self, stage: str, *images: Pixels) -> list[Pixels]:
        # A session's threads are fixed, and a batch's workers each have fewer than a lone call.
        session = self._session(stage, thread_count())
        names = (each.name for each in session.get_inputs())
        planes = (np.stack(cv2.split(image))[None] for image in images)
        outputs = session.run(None, dict(zip(names, planes, strict=True)))
        return [np.atleast_3d(cv2.merge([*output[0]])) for output in outputs]


def _open_session(
    graph: Path, weights: dict[str, Pixels], threads: int
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Waiting threads would otherwise spin, and take a core from the full-size pass.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    values = [
        onnxruntime.OrtValue.ortvalue_from_numpy(x.astype(np.float32)) for x in weights.values()
    ]
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph.read_bytes(), options, ["CPUExecutionProvider"])


def runs_as_graphs(model: str | None, device: str) -> bool:
    """Whether `--model` and `--device` mean the bundled weights on a CPU.

    "auto" does, since importing PyTorch to look for a GPU costs more than most jobs do.
    """
    return not model and device in ("cpu", "auto")
