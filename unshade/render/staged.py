"""Made-up places filled with artists' models."""

from collections.abc import Sequence

import numpy as np

from unshade.render import furniture, scenes
from unshade.render.furniture import Piece
from unshade.render.geometry import Scene, Vector, box, lathe, place, sheet
from unshade.render.scenes import any_material
from unshade.synthesis.augment import Rng, log_uniform
from unshade.synthesis.paint import FLOOR, WALL

OUTDOORS = ("Characters", "Exterior", "Vehicles")
MOST_TRIANGLES = 350_000


def _pick(
    rng: Rng, pieces: Sequence[Piece], least: float, most: float, kind: str | None = None
) -> Piece:
    """A piece of a category, with its longest side in a range; or any, if there is none."""
    fit = [p for p in pieces if least < max(p.size) < most and kind in (None, p.category)]
    return (fit or pieces)[int(rng.integers(len(fit or pieces)))]


def _put(rng: Rng, scene: Scene, piece: Piece, at: Vector, turn: float, scale: float = 1) -> None:
    if sum(len(prop.part[1]) for prop, _ in scene.props) > MOST_TRIANGLES:
        return
    for prop in furniture.load(piece):
        points, _ = place((scale * prop.part[0], prop.part[1]), at, (0, turn, 0))
        scene.props.append((prop.at(points), any_material(rng)))


def _sun(rng: Rng, behind: bool = False) -> Vector:
    """From any side, or from behind the camera."""
    around, height = rng.uniform(np.pi * behind, 2 * np.pi), np.radians(rng.uniform(22, 72))
    return np.cos(around), -np.tan(height), np.sin(around)


def _buildings(rng: Rng, scene: Scene, reach: float) -> None:
    """Rows of fronts: on one side, on both, across the far end, or none."""
    for side in (-1, 1, 0):
        if rng.random() < 0.55:
            continue
        away, scale = reach * rng.uniform(0.4, 1.3), rng.uniform(0.8, 1.8)
        for along in 3.1 * scale * np.arange(-4, 3):
            at = (side * away, 0, along) if side else (along + 3 * scale, 0, -1.6 * away - 2)
            for material, (points, triangles) in scenes.front(rng):
                scene.add(material, place((scale * points, triangles), at, (0, -side * 1.57, 0)))


def square(rng: Rng, pieces: Sequence[Piece]) -> Scene:
    """People, cars and trees in the sun, seen from eye level or from above."""
    reach = log_uniform(rng, 2.5, 11)
    height = reach * rng.uniform(0.6, 2.5) if rng.random() < 0.25 else rng.uniform(1, 2.2)
    focus = (0, rng.uniform(0, 1.2) * min(1, reach / 5), 0)
    scene = Scene((rng.normal(0, 0.5), height, reach), focus, rng.uniform(40, 70), _sun(rng), True)
    scene.add(FLOOR, sheet(rng, 9 * reach, 9 * reach, rng.uniform(0, 0.004)))
    for _ in range(rng.integers(0, 5)):  # Paths, lawns, kerbs and painted lines.
        size = log_uniform(rng, 0.08, reach), rng.choice([0.03, 0.03, 0.2]), 6 * reach
        turn = (0, rng.choice([0, 0, 1.57, rng.uniform(0, 3)]), 0)
        at = rng.normal(0, (reach / 2, 0.004, reach / 2))
        scene.add(any_material(rng), box(size, at, turn))
    _buildings(rng, scene, reach + 1)

    def spot() -> Vector:
        return rng.uniform((-0.8, 0, -1.2), (0.8, 0, 0.3)) * reach

    for _ in range(rng.integers(0, 4)):
        pole = lathe(np.full(2, rng.uniform(0.03, 0.12)), rng.uniform(0.8, 6))
        scene.add(any_material(rng), place(pole, spot()))
    shares = rng.dirichlet((1.8, 1.5, 0.08 * reach))
    for _ in range(rng.integers(2, 4 + int(3 * reach))):
        kind = OUTDOORS[rng.choice(3, p=shares)]
        piece = _pick(rng, pieces, 0.2, 5.5 if kind == "Vehicles" else 0.8 + reach / 2, kind)
        _put(rng, scene, piece, spot(), rng.uniform(0, 6.3), rng.uniform(0.9, 1.15))
    trees = [p for p in pieces if p.category == "Exterior" and p.size[1] > 3.4]
    sun = np.array(scene.sun) / -np.array(scene.sun)[1]
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        tree = _pick(rng, trees or pieces, 0, np.inf)
        scale = rng.uniform(4, 9) / tree.size[1]
        at = np.array(spot()) * 0.8 - 0.6 * scale * tree.size[1] * sun * (1, 0, 1)
        _put(rng, scene, tree, at, rng.uniform(0, 6.3), scale)
    return scene


