"""Gather the pictures and 3D models that the bundled weights trained on, from Debian packages.

Usage: python recipes/pictures.py DIR. It needs apt-get and dpkg, and installs nothing.
"""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

PACKAGES = (
    "gcompris-qt-data",
    "lomiri-wallpapers-16.04",
    "mate-backgrounds",
    "supertuxkart-data",
    "sweethome3d-furniture",
    "tuxpaint-stamps-default",
)
ACTIVITIES = ("categorization", "details", "erase", "explore_*", "louis-braille")
"""The parts of GCompris that hold photos and paintings."""
NOT_OBJECTS = re.compile(r"cartoon|symbols|space|mirror|naturalforces|firework")
NOT_TEXTURES = re.compile(r"_nm|normal|gloss|alpha|mask|karts/|screenshot|_n\.", re.IGNORECASE)
LONGEST = 1024


def photos(share: Path) -> Iterator[tuple[str, Image.Image]]:
    for activity in ACTIVITIES:
        for archive in sorted(share.glob(f"gcompris-qt/rcc/{activity}.rcc")):
            content = archive.read_bytes()  # A Qt resource file stores WebP uncompressed.
            for index, found in enumerate(re.finditer(rb"RIFF(....)WEBP", content, re.DOTALL)):
                end = found.start() + 8 + int.from_bytes(found[1], "little")
                image = Image.open(io.BytesIO(content[found.start() : end]))
                if image.mode == "RGB" and min(image.size) >= 200:
                    yield f"photos/{archive.stem}-{index}", image
    for pattern in ("backgrounds/*.jpg", "backgrounds/mate/nature/*.jpg"):
        for file in sorted(share.glob(pattern)):
            yield f"photos/{file.stem}", Image.open(file).convert("RGB")


def textures(share: Path) -> Iterator[tuple[str, Image.Image]]:
    game = share / "games" / "supertuxkart"
    for file in sorted([*game.rglob("*.jpg"), *game.rglob("stk_generic*.png")]):
        image = Image.open(file)
        if not NOT_TEXTURES.search(str(file.relative_to(game))) and min(image.size) >= 256:
            yield f"textures/{file.stem}", image.convert("RGB")


def objects(share: Path) -> Iterator[tuple[str, Image.Image]]:
    stamps = share / "tuxpaint" / "stamps"
    for file in sorted(stamps.rglob("*.png")):
        parts = file.relative_to(stamps).with_suffix("").parts
        image = Image.open(file).convert("RGBA")
        if not NOT_OBJECTS.search(name := "-".join(parts)) and min(image.size) >= 48:
            yield f"{'vehicles' if parts[0] == 'vehicles' else 'objects'}/{name}", image


def main(output: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=folder, check=True)
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, folder], check=True)
        libraries = Path(folder, "usr", "share", "sweethome3d", "furniture")
        shutil.copytree(libraries, output / "furniture", dirs_exist_ok=True)
        for gather in (photos, textures, objects):
            for name, image in gather(Path(folder, "usr", "share")):
                path = output / f"{name}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                image.thumbnail((LONGEST, LONGEST))
                image.save(path, compress_level=1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
