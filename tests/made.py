"""Photos, files and data sets that the tests make."""

import io
import os
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]


def paving(height=120, width=160, seed=0):
    """A grainy surface as uint8, the same surface under a shadow, and the shadow's matte."""
    rng = np.random.default_rng(seed)
    grain = cv2.resize(rng.normal(0, 7, (60, 80, 1)), (width, height))[..., None]
    lit = (rng.uniform(140, 190) + rng.uniform(-8, 8, 3) + (12, 0, -14) + grain).clip(0, 255)
    shape = np.zeros((240, 320), np.float32)
    corners = np.array([[70, 240], [95, 70], [150, 40], [190, 120], [230, 240]])
    cv2.fillPoly(shape, [corners + np.array([rng.integers(-40, 40), 0])], 1)
    matte = cv2.resize(cv2.GaussianBlur(shape, (0, 0), 2.5), (width, height))[..., None]
    shaded = lit * (1 - matte * np.array([0.53, 0.5, 0.43]))
    return lit.round().astype(np.uint8), shaded.round().astype(np.uint8), matte[..., 0]


def photo(height=120, width=160, seed=0):
    return paving(height, width, seed)[1]


def encoded(image, format, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def distance(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def matrix_profile(colorants, gamma):
    """A version 2 ICC profile, from D50 colorants and a gamma."""

    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    curve = b"curv\0\0\0\0" + struct.pack(">IHH", 1, round(gamma * 256), 0)
    tags = {b"wtpt": xyz((0.9642, 1, 0.8249))}
    for letter, values in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags |= {letter + b"XYZ": xyz(values), letter + b"TRC": curve}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += name + struct.pack(">II", start + len(body), len(data))
        body += data
    header = (
        struct.pack(">I4xI", start + len(body), 0x02100000) + b"mntrRGB XYZ " + bytes(12) + b"acsp"
    )
    header = header.ljust(68, b"\0") + xyz((0.9642, 1, 0.8249))[8:]
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


PROFILES = {
    "adobe": matrix_profile(
        [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)], 2.2
    ),
    "p3": matrix_profile(
        [(0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)], 2.2
    ),
    "prophoto": matrix_profile(
        [(0.7977, 0.288, 0), (0.1352, 0.7119, 0), (0.0313, 0.0001, 0.8249)], 1.8
    ),
}


def pairs(root, count=6, suffix="_no_shadow"):
    """An SRD-style folder."""
    for split, ending in (("train", suffix), ("test", "_free")):
        for index in range(count):
            lit, shaded, _ = paving(48, 64, index + 100 * (split == "test"))
            save(root / split / "shadow" / f"{index}.png", shaded)
            save(root / split / "shadow_free" / f"{index}{ending}.png", lit)
    return root


def sintel(root, albedo="albedo", scenes=("alley_1", "alley_2", "cave_4", "market_2")):
    for seed, scene in enumerate(scenes):
        for frame in (1, 2):
            lit, _, matte = paving(48, 64, 10 * seed + frame)
            shading = np.repeat(230 - 140 * matte[..., None], 3, 2).astype(np.uint8)
            save(root / albedo / scene / f"frame_{frame:04}.png", lit)
            save(root / "shading" / scene / f"out_{frame + 8}.png", shading)
    return root


def python(*args, cwd=ROOT, env=None, timeout=600):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
