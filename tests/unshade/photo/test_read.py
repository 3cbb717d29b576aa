import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made import PROFILES, ROOT, distance, encoded, photo, python
from made_files import avif, deep_png, levels, oriented, png_chunk, raw_png, tiff
from made_files import heic as deep_heic
from PIL import Image, ImageCms, ImageOps

from unshade import PhotoError
from unshade.photo.read import read_photo

CLEAN = photo()
DEEP = CLEAN.astype(np.uint16) * 256 + np.arange(160, dtype=np.uint16)[:, None]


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
    "it is a video": b"\0\0\0\x14ftypqt  \0\0\0\0qt  " + bytes(99),
    "a video": b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + bytes(99),
    "video": b"\x1aE\xdf\xa3" + bytes(99),
    "PDF files cannot be read": b"%PDF-1.7",
    "the AVIF file is truncated or damaged$": encoded(CLEAN, "AVIF")[:-300],
    "the HEIF file is truncated or damaged$": b"\0\0\0\x18ftypheic" + bytes(99),
    "the TIFF file is truncated or damaged$": tiff(CLEAN, compression="zlib")[:-99] + bytes(99),
    "divide by 255": tiff(CLEAN.astype(np.float32)),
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
    entries = [(271, 2, 4, b"Ace\0"), (306, 12, 1, struct.pack("<I", 50))]  # A date as a double.
    entries.append((274, 3, 0, bytes(4)))  # An orientation with no value.
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    exif = b"Exif\0\0II*\0\x08\0\0\0\x03\0" + table + bytes(4) + struct.pack("<d", 1.5)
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


@pytest.mark.parametrize("steps", [(1, 8), (8, 1), (1, 2, 4, 8)])
def test_thumbnails_and_pyramid_levels_are_not_pages(steps):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for step in steps:
            writer.write(CLEAN[::step, ::step], subfiletype=int(step > 1), metadata=None)
    assert np.array_equal(read_photo(file.getvalue()).pixels, CLEAN)


def packed_tiff(values, bits):
    """Samples of any width, packed without gaps."""
    digits = levels(values, bits).reshape(len(values), -1, 1) >> np.arange(bits)[::-1] & 1
    rows = np.packbits(digits.reshape(len(values), -1), axis=1).tobytes()
    file = io.BytesIO(tiff(np.zeros(values.shape, np.uint16), metadata=None))
    with tifffile.TiffFile(file) as written:
        page = written.pages.first
        page.tags["BitsPerSample"].overwrite((bits,) * page.samplesperpixel)
        page.tags["StripByteCounts"].overwrite(len(rows))
        return file.getvalue()[: page.dataoffsets[0]] + rows


@pytest.mark.parametrize("bits", [4, 10, 12, 14])
@pytest.mark.parametrize("values", [DEEP / 65535, DEEP[:, :-1, 0] / 65535], ids=["rgb", "grey"])
def test_tiffs_of_other_depths(values, bits):
    array = read_photo(packed_tiff(values, bits)).array
    assert array.dtype == (np.uint8 if bits < 8 else np.uint16)
    assert np.abs(array / np.iinfo(array.dtype).max - values).max() < 0.7 / 2**bits


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_float_tiffs(dtype):
    array = read_photo(tiff((CLEAN / 255).astype(dtype), bigtiff=True, compression="zlib")).array
    assert array.dtype == np.float32 and distance(array * 255, CLEAN) < 0.05


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_cmyk_with_alpha(scale):
    inks = np.dstack([255 - CLEAN, 0 * CLEAN[..., 0], CLEAN[..., 0]]) * scale
    data = tiff(inks, photometric="separated", planarconfig="contig", extrasamples=["unassalpha"])
    assert np.array_equal(read_photo(data).array, np.dstack([CLEAN, CLEAN[..., 0]]))


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *[("1", name) for name in ("raw", "group3", "group4")],
        *[(mode, "jpeg") for mode in ("L", "RGB", "YCbCr", "CMYK")],
        *[(mode, "tiff_lzw") for mode in ("P", "CMYK", "YCbCr", "LAB")],
        ("RGB", "packbits"),
    ],
)
def test_scanners_tiffs(mode, compression):
    data = encoded(Image.fromarray(CLEAN).convert(mode), "TIFF", compression=compression)
    expected = Image.open(io.BytesIO(data)).convert("L" if mode in ("1", "L") else "RGB")
    assert distance(read_photo(data).array, expected) < 0.5


