"""The names of the files that a decomposition writes."""

from pathlib import Path

LAYERS = ("albedo", "shading")
FORMATS = {"png": ".png", "png16": ".png", "exr": ".exr"}


def layer_paths(folder: Path, stem: str, format: str) -> list[Path]:
    """The albedo's and the shading's path, for a key of `FORMATS`."""
    return [folder / f"{stem}_{layer}{FORMATS[format]}" for layer in LAYERS]
