import html
import io
import struct

import cv2
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made import PROFILES, distance, encoded, photo, python, save
from made_files import deep_png, oriented, png_chunk, shown, tiff, undo_srgb
from PIL import Image
from PIL.ExifTags import IFD, Base

from unshade import PhotoError
from unshade.photo.pixels import Photo
from unshade.photo.read import read_photo, with_inputs
from unshade.photo.write import write_linear, write_photo

TAKEN = "2020:01:02 03:04:05"


def phone_photo():
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Make: "Acme"})
    exif[IFD.Exif] = {Base.DateTimeOriginal: TAKEN, Base.FNumber: 1.8, Base.MakerNote: b"secret"}
    exif[IFD.GPSInfo] = {1: "N", 27: b"secret"}
    thumbnail = encoded(photo(8, 8), "JPEG", comment=b"secret")
    options = {"exif": exif.tobytes() + thumbnail, "icc_profile": PROFILES["p3"], "xmp": b"secret"}
    return encoded(photo(), "JPEG", dpi=(300, 300), **options)


@pytest.mark.parametrize("suffix", [".jpg", ".PNG", ".tif", ".webp", ".avif"])
def test_camera_data_stay_and_the_position_goes(shadow, tmp_path, suffix):
    path = shadow.remove(phone_photo()).save(tmp_path / f"out{suffix}")
    image = Image.open(path)
    exif = image.getexif()
    assert image.size == (120, 160) and exif.get(Base.Orientation, 1) == 1
    assert exif[Base.Make] == "Acme"
    assert exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == TAKEN
    assert float(exif.get_ifd(IFD.Exif)[Base.FNumber]) == pytest.approx(1.8)
    assert image.info["icc_profile"] == PROFILES["p3"]
    assert IFD.GPSInfo not in exif and b"secret" not in path.read_bytes()
    assert TAKEN.encode() in read_photo(path).exif
    if suffix in (".jpg", ".PNG", ".tif"):
        assert round(image.info["dpi"][0]) == 300


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.integers(1, 4),
    st.sampled_from([np.uint8, np.uint16]),
    st.sampled_from([".png", ".tif"]),
)
def test_strength_zero_round_trips_exactly(
    shadow, tmp_path_factory, height, width, channels, dtype, suffix
):
    shape = (height, width, channels)[: 2 + (channels > 1)]
    pixels = np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    result = shadow.remove(pixels, strength=0)
    assert result.array.dtype == dtype and np.array_equal(result.array, pixels)
    path = result.save(tmp_path_factory.mktemp("out") / f"a{suffix}")
    assert np.array_equal(read_photo(path).array, pixels)


@pytest.mark.parametrize("quality", [50, 80, 96])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_keeps_its_quality(shadow, tmp_path, quality, mode):
    data = encoded(Image.fromarray(photo(300, 400)).convert(mode), "JPEG", quality=quality)
    path = shadow.remove(data).save(tmp_path / "out.jpg")
    assert Image.open(path).quantization == Image.open(io.BytesIO(data)).quantization
    assert Image.open(path).mode == mode
    assert 0.7 < path.stat().st_size / len(data) < 1.3


def test_lossless_webp_stays_lossless(tmp_path):
    path = write_photo(read_photo(encoded(photo(), "WEBP", lossless=True)), tmp_path / "a.webp")
    assert distance(read_photo(path).pixels, photo()) == 0


def test_transparency_becomes_white_in_a_jpeg(tmp_path):
    path = write_photo(read_photo(np.zeros((16, 16, 4), np.uint8)), tmp_path / "a.jpg")
    assert read_photo(path).pixels.min() == 255


def test_refusals_leave_nothing_behind(shadow, tmp_path):
    source = save(tmp_path / "a.png", photo())
    result, before = shadow.remove(source), source.read_bytes()
    for name, cause in {
        "a.png": "overwrite the original",
        "b.heic": "must end in",
        "a.png/b.png": "cannot write",
    }.items():
        with pytest.raises(PhotoError, match=cause):
            result.save(tmp_path / name)
    assert list(tmp_path.iterdir()) == [source] and source.read_bytes() == before


def test_a_full_disk_keeps_the_old_file(tmp_path):
    script = """
import resource, signal, sys
import cv2
import numpy as np
from unshade import PhotoError
from unshade.photo.write import write_photo
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for path in sys.argv[1:]:
    try:
        write_photo(np.random.default_rng(0).integers(0, 255, (90, 90, 3), np.uint8), path)
    except PhotoError as error:
        print(error)
"""
    paths = [tmp_path / f"old.{suffix}" for suffix in ("bmp", "exr", "jpg", "png", "tif", "webp")]
    for path in paths:
        path.write_text("old")
    assert python("-c", script, *paths).stdout.count("cannot write") == len(paths)
    assert sorted(tmp_path.iterdir()) == paths and {path.read_bytes() for path in paths} == {b"old"}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_another_reader_agrees_with_our_containers(tmp_path, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (900, 250, 3), dtype)
    for name in ("a.png", "a.tif"):
        path = write_photo(pixels, tmp_path / name)
        assert np.array_equal(cv2.imread(path, cv2.IMREAD_UNCHANGED)[..., ::-1], pixels)