@pytest.mark.parametrize(
    ("make", "bits"), [(avif, 10), (lambda x: avif(x, bits=12), 12), (deep_heic, 10)]
)
def test_avif_and_heic_keep_their_depth(make, bits):
    ramp = np.tile(np.linspace(0, 1, 1024)[:, None], (64, 1, 3))
    array = read_photo(make(ramp)).array
    assert array.dtype == np.uint16 and array.max() > 65_400
    assert len(np.unique(array)) > 700 and distance(array / 65535, ramp) < 1e-3


def test_an_avif_is_cropped_before_it_is_turned():
    # A profile as long as a clean aperture is swapped for one, so no offset moves.
    data = encoded(CLEAN, "AVIF", quality=100, exif=oriented(6), icc_profile=bytes(28))
    aperture = b"clap" + struct.pack(">8i", 100, 1, 60, 1, -20, 1, 10, 1)
    data = bytearray(data.replace(b"colrprof" + bytes(28), aperture))
    start = data.index(b"ipco") + 4
    earlier = (b"ispe", b"pixi", b"av1C", b"colr", b"irot")
    index = 1 + sum(data.count(name, start, data.index(b"clap")) for name in earlier)
    data[data.index(index, data.index(b"ipma") + 15)] |= 0x80  # It must be marked essential.
    assert distance(read_photo(data).array, np.rot90(CLEAN[40:100, 10:110], -1)) < 1.5


def test_a_png_with_megabytes_of_xmp():
    xmp = zlib.compress(b'<x tiff:Orientation="3"/>' + b" " * 5_000_000)
    data = deep_png(DEEP, extra=png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + xmp))
    assert np.array_equal(read_photo(data).array, DEEP[::-1, ::-1])


@pytest.mark.parametrize("where", ["extra", "after"])
@pytest.mark.parametrize("name", [b"exif", b"APP1"])
def test_exif_in_a_text_chunk(name, where):
    block = oriented(6).tobytes()
    text = b"\n%s\n%8d\n%s\n" % (name, len(block), block.hex("\n", -36).encode())
    chunk = png_chunk(b"zTXt", b"Raw profile type %s\0\0" % name + zlib.compress(text))
    assert np.array_equal(read_photo(deep_png(DEEP, **{where: chunk})).array, np.rot90(DEEP, -1))


def test_untidy_pngs_open_in_silence(caplog, capfd):
    junk = png_chunk(b"tEXt", b"Raw profile type exif\0?") + png_chunk(b"pHYs", b"\1")
    for data in (
        raw_png(2, 1, 8, 0, b"\0\5\0\7", interlaced=True),
        raw_png(2, 1, 8, 0, b"\0\5\7", extra=junk + png_chunk(b"gAMA", bytes(4))),
        raw_png(2, 1, 8, 0, b"\0\5\7")[:-12],
        raw_png(2, 1, 8, 0, b"\0\5\7") + b"trailer",
    ):
        assert read_photo(data).array.tolist() == [[5, 7]]
    assert not caplog.records and not capfd.readouterr().err


def test_reading_leaves_pillow_as_it_was_and_loads_only_what_it_needs(tmp_path, heic):
    script = """
import sys
from PIL import Image, TiffImagePlugin
before = Image.MAX_IMAGE_PIXELS, dict(TiffImagePlugin.OPEN_INFO)
import unshade.photo.edited
from unshade.photo.read import read_photo
read_photo("a.jpg")
assert not {"pillow_heif", "tifffile", "OpenEXR"} & set(sys.modules)
read_photo("a.heic"), read_photo("a.tif")
assert before == (Image.MAX_IMAGE_PIXELS, TiffImagePlugin.OPEN_INFO) and "HEIF" not in Image.OPEN
"""
    files = {"a.jpg": encoded(CLEAN, "JPEG"), "a.heic": heic(CLEAN), "a.tif": tiff(CLEAN)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    done = python("-c", script, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})
    assert done.returncode == 0, done.stderr


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF"])
def test_pillows_size_limit_does_not_apply(monkeypatch, format):
    tall = photo(2000, 16)
    data = encoded(tall, format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5000)
    assert read_photo(data).pixels.shape == tall.shape


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_photo_opens():
    data = encoded(Image.new("L", (16_320, 12_240), 90), "JPEG")
    assert read_photo(data).array.shape == (12_240, 16_320)


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "BMP", "AVIF"]), st.floats(0.01, 0.9))
def test_truncation_never_passes(format, share):
    data = encoded(CLEAN, format)
    with pytest.raises(PhotoError):
        read_photo(data[: int(share * len(data))])
