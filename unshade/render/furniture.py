"""Artists' models of people, cars, trees and furniture, read from Sweet Home 3D libraries."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
import trimesh

from unshade.errors import DataError
from unshade.render.geometry import Prop

CATALOGUE = "PluginFurnitureCatalog.properties"


@dataclass(frozen=True)
class Piece:
    library: Path
    model: PurePosixPath
    category: str
    size: tuple[float, ...]
    """Width, height and depth."""
    elevation: float
    rotation: tuple[float, ...]


@cache
def catalogue(library: Path) -> list[Piece]:
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    try:
        text = zipfile.Path(library, CATALOGUE).read_text("latin-1")
        for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*)$", text, re.MULTILINE):
            entries[number][key] = value.strip()
        return [
            Piece(
                library,
                PurePosixPath(entry["model"].lstrip("/")),
                entry["category"],
                tuple(float(entry[side]) / 100 for side in ("width", "height", "depth")),
                float(entry.get("elevation", 0)) / 100,
                tuple(map(float, entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split())),
            )
            for entry in entries.values()
            if entry["model"].endswith(".obj")
        ]
    except (zipfile.BadZipFile, OSError, KeyError, ValueError) as error:
        raise DataError(f"{library} is not a furniture library: {error}") from error


def _prop(mesh: trimesh.Trimesh, smooth: bool) -> Prop:
    skin = getattr(mesh.visual, "material", None)
    image, uv = getattr(skin, "image", None), getattr(mesh.visual, "uv", None)
    if image is None or uv is None:
        texture = np.array(getattr(skin, "diffuse", (170, 170, 170)), np.uint8)[None, None, :3]
        uv = np.zeros((len(mesh.vertices), 2))
    else:
        texture = np.asarray(image.convert("RGB").resize((256, 256)))[::-1]
    points, triangles = np.array(mesh.vertices), np.array(mesh.faces)
    if not smooth:
        corners = triangles.ravel()
        points, uv, triangles = points[corners], uv[corners], np.arange(corners.size).reshape(-1, 3)
    return Prop((points, triangles), np.array(uv, np.float32), texture)


@cache
def load(piece: Piece) -> list[Prop]:
    """One prop for each material, at the piece's real size and standing on the origin."""
    with zipfile.ZipFile(piece.library) as archive:
        files = {
            path.name: io.BytesIO(archive.read(str(path)))
            for path in map(PurePosixPath, archive.namelist())
            if path.parent == piece.model.parent
        }
    smooth = b"\nvn " in files[piece.model.name].getvalue()  # Then only creases split vertices.
    resolver = trimesh.resolvers.ZipResolver(files)
    model = trimesh.load_scene(files[piece.model.name], "obj", resolver, process=False)
    props = [_prop(x, smooth) for x in model.geometry.values() if isinstance(x, trimesh.Trimesh)]
    turned = [prop.part[0] @ np.reshape(piece.rotation, (3, 3)).T for prop in props]
    low, extent = np.vstack(turned).min(0), np.ptp(np.vstack(turned), axis=0) + 1e-9
    return [
        prop.at(((points - low) / extent - (0.5, 0, 0.5)) * piece.size)
        for prop, points in zip(props, turned, strict=True)
    ]
