import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made import distance, paving, photo, save

from unshade import UnshadeError
from unshade.photo.color import to_encoded, to_linear
from unshade.photo.read import read_photo


@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from([1, 3]),
    st.sampled_from([np.uint8, np.uint16]),
)
def test_the_product_is_the_photo(intrinsic, height, width, channels, dtype):
    top = np.iinfo(dtype).max
    pixels = np.random.default_rng(0).choice([0, 1, 9, top // 2, top], (height, width, channels))
    parts = intrinsic.decompose(pixels.astype(dtype))
    assert parts.albedo.dtype == parts.shading.dtype == np.float32
    assert parts.albedo.shape == parts.shading.shape == (height, width, 3)
    assert np.abs(parts.albedo * parts.shading - to_linear(pixels / top)).max() < 1e-5
    assert 0 <= parts.albedo.min() <= parts.albedo.max() <= 1 and parts.shading.min() > 0


def two_paints():
    lit, shaded, matte = paving(300, 400)
    red = np.zeros((300, 400), bool)
    red[30:110, 290:380] = True
    shaded[red] = lit[red] * np.array([1, 0.3, 0.25])
    return shaded, matte, red


def test_a_shadow_is_shading_and_paint_is_albedo(intrinsic):
    shaded, matte, red = two_paints()
    parts, plain = intrinsic.decompose(shaded), (matte == 0) & ~red

    def step(layer, region):
        return np.abs(np.log(layer[region].mean(0) / layer[plain].mean(0))).mean()

    assert step(parts.shading, matte == 1) > 3 * step(parts.albedo, matte == 1)
    assert step(parts.albedo, red) > 2 * step(parts.shading, red)


def test_each_file_format_holds_the_layers(intrinsic, tmp_path):
    parts = intrinsic.decompose(save(tmp_path / "room.v2.png", photo()))
    for format, top in (("png", 255), ("png16", 65535)):
        paths = parts.save(tmp_path / format, format)
        assert [path.name for path in paths] == ["room.v2_albedo.png", "room.v2_shading.png"]
        for path, layer in zip(
            paths, (parts.albedo, parts.shading / parts.shading_white), strict=True
        ):
            assert np.abs(read_photo(path).pixels - top * to_encoded(layer.clip(0, 1))).max() < 0.6
    for path, layer in zip(parts.save(tmp_path, "exr"), (parts.albedo, parts.shading), strict=True):
        assert np.array_equal(OpenEXR.File(str(path)).channels()["RGB"].pixels, layer)
    with pytest.raises(UnshadeError, match="unknown format"):
        parts.save(tmp_path, "gif")


def test_relighting(intrinsic):
    shaded, matte, red = two_paints()
    parts = intrinsic.decompose(shaded)
    assert np.array_equal(parts.relight(1).array, shaded)
    images = [parts.relight(lighting).array for lighting in (1, 0.5, 0)]
    ratios = [image[matte == 1].mean() / image[(matte == 0) & ~red].mean() for image in images]
    assert ratios[0] < ratios[1] < ratios[2] and ratios[2] > 0.8


def test_recolouring_keeps_shading_and_other_surfaces(intrinsic):
    shaded, matte, red = two_paints()
    parts = intrinsic.decompose(shaded)
    blue = parts.recolor((330, 70), "blue").array
    assert blue[red][:, 2].mean() > 3 * blue[red][:, 0].mean()
    assert distance(blue[150:], shaded[150:]) == 0
    green = parts.recolor(~red, (40, 160, 60)).array
    assert green[matte == 1].mean() < 0.65 * green[(matte == 0) & ~red].mean()
    assert np.array_equal(green[red], shaded[red])
    for where, color, cause in [
        ((400, 0), "red", "outside"),
        ((0, 0), "nope", "colour"),
        ((0, 0), (0.5, 0, 0), "colour"),
    ]:
        with pytest.raises(UnshadeError, match=cause):
            parts.recolor(where, color)
