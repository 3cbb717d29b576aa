"""Photos as the pages of one PDF, written one at a time so that memory does not grow with them."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from PIL.ExifTags import IFD, Base

from unshade.errors import PhotoError
from unshade.photo.encoders.lossless import deflate_rows
from unshade.photo.metadata import load_exif
from unshade.photo.pixels import Photo
from unshade.photo.write import encode_photo, fit_to_format, new_file, protect_inputs

POINTS_PER_INCH = 72
A4 = (595.276, 841.89)
LARGEST_SCAN = (864, 1296)
"""12 x 18 inches in points, which holds A3 and tabloid."""
LOWEST_SCAN_DPI = 100
"""Screenshots and phones say 72 or 96, whatever they show."""
SHORTEST_SIDE = 3
"""In points. PDF allows no less."""


@dataclass(frozen=True)
class Page:
    """A compressed picture, and the paper that it fills."""

    data: bytes
    encoding: str
    """The entries of the PDF image dictionary that say how to decode `data`."""
    shape: tuple[int, ...]
    paper: tuple[float, float]
    icc: bytes | None
    inputs: tuple[Path, ...]


def write_pdf(pages: Iterable[Photo | Page], path: Path) -> Path:
    """Write one page for each photo, in order and atomically. `pages` may be a generator."""
    with new_file(path) as file:
        document = _Document(file)
        for page in pages:
            page = page if isinstance(page, Page) else encode_page(page)
            protect_inputs(page.inputs, path)
            document.add_page(page)
        if not document.pages:
            raise PhotoError(f"cannot write {path}: there are no pages")
        document.finish()
    return path


def encode_page(photo: Photo) -> Page:
    """8 bits, over white. A photo from a lossy file becomes a JPEG, and any other loses nothing."""
    flat = fit_to_format(photo, "JPEG")
    _, width, channels = flat.pixels.shape
    if photo.lossy:
        file = io.BytesIO()
        encode_photo(replace(flat, icc=None, exif=b""), file, "JPEG")
        data, encoding = file.getvalue(), "/Filter /DCTDecode"
    else:
        rows = f"<< /Predictor 15 /Colors {channels} /Columns {width} >>"
        data = b"".join(deflate_rows(flat.pixels))
        encoding = f"/Filter /FlateDecode /DecodeParms {rows}"
    return Page(data, encoding, flat.pixels.shape, paper_size(photo), flat.icc, photo.files)


def paper_size(photo: Photo) -> tuple[float, float]:
    """Width and height in points: a scan's true size, or else the photo's shape fitted into A4."""
    height, width = photo.pixels.shape[:2]
    across, down = photo.dpi or (POINTS_PER_INCH, POINTS_PER_INCH)
    size = width * POINTS_PER_INCH / across, height * POINTS_PER_INCH / down
    capture = load_exif(photo.exif).get(IFD.Exif, {})
    from_camera = Base.ExposureTime in capture  # A camera's dpi is arbitrary.

    def scale_into(sheet: tuple[float, float]) -> float:
        return min(sheet[0] / min(size), sheet[1] / max(size))

    scanned = not from_camera and max(across, down) >= LOWEST_SCAN_DPI
    scale = 1 if scanned and scale_into(LARGEST_SCAN) >= 1 else scale_into(A4)
    return max(size[0] * scale, SHORTEST_SIDE), max(size[1] * scale, SHORTEST_SIDE)


class _Document:
    """Appends numbered objects to a file, and remembers only where each one starts."""

    PAGE_TREE = 1
    """The number kept for the list of pages, which every page names but which is written last."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.offsets = file, {self.PAGE_TREE: 0}
        self.pages: list[int] = []
        self.profiles: dict[bytes, int] = {}
        file.write(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> int:
        number = number or len(self.offsets) + 1
        self.offsets[number] = self.file.tell()
        length = "" if stream is None else f" /Length {len(stream)}"
        self.file.write(f"{number} 0 obj\n<< {entries}{length} >>\n".encode())
        if stream is not None:
            self.file.writelines([b"stream\n", stream, b"\nendstream\n"])
        self.file.write(b"endobj\n")
        return number

    def add_page(self, page: Page) -> None:
        height, width, channels = page.shape
        space = "/DeviceRGB" if channels == 3 else "/DeviceGray"
        if page.icc:
            if page.icc not in self.profiles:
                self.profiles[page.icc] = self.add(f"/N {channels} /Alternate {space}", page.icc)
            space = f"[/ICCBased {self.profiles[page.icc]} 0 R]"
        image = self.add(
            f"/Type /XObject /Subtype /Image /Width {width} /Height {height} "
            f"/ColorSpace {space} /BitsPerComponent 8 {page.encoding}",
            page.data,
        )
        across, down = (f"{side:.3f}" for side in page.paper)
        drawing = self.add("", f"q {across} 0 0 {down} 0 0 cm /Photo Do Q".encode())
        entries = (
            f"/Type /Page /Parent {self.PAGE_TREE} 0 R /MediaBox [0 0 {across} {down}] "
            f"/Resources << /XObject << /Photo {image} 0 R >> >> /Contents {drawing} 0 R"
        )
        self.pages.append(self.add(entries))

    def finish(self) -> None:
        kids = " ".join(f"{number} 0 R" for number in self.pages)
        self.add(f"/Type /Pages /Count {len(self.pages)} /Kids [{kids}]", number=self.PAGE_TREE)
        root = self.add(f"/Type /Catalog /Pages {self.PAGE_TREE} 0 R")
        start, count = self.file.tell(), len(self.offsets) + 1
        table = "".join(f"{offset:010} 00000 n \n" for offset in self.offsets.values())
        trailer = f"trailer\n<< /Size {count} /Root {root} 0 R >>\nstartxref\n{start}\n%%EOF\n"
        self.file.write(f"xref\n0 {count}\n0000000000 65535 f \n{table}{trailer}".encode())
