"""The quickest shadow remover for a command or the demo."""

from shadowgan.remover import BUNDLED, Remover
from unshade.modeling.graphs import GraphPredictor, runs_as_graphs


class GraphRemover(GraphPredictor, Remover):
    """The bundled model under onnxruntime."""


def load(model: str | None, device: str) -> Remover:
    """From a folder, a Hub id or the bundled weights. Those need no PyTorch on a CPU."""
    if runs_as_graphs(model, device):
        return GraphRemover(BUNDLED)
    from shadowgan.model import ShadowGAN

    return ShadowGAN.from_pretrained(model, device=device)
