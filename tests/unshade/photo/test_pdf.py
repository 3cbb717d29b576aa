import io
import tracemalloc
from dataclasses import replace

import numpy as np
import pikepdf
import pytest
from made import PROFILES, distance, encoded, photo, save
from PIL import Image
from PIL.ExifTags import IFD, Base

from unshade import PhotoError
from unshade.photo.edited import EditedPhoto
from unshade.photo.encoders.pdf import paper_size, write_pdf
from unshade.photo.pixels import Photo
from unshade.photo.read import read_photo
from unshade.photo.write import write_photo


def test_pages_hold_the_photos(tmp_path):
    grey, clear = photo(30, 20)[..., 0], np.zeros((8, 9, 4), np.uint16)
    jpeg = read_photo(encoded(photo(), "JPEG", quality=70, icc_profile=PROFILES["p3"]))
    path = write_pdf(map(read_photo, [jpeg, photo(), grey, clear]), tmp_path / "a.pdf")
    with pikepdf.open(path, attempt_recovery=False) as pdf:
        assert pdf.check_pdf_syntax() == []
        first, *rest = (page.Resources.XObject.Photo for page in pdf.pages)
        as_file = Image.open(write_photo(jpeg, tmp_path / "a.jpg"))
        assert distance(Image.open(io.BytesIO(first.read_raw_bytes())), as_file) == 0
        assert first.ColorSpace[1].read_bytes() == PROFILES["p3"]
        for image, pixels in zip(rest, [photo(), grey, np.full((8, 9, 3), 255)], strict=True):
            assert distance(pikepdf.PdfImage(image).as_pil_image(), pixels) == 0


@pytest.mark.parametrize(
    ("shape", "dpi", "camera", "millimetres"),
    [
        ((4032, 3024), (72, 72), True, (210, 280)),
        ((3024, 4032), (300, 300), True, (280, 210)),
        ((400, 100), None, False, (74, 297)),
        ((3300, 2550), (300, 300), False, (216, 279)),
        ((1100, 1700), (200, 100), False, (216, 279)),
        ((9000, 6000), (300, 300), False, (198, 297)),
    ],
)
def test_paper_size(shape, dpi, camera, millimetres):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.ExposureTime: 0.01} if camera else {}
    page = Photo(np.broadcast_to(np.uint8(0), (*shape, 1)), dpi=dpi, exif=exif.tobytes())
    assert tuple(round(side / 72 * 25.4) for side in paper_size(page)) == millimetres


def test_memory_does_not_grow_with_the_pages(tmp_path):
    noise = Photo(np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8))

    def peak(count):
        tracemalloc.start()
        write_pdf((replace(noise) for _ in range(count)), tmp_path / "a.pdf")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(40) < 1.2 * peak(3)


def test_a_failure_keeps_the_old_file(tmp_path):
    original = save(tmp_path / "a.pdf", photo(), format="PNG")
    before = original.read_bytes()
    for pages, cause in [([], "no pages"), ([photo(), b""], "empty"), ([original], "original")]:
        with pytest.raises(PhotoError, match=cause):
            write_pdf(map(read_photo, pages), original)
    assert list(tmp_path.iterdir()) == [original] and original.read_bytes() == before


def test_a_result_saves_as_a_pdf(tmp_path):
    with pikepdf.open(EditedPhoto(Photo(photo())).save(tmp_path / "a.PDF")) as pdf:
        assert len(pdf.pages) == 1
