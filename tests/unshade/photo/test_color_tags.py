import struct

import cv2
import made_files as files
import numpy as np
import pytest
from made import PROFILES, distance, encoded, matrix_profile
from made_files import ADOBE, BT2020, D65, P3, SRGB, deep_png, levels, png_chunk, shown, srgb_curve
from PIL import Image
from PIL.ExifTags import IFD, Base

from unshade.photo.color import decode, encode, to_encoded
from unshade.photo.read import read_photo
from unshade.photo.write import write_photo

COLOURS = cv2.resize(np.random.default_rng(0).integers(20, 240, (4, 4, 3), np.uint8), (64, 64))
SRGB_COLORANTS = [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)]
LINEAR_PROFILE = matrix_profile(SRGB_COLORANTS, 1)


def light(primaries):
    return files.light_in(primaries, COLOURS)


def png(values, **chunks):
    extra = b"".join(png_chunk(name.encode(), body) for name, body in chunks.items())
    return deep_png(levels(values), extra=extra)


def gamma(exponent):
    return struct.pack(">I", round(1e5 / exponent))


def chromaticities(primaries):
    return struct.pack(">8I", *(round(1e5 * x) for xy in (D65, *primaries) for x in xy))


def camera_exif(space, index):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.ColorSpace: space, IFD.Interop: {Base.InteropIndex: index}}
    return exif.tobytes()


def jpeg(values, **options):
    return encoded(levels(values, 8), "JPEG", quality=100, subsampling=0, **options)


ADOBE_FLAG = camera_exif(0xFFFF, "R03")
TAGGED = {
    "P3 AVIF": lambda: files.avif(srgb_curve(light(P3)), 12),
    "P3 HEIC": lambda: files.heic(srgb_curve(light(P3)), 12),
    "BT.2020 AVIF": lambda: files.avif(srgb_curve(light(BT2020)), 9),
    "PQ AVIF": lambda: files.avif(files.pq_curve(light(BT2020)), 9, 16),
    "PQ HEIC": lambda: files.heic(files.pq_curve(light(BT2020)), 9, 16),
    "HLG AVIF": lambda: files.avif(files.hlg_curve(light(BT2020)), 9, 18, bits=12),
    "HLG HEIC": lambda: files.heic(files.hlg_curve(light(BT2020)), 9, 18),
    "P3 cICP": lambda: png(srgb_curve(light(P3)), cICP=bytes([12, 13, 0, 1]), gAMA=gamma(1)),
    "PQ cICP": lambda: png(files.pq_curve(light(BT2020)), cICP=bytes([9, 16, 0, 1])),
    "narrow cICP": lambda: png((16 + COLOURS / 255 * 219) / 256, cICP=bytes([1, 13, 0, 0])),
    "linear gAMA": lambda: png(light(SRGB), gAMA=gamma(1)),
    "gAMA 1.8": lambda: png(light(SRGB) ** (1 / 1.8), gAMA=gamma(1.8)),
    "cHRM": lambda: png(light(ADOBE) ** (1 / 2.2), gAMA=gamma(2.2), cHRM=chromaticities(ADOBE)),
    "linear cHRM": lambda: png(light(BT2020), gAMA=gamma(1), cHRM=chromaticities(BT2020)),
    "sRGB over gAMA": lambda: png(COLOURS / 255, sRGB=b"\0", gAMA=gamma(1)),
    "impossible cHRM": lambda: png(COLOURS / 255, cHRM=bytes(32)),
    "linear profile": lambda: files.tiff(light(SRGB).astype("f4"), iccprofile=LINEAR_PROFILE),
    "Adobe RGB flag": lambda: jpeg(light(ADOBE) ** (1 / 2.2), exif=ADOBE_FLAG),
    "Sony's flag": lambda: jpeg(light(ADOBE) ** (1 / 2.2), exif=camera_exif(2, "R98")),
    "uncalibrated": lambda: jpeg(COLOURS / 255, exif=camera_exif(0xFFFF, "R98")),
    "profile over flag": lambda: jpeg(
        light(P3) ** (1 / 2.2), exif=ADOBE_FLAG, icc_profile=PROFILES["p3"]
    ),
}


@pytest.mark.parametrize("name", TAGGED)
def test_a_tagged_file_is_written_with_the_colours_that_it_showed(tmp_path, name):
    photo = read_photo(TAGGED[name]())
    assert distance(shown(write_photo(photo, tmp_path / "a.png")), COLOURS) < 1
    assert distance(shown(write_photo(photo, tmp_path / "a.jpg")), COLOURS) < 1.5


def test_plain_srgb_gains_no_profile():
    plain = png(COLOURS / 255, gAMA=gamma(2.2), cHRM=chromaticities(SRGB))
    assert read_photo(plain).icc is None and read_photo(encoded(COLOURS, "AVIF")).icc is None


def test_stored_values_can_be_read_as_they_are():
    photo = read_photo(TAGGED["linear gAMA"](), as_stored=True)
    assert photo.icc is None and np.array_equal(photo.pixels, levels(light(SRGB)))


@pytest.mark.parametrize("form", ["PQ", "HLG", "linear floats", "encoded floats"])
def test_highlights_roll_off_and_the_rest_stays(form):
    steps = np.array([0.02, 0.18, 0.7, 1, 1.5, 2, 3, 4.5])[None, :, None] * np.ones(3)
    data = {
        "PQ": png(files.pq_curve(steps), cICP=bytes([9, 16, 0, 1])),
        "HLG": png(files.hlg_curve(steps), cICP=bytes([9, 18, 0, 1])),
        "linear floats": files.tiff(steps.astype("f4"), iccprofile=LINEAR_PROFILE),
        "encoded floats": files.tiff(srgb_curve(steps).astype("f4")),
    }[form]
    photo = read_photo(data)
    assert np.allclose(decode(photo.pixels)[:, :3], steps[:, :3], rtol=0.01)
    shades = np.asarray(photo.image)[0, :, 0].astype(int)
    assert shades[3] > 230 and shades[-1] == 255 and np.diff(shades).min() >= 3


@pytest.mark.parametrize("name", PROFILES)
def test_a_grey_png_with_an_rgb_profile_gets_a_grey_one(tmp_path, name):
    grey = COLOURS[..., 0]
    photo = read_photo(encoded(grey, "PNG", icc_profile=PROFILES[name]))
    assert np.array_equal(photo.array, grey) and photo.icc[16:20] == b"GRAY"
    (tmp_path / "rgb.png").write_bytes(
        encoded(np.dstack([grey] * 3), "PNG", icc_profile=PROFILES[name])
    )
    for suffix in (".png", ".webp", ".bmp"):
        result = shown(write_photo(photo, tmp_path / f"a{suffix}"))
        assert distance(result, shown(tmp_path / "rgb.png")) < 1.2


def test_encoding_deep_pixels_follows_the_curve():
    linear = np.linspace(0, 1.1, 30_000, dtype=np.float32).reshape(100, 100, 3) ** 3
    expected = to_encoded(linear.astype(float).clip(0, 1))
    assert np.abs(encode(linear, np.uint16) - 65535 * expected).max() < 0.52
    assert np.abs(encode(linear, np.float32) - expected).max() < 1e-6
