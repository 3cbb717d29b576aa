"""File name endings and signatures. It imports nothing heavy, so that commands start fast."""

import re
from pathlib import Path

WRITABLE = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    ".png": "PNG",
    ".webp": "WEBP",
    ".avif": "AVIF",
    ".bmp": "BMP",
    ".exr": "EXR",
}
PHOTO_SUFFIXES = {*WRITABLE, ".heic", ".heif", ".hif", ".mpo", ".gif"} - {".exr"}
"""Those of the files that can be read."""

HEAD_BYTES = 256
"""How much of a file's start `identify` needs."""
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "raw": rb"II\*\0.{4}CR|IIR[OS]|IIU\0|MMOR|FUJIFILMCCD|.{4}ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftyp(avi[fs]|m[is]f1(.{4}){1,5}avi[fs])",
    "HEIF": rb".{4}ftyp(he[iv][cxms]|m[is]f[12])",
    "BMP": rb"BM.{13}\0\0\0",
    "GIF": rb"GIF8[79]a",
    "video": rb".{4}(ftyp(?!M4[AB])|moov|mdat|wide)|RIFF.{4}AVI |\x1aE\xdf\xa3|FLV\x01"
    rb"|\0\0\x01[\xba\xb3]|0&\xb2u|(.{4})?G@\0.{185}(.{4})?G",
    "PDF": rb"%PDF-",
    "EXR": rb"v/1\x01",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "Photoshop": rb"8BPS",
}
"""How each kind of file starts. The first match counts."""
READABLE = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF")


def identify(head: bytes) -> str | None:
    """The key in `SIGNATURES` for a file that starts with these bytes."""
    matches = (kind for kind, start in SIGNATURES.items() if re.match(start, head, re.DOTALL))
    return next(matches, None)


def file_format(path: Path) -> str | None:
    """Which of `READABLE` the file holds, whatever its name, or None."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            kind = identify(file.read(HEAD_BYTES))
    except OSError:
        return None
    return kind if kind in READABLE else None
