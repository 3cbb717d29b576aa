"""The quickest decomposer for a command or the demo."""

from intrinsicgan.decomposer import BUNDLED, Decomposer
from unshade.modeling.graphs import GraphPredictor, runs_as_graphs


class GraphDecomposer(GraphPredictor, Decomposer):
    """The bundled model under onnxruntime."""


def load(model: str | None, device: str) -> Decomposer:
    """From a folder, a Hub id or the bundled weights. Those need no PyTorch on a CPU."""
    if runs_as_graphs(model, device):
        return GraphDecomposer(BUNDLED)
    from intrinsicgan.model import IntrinsicGAN

    return IntrinsicGAN.from_pretrained(model, device=device)
