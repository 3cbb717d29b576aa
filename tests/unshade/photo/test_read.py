import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made import PROFILES, distance, encoded, photo
from PIL import Image, ImageCms, ImageOps

from unshade import PhotoError
from unshade.photo.read import read_photo

CLEAN = photo()
DEEP = CLEAN.astype(np.uint16) * 256 + np.arange(160, dtype=np.uint16)[:, None]


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def oriented(turn):
    exif = Image.Exif()
    exif[274] = turn
    return exif


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def raw_png(width, height, depth, colour, rows=b"", extra=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0))
    body = png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + header + extra + body


def deep_png(pixels, **options):
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    colour = {1: 0, 2: 4, 3: 2, 4: 6}[np.atleast_3d(pixels).shape[2]]
    return raw_png(pixels.shape[1], pixels.shape[0], 16, colour, rows, **options)


@pytest.mark.parametrize(
    ("format", "options", "tolerance"),
    [
        ("PNG", {}, 0),
        ("BMP", {}, 0),
        ("TIFF", {"compression": "tiff_lzw"}, 0),
        ("WEBP", {"lossless": True}, 0),
        ("JPEG", {"quality": 95, "progressive": True}, 2),
        ("MPO", {"quality": 95, "save_all": True, "append_images": [Image.new("RGB", (8, 8))]}, 2),
        ("AVIF", {"quality": 95}, 2),
    ],
)
def test_each_format_under_a_wrong_name(tmp_path, format, options, tolerance):
    path = tmp_path / "写真 é.TXT"
    path.write_bytes(encoded(CLEAN, format, **options))
    assert distance(read_photo(path).pixels, CLEAN) <= tolerance


def test_heic(heic):
    assert distance(read_photo(heic(CLEAN)).pixels, CLEAN) < 2
    assert distance(read_photo(heic(np.rot90(CLEAN), turn=6)).pixels, CLEAN) < 2


def test_cmyk_and_palette():
    image = Image.fromarray(CLEAN)
    assert (
        distance(read_photo(encoded(image.convert("CMYK"), "JPEG", quality=95)).pixels, CLEAN) < 2
    )
    palette = image.quantize(256)
    assert distance(read_photo(encoded(palette, "PNG")).pixels, palette.convert("RGB")) == 0
    alpha = read_photo(encoded(palette, "PNG", transparency=3)).alpha
    assert np.array_equal(alpha[..., 0] == 0, np.asarray(palette) == 3)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("format", ["PNG", "TIFF", "big-endian TIFF", "planar TIFF"])
def test_16_bits_survive(format, channels):
    pixels = np.dstack([DEEP, DEEP[::-1, :, 0]])[..., :channels].squeeze()
    options = {
        "photometric": "rgb" if channels > 2 else "minisblack",
        "extrasamples": None if channels % 2 else ["unassalpha"],
        "byteorder": ">" if "big" in format else "<",
    }
    if format == "planar TIFF" and channels > 1:
        data = tiff(np.moveaxis(pixels, 2, 0), planarconfig="separate", **options)
    else:
        data = deep_png(pixels) if format == "PNG" else tiff(pixels, **options)
    assert np.array_equal(read_photo(data).array, pixels)


def test_compressed_16_bit_tiff():
    assert np.array_equal(
        read_photo(cv2.imencode(".tif", DEEP[..., ::-1])[1].tobytes()).array, DEEP
    )


@given(
    st.integers(1, 150),
    st.integers(1, 150),
    st.sampled_from(["L", "LA", "RGB", "RGBA"]),
    st.sampled_from(["PNG", "TIFF"]),
    st.integers(1, 8),
)
def test_any_size_mode_and_orientation(height, width, mode, format, turn):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 4), np.uint8)
    image = Image.fromarray(pixels).convert(mode)
    data = encoded(image, format, exif=oriented(turn))
    image.info["exif"] = oriented(turn).tobytes()
    assert np.array_equal(read_photo(data).array, ImageOps.exif_transpose(image))


@pytest.mark.parametrize("turn", range(1, 9))
def test_orientation_in_every_container(turn):
    upright = ImageOps.exif_transpose(
        Image.open(io.BytesIO(encoded(CLEAN, "PNG", exif=oriented(turn))))
    )
    for format in ("JPEG", "WEBP", "AVIF"):
        data = encoded(CLEAN, format, exif=oriented(turn), quality=95)
        assert distance(read_photo(data).pixels, upright) < 2
        assert distance(read_photo(Image.open(io.BytesIO(data))).pixels, upright) < 2
    exif = png_chunk(b"eXIf", oriented(turn).tobytes()[6:])
    for data in (deep_png(DEEP, extra=exif), tiff(DEEP, extratags=[(274, "H", 1, turn)])):
        assert distance(read_photo(data).pixels >> 8, upright) == 0