def lounge(rng: Rng, pieces: Sequence[Piece]) -> Scene:
    scene, x = scenes.bare_room(rng)
    scene.eye = rng.uniform((-1.3, 1, 0.8), (1.3, 1.8, 2.8))
    scene.focus = rng.normal((0, 0.6, -2), (1, 0.3, 0.5))
    theme = rng.choice(["Living room", "Living room", "Bedroom", "Kitchen", "Office", "Bathroom"])
    for _ in range(rng.integers(8, 18)):
        kind = rng.choice([theme, theme, theme, "Living room", "Lights", "Miscellaneous"])
        kind = "Characters" if rng.random() < 0.04 else kind
        piece = _pick(rng, pieces, rng.choice([0.45, 0.9]), 3, kind)
        (width, height, depth), wall = piece.size, rng.integers(-1, 3)
        at, turn = rng.uniform((-x, 0, -2.5), (x, 0, 0)), rng.uniform(0, 6.3)
        if wall == 0:
            at[2], turn = depth / 2 - 2.95, 0
        elif wall < 2:
            at[0], turn = wall * (x - 0.05 - depth / 2), -wall * 1.57
        at[1] = piece.elevation if wall < 2 else 0
        _put(rng, scene, piece, at, turn)
        for _ in range(rng.integers(4) if height < 1 else 0):
            small = _pick(rng, pieces, 0.1, 0.55)
            on = at + rng.uniform(-0.3, 0.3, 3) * min(width, depth) * np.array([1, 0, 1])
            _put(rng, scene, small, np.add(on, (0, height, 0)), rng.uniform(0, 6.3))
    return scene


def tabletop(rng: Rng, pieces: Sequence[Piece]) -> Scene:
    """A few things seen from close by, each made about a metre long, and more out of frame."""
    eye = rng.uniform((-1, 1, 0.5), (1, 4.5, 3.5))
    scene = Scene(eye, (0, 0.2, 0), rng.uniform(30, 60), _sun(rng, behind=True), True)
    scene.add(FLOOR, box((30, 0.1, 30), (0, -0.05, 0)))
    scene.add(WALL, box((30, 8, 0.1), (0, 0, -rng.uniform(0.8, 5)), (0, rng.normal(0, 0.3), 0)))
    overhead = -4 * np.array(scene.sun) / np.linalg.norm(np.array(scene.sun))
    for index in range(rng.integers(1, 8)):
        piece = _pick(rng, pieces, 0, 2, "Characters" if rng.random() < 0.15 else None)
        at = rng.normal(0, (0.7, 0, 0.6)) + (overhead if index == 2 else 0)
        _put(rng, scene, piece, at, rng.uniform(0, 6.3), rng.uniform(0.4, 1.4) / max(piece.size))
    return scene


def alone(rng: Rng, pieces: Sequence[Piece]) -> Scene:
    """One model, close up, against nothing."""
    piece = _pick(rng, [p for p in pieces if min(p.size) > 0.3 * max(p.size)] or pieces, 0, 1)
    scale = 1.4 / max(piece.size)
    sun = rng.normal((0, -0.3, -1), (0.7, 0.5, 0.2))
    scene = Scene((0, rng.uniform(0, 2), 4), (0, 0, 0), rng.uniform(20, 28), sun)
    _put(rng, scene, piece, (0, -scale * piece.size[1] / 2, 0), rng.normal(0, 0.8), scale)
    return scene


KINDS = (square, lounge, square, tabletop, square, lounge, square, alone)
