"""File name endings. This module imports nothing heavy, so that the command lines start fast."""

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