def test_python_objects_agree(shadow, tmp_path):
    data, expected = encoded(CLEAN, "PNG"), shadow.remove(CLEAN).array
    for source in (data, io.BytesIO(data), Image.fromarray(CLEAN), CLEAN[:, ::-1].copy()[:, ::-1]):
        assert np.array_equal(shadow.remove(source).array, expected)
    assert distance(shadow.remove(CLEAN.astype(np.uint16) * 257).array / 257, expected) < 0.3
    assert distance(shadow.remove(CLEAN / 255).array * 255, expected) < 0.3
    assert np.array_equal(read_photo(Image.open(io.BytesIO(deep_png(DEEP)))).pixels, DEEP)


@pytest.mark.parametrize("name", PROFILES)
def test_a_profiled_photo_gives_the_srgb_result(shadow, intrinsic, name):
    own, srgb = ImageCms.ImageCmsProfile(io.BytesIO(PROFILES[name])), ImageCms.createProfile("sRGB")
    wide = encoded(ImageCms.profileToProfile(Image.fromarray(CLEAN), srgb, own), "PNG")
    result = shadow.remove(wide).image
    assert result.info["icc_profile"]
    assert distance(ImageCms.profileToProfile(result, own, srgb), shadow.remove(CLEAN).array) < 1.2
    assert distance(intrinsic.decompose(wide).albedo, intrinsic.decompose(CLEAN).albedo) < 0.015


def two_pages(format):
    return encoded(CLEAN, format, save_all=True, append_images=[Image.fromarray(CLEAN[::-1])])


BAD = {
    "empty": b"",
    "not an image": b"dear diary",
    "truncated": encoded(CLEAN, "JPEG")[:1500],
    "truncated|damaged": deep_png(DEEP)[:9000],
    "2 pages": two_pages("TIFF"),
    "2 pages or frames": two_pages("PNG"),
    "17000x17000 is too large": raw_png(17_000, 17_000, 8, 2),
    "too large": raw_png(60_000, 60_000, 8, 2),
    "camera raw": tiff(CLEAN, extratags=[(50706, "B", 4, (1, 4, 0, 0))]),
    "colour profile": encoded(CLEAN, "JPEG", icc_profile=b"nonsense" * 30),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_named_with_its_cause(tmp_path, cause, capfd):
    (tmp_path / "bad.jpg").write_bytes(BAD[cause])
    with pytest.raises(PhotoError, match=rf"bad\.jpg: .*({cause})"):
        read_photo(tmp_path / "bad.jpg")
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CLEAN.astype(np.float32), "divide by 255"),
        (CLEAN.transpose(2, 0, 1), "channels first"),
        (np.full((4, 4, 3), np.nan), "NaN"),
        (CLEAN.astype(np.int64), "int64"),
        (CLEAN[None], "height x width"),
        (CLEAN[:0], "no pixels"),
        (None, "NoneType"),
        ("missing.jpg", "missing.jpg: No such file"),
    ],
)
def test_an_unclear_input_is_refused(source, cause):
    with pytest.raises(PhotoError, match=cause):
        read_photo(source)


def test_a_malformed_tag_costs_only_itself():
    entries = [(271, 2, 4, b"Ace\0"), (306, 12, 1, struct.pack("<I", 38))]  # A date as a double.
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + table + bytes(4) + struct.pack("<d", 1.5)
    assert b"Ace" in read_photo(encoded(CLEAN, "JPEG", exif=exif)).exif


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_unreadable_exif_is_no_exif(format):
    data = encoded(CLEAN, format, exif=b"Exif\0\0nonsense", lossless=True)
    assert np.array_equal(read_photo(data).pixels, CLEAN)


def test_16_bit_tiffs_that_store_other_values():
    grey, alpha = DEEP[..., 0], np.full((120, 160, 1), 32768, np.uint16)
    assert np.array_equal(read_photo(tiff(~grey, photometric="miniswhite")).array, grey)
    multiplied = tiff(np.dstack([DEEP // 2, alpha]), extrasamples=["assocalpha"])
    assert distance(read_photo(multiplied).pixels, DEEP) < 2


def test_a_scanners_thumbnail_is_not_a_page():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(CLEAN)
        writer.write(CLEAN[::8, ::8], subfiletype=1)
    assert np.array_equal(read_photo(file.getvalue()).pixels, CLEAN)


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "BMP", "AVIF"]), st.floats(0.01, 0.9))
def test_truncation_never_passes(format, share):
    data = encoded(CLEAN, format)
    with pytest.raises(PhotoError):
        read_photo(data[: int(share * len(data))])