@pytest.mark.parametrize("name", ["new/../a.png", "link/a.png", "new/../link/a.png", "hard.png"])
@pytest.mark.parametrize("given_as", [str, Image.open, lambda path: io.FileIO(path)])
def test_no_spelling_replaces_the_original(tmp_path, monkeypatch, name, given_as):
    before = save(tmp_path / "a.png", photo()).read_bytes()
    (tmp_path / "link").symlink_to(".")
    (tmp_path / "hard.png").hardlink_to(tmp_path / "a.png")
    monkeypatch.chdir(tmp_path)
    original, masked = read_photo(given_as("a.png")), with_inputs(Photo(photo()), None, "a.png")
    monkeypatch.chdir(tmp_path.parent)
    for source in (original, masked):
        with pytest.raises(PhotoError, match="overwrite the original"):
            write_photo(source, tmp_path / name)
    assert (tmp_path / "a.png").read_bytes() == before and not (tmp_path / "new").exists()


def exr_pixels(path):
    with path.open("rb") as file:
        (channels,) = OpenEXR.File(file).channels().values()
        return channels.pixels


def test_exr_is_linear_and_premultiplied_in_any_folder(tmp_path):
    alpha = np.linspace(0, 255, 160).astype(np.uint8) * np.ones((120, 1), np.uint8)
    path = write_photo(read_photo(np.dstack([photo(), alpha])), tmp_path / "caf\udce9" / "a.exr")
    cover = alpha[..., None] / 255
    assert np.allclose(exr_pixels(path), np.dstack([undo_srgb(photo() / 255) * cover, cover]))
    layer = np.full((4, 5, 3), 7.25, np.float32)
    assert np.array_equal(exr_pixels(write_linear(Photo(layer), tmp_path / "b.exr")), layer)


def test_exr_has_srgb_primaries(tmp_path):
    wide = read_photo(encoded(photo(), "PNG", icc_profile=PROFILES["prophoto"]))
    expected = undo_srgb(shown(write_photo(wide, tmp_path / "a.png")) / 255)
    assert distance(exr_pixels(write_photo(wide, tmp_path / "a.exr")), expected) < 1e-4


AUTHOR, RIGHTS = "Zoë 写真", "© 2020 Müller & Co"


def credited():
    iptc = b"".join(
        struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text
        for number, text in [(80, AUTHOR.encode()), (116, RIGHTS.encode("latin-1"))]
    )
    resource = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc
    plain = encoded(photo(), "JPEG")
    xmp = (
        f"<dc:creator><rdf:Seq><rdf:li>{AUTHOR}</rdf:li></rdf:Seq></dc:creator><dc:rights><rdf:Alt>"
        f'<rdf:li xml:lang="x-default">{html.escape(RIGHTS)}</rdf:li></rdf:Alt></dc:rights>'
    )
    exif, blank = Image.Exif(), Image.Exif()
    exif.update({Base.Artist: AUTHOR.encode(), Base.Copyright: RIGHTS.encode()})
    blank[Base.Copyright] = "    "
    texts = png_chunk(b"iTXt", b"Author" + bytes(5) + AUTHOR.encode())
    texts += png_chunk(b"tEXt", b"Copyright\0" + RIGHTS.encode("latin-1"))
    return {
        "EXIF": encoded(photo(), "JPEG", exif=exif),
        "IPTC": plain[:2]
        + b"\xff\xed"
        + struct.pack(">H", len(resource) + 2)
        + resource
        + plain[2:],
        "IPTC in TIFF": tiff(photo(), extratags=[(33723, 7, len(iptc), iptc)]),
        "XMP": encoded(photo(), "JPEG", xmp=xmp.encode(), exif=blank),
        "PNG text": deep_png(photo(), after=texts),
    }


@pytest.mark.parametrize("source", credited())
def test_author_and_copyright_stay(tmp_path, source):
    for suffix in (".jpg", ".tif", ".webp", ".avif", ".png"):
        image = Image.open(write_photo(read_photo(credited()[source]), tmp_path / f"a{suffix}"))
        texts = (image.getexif()[tag] for tag in (Base.Artist, Base.Copyright))
        assert [text.encode("latin-1").decode() for text in texts] == [AUTHOR, RIGHTS], suffix
    assert image.text == {"Author": AUTHOR, "Copyright": RIGHTS}


@pytest.mark.parametrize(
    ("format", "mode"), [("JPEG", "RGB"), ("PNG", "RGB"), ("TIFF", "RGB"), ("TIFF", "LAB")]
)
@pytest.mark.parametrize(("turn", "dpi"), [(3, (200, 100)), (6, (100, 200))])
def test_resolution_turns_with_the_photo(tmp_path, format, mode, turn, dpi):
    image = Image.fromarray(photo()).convert(mode)
    source = read_photo(encoded(image, format, dpi=(200, 100), exif=oriented(turn)))
    assert Image.open(write_photo(source, tmp_path / "a.jpg")).info["dpi"] == dpi
