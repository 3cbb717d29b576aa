"""Image files in the unusual forms that the tests need, built without the product's code."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageCms

SRGB = [(0.64, 0.33), (0.3, 0.6), (0.15, 0.06)]
P3 = [(0.68, 0.32), (0.265, 0.69), (0.15, 0.06)]
BT2020 = [(0.708, 0.292), (0.17, 0.797), (0.131, 0.046)]
ADOBE = [(0.64, 0.33), (0.21, 0.71), (0.15, 0.06)]
D65 = (0.3127, 0.329)


def tiff(pixels, **options):
    file = io.BytesIO()
    colour = {"photometric": "rgb"} if pixels.shape[2:] == (3,) else {}
    tifffile.imwrite(file, pixels, **colour | options)
    return file.getvalue()


def oriented(turn):
    exif = Image.Exif()
    exif[274] = turn
    return exif


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def raw_png(width, height, depth, colour, rows=b"", extra=b"", after=b"", interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    body = png_chunk(b"IDAT", zlib.compress(rows, 1)) + after + png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + extra + body


def deep_png(pixels, **options):
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    colour = {1: 0, 2: 4, 3: 2, 4: 6}[np.atleast_3d(pixels).shape[2]]
    return raw_png(pixels.shape[1], pixels.shape[0], 16, colour, rows, **options)


def levels(values, bits=16):
    return np.rint(np.clip(values, 0, 1) * (2**bits - 1)).astype("u1" if bits == 8 else "u2")


def avif(values, primaries=1, transfer=13, bits=10):
    """Floats from 0 to 1, tagged by code points alone."""
    options = {"primaries": primaries, "transfer": transfer, "pixelformat": "yuv444", "speed": 10}
    return bytes(imagecodecs.avif_encode(levels(values, bits), 99, bitspersample=bits, **options))


def heic(values, primaries=1, transfer=13):
    """The same as a 10-bit HEIC."""
    file, options = io.BytesIO(), {"quality": -1, "chroma": 444, "matrix_coefficients": 6}
    options |= {"color_primaries": primaries, "transfer_characteristics": transfer}
    pillow_heif.encode("RGB;16", values.shape[1::-1], levels(values).tobytes(), file, **options)
    return file.getvalue()


def undo_srgb(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def srgb_curve(light):
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light.clip(0) ** (1 / 2.4) - 0.055)


def pq_curve(light):
    power = (light * 203 / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg_curve(light):
    display = light * 203 / 1000
    scene = display * (display @ [0.2627, 0.678, 0.0593])[..., None] ** (1 / 1.2 - 1)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def light_in(primaries, pixels):
    """8-bit sRGB pixels as linear light in other primaries."""

    def to_xyz(corners):
        *columns, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*corners, D65))
        return np.transpose(columns) * np.linalg.solve(np.transpose(columns), white)

    return undo_srgb(pixels / 255) @ np.linalg.solve(to_xyz(primaries), to_xyz(SRGB)).T


def shown(path):
    """The 8-bit sRGB pixels that a viewer which honours ICC profiles shows for a file."""
    image = Image.open(path)
    if icc := image.info.get("icc_profile"):
        own, srgb = ImageCms.ImageCmsProfile(io.BytesIO(icc)), ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, own, srgb, outputMode="RGB")
    return np.asarray(image.convert("RGB"))
