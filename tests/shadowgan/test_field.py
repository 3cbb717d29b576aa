import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shadowgan.field import Gain
from unshade.photo.bands import resize_field


@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 23), st.integers(0, 19))
def test_working_only_on_shadows_gives_the_whole_formula(height, width, row, column):
    pixels = np.random.default_rng(0).random((height, width, 3), np.float32) / 2
    scale, offset = np.ones((24, 20, 3), np.float32), np.zeros((24, 20, 3), np.float32)
    luma = np.zeros((24, 20, 1), np.float32)
    scale[row, column], offset[row, column], luma[row, column] = (1.2, 1.3, 1.4), 0.05, 0.3
    a, b, c = (resize_field(x, pixels.shape) for x in (scale, offset, luma))
    expected = a * pixels + b + c * pixels.mean(2, keepdims=True)
    assert np.abs(Gain(scale, offset, luma).apply(pixels) - expected).max() < 1e-5
