"""The commands' graphs are the PyTorch networks. `python -m recipes.graphs` makes them anew."""

import numpy as np
import pytest
from made import photo

from intrinsicgan import runtime as intrinsic_runtime
from shadowgan import runtime as shadow_runtime

SIZES = [(40, 70), (256, 256), (301, 555), (700, 1000)]


@pytest.mark.parametrize("size", SIZES)
def test_the_shadow_graphs_agree_with_pytorch(shadow, size):
    graphs, pixels = shadow_runtime.load(None, "cpu"), photo(*size) / np.float32(255)
    pixels[: size[0] // 3] = 0.75  # Where nothing varies, a lost epsilon gives NaN.
    assert graphs.working_size == shadow.working_size and not hasattr(graphs, "network")
    for hint in (None, np.tri(*size, dtype=bool)):
        ours, theirs = (model.remove(pixels, hint=hint) for model in (graphs, shadow))
        assert np.abs(ours.array - theirs.array).max() < 1e-3
        assert np.abs(ours.matte - theirs.matte).max() < 1e-3


@pytest.mark.parametrize("size", SIZES)
def test_the_intrinsic_graph_agrees_with_pytorch(intrinsic, size):
    graphs = intrinsic_runtime.load(None, "cpu")
    assert graphs.working_size == intrinsic.working_size and not hasattr(graphs, "network")
    ours, theirs = (model.decompose(photo(*size)) for model in (graphs, intrinsic))
    assert np.abs(ours.albedo - theirs.albedo).max() < 1e-3


def test_other_weights_run_under_pytorch(shadow):
    assert type(shadow_runtime.load(str(shadow.bundled), "cpu")) is type(shadow)
