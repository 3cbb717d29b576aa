"""Artists' rooms, read from Mitsuba 0.6 scene files. Only their OBJ shapes and camera are used."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from unshade.errors import DataError
from unshade.photo.pixels import Pixels
from unshade.render.geometry import Scene
from unshade.render.trace import distance_to_surface, mi
from unshade.synthesis.augment import Rng
from unshade.synthesis.paint import PICTURES


def _matrix(element: ElementTree.Element | None) -> Pixels:
    found = None if element is None else element.find("transform/matrix")
    return (
        np.eye(4) if found is None else np.array(found.attrib["value"].split(), float).reshape(4, 4)
    )


def _parse(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise DataError(f"{path} is not a scene file: {error}") from error


def files(path: Path) -> list[Path]:
    """A scene file and the meshes that it uses."""
    meshes = _parse(path).findall("shape[@type='obj'][ref]/string[@name='filename']")
    return [path, *(path.parent / mesh.attrib["value"] for mesh in meshes)]


@cache
def _load(path: Path) -> Scene:
    root = _parse(path)
    camera, materials = _matrix(root.find("sensor")), dict[str, int]()
    scene = Scene(camera[:3, 3], camera[:3, 3] + 3 * camera[:3, 2])
    for shape in root.findall("shape[@type='obj']"):
        file, material = shape.find("string[@name='filename']"), shape.find("ref")
        if file is None or material is None:
            continue
        mesh = mi.load_dict({"type": "obj", "filename": str(path.parent / file.attrib["value"])})
        fields, to_world = mi.traverse(mesh), _matrix(shape)
        points, triangles = np.array(fields["positions"]), np.array(fields["faces"])
        if len(copies := np.array(fields["position_index"])):  # Split at creases and seams.
            points = points[copies]
        if shape.find("boolean[@name='faceNormals'][@value='true']") is not None:
            points, triangles = points[triangles.ravel()], np.arange(triangles.size).reshape(-1, 3)
        name = material.attrib["id"]
        number = materials.setdefault(name, 1 + len(materials) % (PICTURES.start - 1))
        number = PICTURES[number % len(PICTURES)] if "painting" in name.lower() else number
        scene.add(number, (points @ to_world[:3, :3].T + to_world[:3, 3], triangles))
    if not scene.parts:
        raise DataError(f"{path} has no OBJ shapes")
    return scene


def visit(rng: Rng, path: Path) -> Scene:
    """The room from a random spot in front of its own camera."""
    scene = _load(path)
    ahead = np.subtract(scene.focus, scene.eye) / 3 + rng.normal(0, (0.3, 0.08, 0.3))
    eye = scene.eye + ahead * min(distance_to_surface(scene, ahead), 8) * rng.uniform(0, 0.55)
    focus = eye + ahead + rng.normal((0, -0.12, 0), (0.45, 0.15, 0.45))
    return replace(scene, eye=eye, focus=focus, fov=rng.uniform(35, 80))
