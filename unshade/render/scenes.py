"""Made-up places: furnished rooms, streets, groves, piles of shapes and single objects."""

from collections.abc import Callable

import numpy as np

from unshade.render.geometry import Part, Scene, Vector, blob, box, lathe, place, sheet
from unshade.synthesis.augment import Rng
from unshade.synthesis.paint import FLOOR, PICTURES, WALL


def any_material(rng: Rng) -> int:
    return int(rng.integers(3, PICTURES.start))


def _sun(rng: Rng) -> Vector:
    return rng.normal(0, 1), -rng.uniform(0.4, 1.5), rng.normal(-0.4, 0.8)


def _table(rng: Rng) -> list[Part]:
    """A table or, with a back, a chair."""
    chair = rng.random() < 0.5
    w, h, d = (0.45, 0.45, 0.45) if chair else rng.uniform((0.6, 0.4, 0.5), (1.8, 0.8, 1))
    legs = [
        box((0.05, h, 0.05), (x * w, h / 2, z * d)) for x in (-0.44, 0.44) for z in (-0.44, 0.44)
    ]
    back = [box((0.04, 0.5, 0.03), (x, 0.7, -0.2)) for x in np.linspace(-0.2, 0.2, 5) if chair]
    return [box((w, 0.04, d), (0, h, 0)), *legs, *back]


def _sofa(rng: Rng) -> list[Part]:
    w, d = rng.uniform(0.8, 2), rng.choice([0.8, 1.8])
    cushions = [
        ((w, 0.5, d), (0, 0.25, 0)),
        ((w, 0.9, 0.3), (0, 0.5, -d / 2)),
        *(((0.25, 0.65, d), (x * w, 0.33, 0)) for x in (-0.5, 0.5)),
        ((0.5, 0.35, 0.25), (rng.normal(0, 0.2), 0.62, 0.25 - d / 2)),
    ]
    return [place(blob(rng, size, 0.04, square=0.4), at) for size, at in cushions]


def _shelf(rng: Rng) -> list[Part]:
    w, h = rng.uniform(0.6, 1.5), rng.uniform(0.8, 2.1)
    boards = [box((w, 0.03, 0.35), (0, y, 0)) for y in np.arange(0.05, h, 0.35)]
    return [*boards, *(box((0.03, h, 0.35), (x * w, h / 2, 0)) for x in (-0.5, 0.5))]


def _plant(rng: Rng) -> list[Part]:
    height, leaf = rng.uniform(0.6, 2), rng.uniform(0.08, 0.25)
    spots = rng.normal((0, height, 0), height / 5, (70, 3))
    leaves = [box((leaf, 0.002, leaf / 2.5), at, rng.normal(0, 1, 3)) for at in spots]
    return [lathe((0.04, 0.02), height), *leaves]


def _figure(rng: Rng) -> list[Part]:
    """A creature of lumps on legs."""
    tall = rng.uniform(0.5, 1.7)
    limbs: list[tuple[Vector, Vector]] = [
        ((0.36, 0.45, 0.24), (0, 0.62, 0)),
        ((0.17, 0.2, 0.18), (0, 0.93, 0)),
    ]
    limbs += [
        ((0.12, 0.5, 0.12), at) for x in (-1, 1) for at in ((0.1 * x, 0.24, 0), (0.22 * x, 0.6, 0))
    ]
    return [
        place(
            blob(rng, np.multiply(size, tall), 0.14), np.multiply(at, tall), rng.normal(0, 0.25, 3)
        )
        for size, at in limbs
    ]


def _fence(rng: Rng) -> list[Part]:
    gap, h = rng.uniform(0.1, 0.3), rng.uniform(0.8, 2)
    width = gap * rng.uniform(0.15, 0.9)
    posts = [
        box((width, h, 0.03), (x, h / 2, 0), rng.normal(0, 0.03, 3)) for x in np.arange(-1, 1, gap)
    ]
    return [*posts, *(box((2, 0.06, 0.04), (0, y * h, 0.03)) for y in (0.25, 0.85))]


def _thing(rng: Rng, size: float) -> Part:
    kind, extent = rng.random(), size * rng.uniform(0.4, 1.3, 3)
    if kind < 0.4:
        return box(extent, (0, extent[1] / 2, 0), (0, rng.uniform(0, 3), 0))
    if kind < 0.7:
        profile = np.convolve(rng.uniform(0.1, 0.6, 5).repeat(4), np.ones(5) / 5, "valid")
        return lathe([*profile * extent[0], 0.001], 1.3 * extent[1], 20)
    return place(blob(rng, extent, rng.uniform(0, 0.25)), (0, extent[1] / 2.5, 0))


def _furnish(rng: Rng, scene: Scene, makers: list[Callable[[Rng], list[Part]]], x: float) -> None:
    for _ in range(rng.integers(5, 13)):
        at = rng.uniform((-x, 0, -2.6), (x, 0, 1.5))
        turn, material = (0, rng.choice([0, 1.57, rng.uniform(0, 6)]), 0), any_material(rng)
        maker = makers[rng.integers(len(makers))]
        parts = maker(rng)
        for part in parts:
            patchy = maker is _figure and rng.random() < 0.5
            scene.add(any_material(rng) if patchy else material, place(part, at, turn))
        for _ in range(rng.integers(6) if maker in (_table, _shelf) else 0):
            top = parts[0][0][:, 1].max() + (0.35 * rng.integers(3) if maker is _shelf else 0)
            on = place(_thing(rng, 0.2), (rng.normal(0, 0.2), top, 0))
            scene.add(any_material(rng), place(on, at, turn))
    for _ in range(rng.integers(2, 25)):
        at = rng.uniform((-x, 0, -3), (x, 0, 2))
        scene.add(any_material(rng), place(_thing(rng, rng.uniform(0.15, 0.8)), at))


def bare_room(rng: Rng) -> tuple[Scene, float]:
    """A room, and half its width. Sunlight comes through bars or blinds in the left wall."""
    x, sun = rng.uniform(1.8, 3.2), (1.0, -rng.uniform(0.15, 0.7), rng.normal(-0.5, 0.4))
    scene = Scene(
        rng.uniform((-1.3, 1, 1.8), (1.3, 1.8, 4)), rng.normal((0, 0.9, -2), (1, 0.3, 0.5))
    )
    scene.fov, scene.sun = rng.uniform(45, 80), sun
    scene.add(FLOOR, box((2 * x, 0.1, 9), (0, -0.05, 1)))
    scene.add(WALL, box((2 * x, 3, 0.1), (0, 1.5, -3)), box((0.1, 3, 9), (x, 1.5, 1)))
    scene.add(rng.choice([WALL, any_material(rng)]), box((2 * x, 0.1, 6), (0, 2.8, 0)))
    scene.add(WALL, *(box((0.1, 1, 9), (-x, y, 1)) for y in (0.4, 2.8)))
    scene.add(WALL, *(box((0.1, 3, rng.uniform(0.8, 2.2)), (-x, 1.5, z)) for z in (-2.5, 0.3, 3)))
    trim = any_material(rng)
    scene.add(trim, box((2 * x, 0.12, 0.16), (0, 0.06, -3)))
    scene.add(
        trim, *(box((0.04, 3, 0.05), (-x, 1.5, z)) for z in np.arange(-3, 4, rng.uniform(0.3, 1)))
    )
    slats = np.arange(0.9, 2.4, rng.choice([0.12, 0.5, 0.8]))
    scene.add(trim, *(box((0.04, 0.04, 9), (-x, y, 1)) for y in slats))
    for _ in range(rng.integers(1, 5)):
        w, h, along, up = rng.uniform((0.5, 0.5, -1, 1.2), (1.8, 1.2, 1, 2))
        at, turn = ((along * x, up, -2.93), (0, 0.0, 0))
        if rng.random() < 0.35:
            at, turn = (x - 0.07, up, 2 * along), (0, 1.57, 0)
        scene.add(rng.choice(PICTURES), box((w, h, rng.uniform(0.04, 0.05)), at, turn))
        scene.add(any_material(rng), box((w + 0.1, h + 0.1, 0.03), at, turn))
    if rng.random() < 0.5:
        scene.add(
            any_material(rng),
            place(sheet(rng, 1.2, 2.6, 0.03), (rng.uniform(-x, x), 1.4, -2.8), (1.57, 0, 0)),
        )
    scene.add(
        rng.choice([FLOOR, any_material(rng), PICTURES[0]]), box((2, 0.02, 1.5), (0, 0, -0.5))
    )
    return scene, x


def room(rng: Rng) -> Scene:
    scene, x = bare_room(rng)
    _furnish(rng, scene, [_table, _table, _sofa, _sofa, _shelf, _plant], x - 0.4)
    return scene


def front(rng: Rng) -> list[tuple[int, Part]]:
    """A house front with beams, a window and perhaps an awning, by material."""
    h, wall, wood = rng.uniform(1.5, 6), rng.choice([WALL, any_material(rng)]), any_material(rng)
    pieces = [(wall, box((3.2, h, 2), (0, h / 2, -1)))]
    for spot in rng.uniform((-1.5, 0, -0.05), (1.5, h, 0.08), (rng.integers(5, 60), 3)):
        size = rng.permutation([rng.uniform(0.2, 1.6), *rng.uniform(0.04, 0.25, 2)])
        pieces.append((rng.choice([wall, wood]), box(size, spot, rng.normal(0, 0.06, 3))))
    pieces.append(
        (any_material(rng), box((0.8, 1.1, 0.05), rng.uniform((-1, 0.5, 0), (1, h - 0.6, 0))))
    )
    if rng.random() < 0.4:
        pieces.append(
            (
                any_material(rng),
                place(sheet(rng, 2, 1.6, 0.04, 24), (0, min(h, 2.3), 0.7), (0.4, 0, 0)),
            )
        )
    return pieces


def street(rng: Rng) -> Scene:
    x = rng.uniform(1.5, 4)
    scene = Scene(rng.uniform((-1, 0.4, 2), (1, 2.2, 4.5)), rng.normal((0, 0.9, -1.5), (1, 0.5, 1)))
    scene.fov, scene.sun, scene.open_air = rng.uniform(30, 75), _sun(rng), True
    scene.add(FLOOR, sheet(rng, 24, 24, rng.uniform(0, 0.04), 96))
    fronts = [((side * x, 0, z), -side * 1.57) for side in (-1, 1) for z in (-6, -3, 0, 3)]
    for at, angle in [*fronts, *(((u, 0, -rng.uniform(4, 8)), 0.0) for u in (-3, 0, 3))]:
        pieces = front(rng)
        lean = angle + rng.normal(0, 0.12)
        for material, part in pieces:
            scene.add(material, place(part, at, (0, lean, 0)))
    _furnish(rng, scene, [_figure, _figure, _fence, _table, _shelf, _plant], x)
    return scene


def grove(rng: Rng) -> Scene:
    scene = Scene(rng.uniform((-1, 0.8, 3), (1, 2, 4.5)), fov=rng.uniform(30, 65), sun=_sun(rng))
    scene.add(FLOOR, sheet(rng, 24, 24, rng.uniform(0.02, 0.2), 128))
    scene.add(WALL, place(sheet(rng, 30, 16, 0.5, 96), (0, 3, -9), (1.2, 0, 0)))
    bark, radius = rng.integers(3, 50) + np.arange(3), rng.uniform(0.02, 0.1)
    for at in rng.uniform((-5, -0.3, -8), (5, -0.3, 1.5), (rng.integers(5, 160), 3)):
        trunk = lathe(radius * rng.uniform(0.8, 1.2, 9), rng.uniform(2, 6), 8)
        scene.add(rng.choice(bark), place(trunk, at, rng.normal(0, 0.1, 3)))
    for at in rng.uniform((-4, -0.3, -6), (4, 1.5, 1), (rng.integers(0, 16), 3)):
        scene.add(bark[0] + 3, *(place(part, at) for part in _plant(rng)[1:]))
    _furnish(rng, scene, [_figure, _plant], 3)
    return scene


def pile(rng: Rng) -> Scene:
    """Shapes on the ground, and more overhead that are seen only by their shadows."""
    scene = Scene(
        rng.uniform((-1, 0.6, 1), (1, 3.5, 3)), (0, 0.3, -0.5), rng.uniform(25, 55), _sun(rng), True
    )
    scene.add(FLOOR, sheet(rng, 30, 30, rng.uniform(0, 0.02)))
    scene.add(WALL, box((30, 8, 0.1), (0, 0, -rng.uniform(1.5, 4)), (0, rng.normal(0, 0.4), 0)))
    for maker in (_fence, _plant, _figure):
        at = rng.normal(0, 0.8, 3) - 3.5 * np.array(scene.sun) / np.linalg.norm(np.array(scene.sun))
        turn = rng.normal(0, 1, 3)
        scene.add(any_material(rng), *(place(part, at, turn) for part in maker(rng)))
    if rng.random() < 0.7:
        _furnish(rng, scene, [_figure, _figure, _sofa, _fence], 2.5)
    return scene


def single(rng: Rng) -> Scene:
    """One painted object, close up, against nothing."""
    scene = Scene(
        (0, 0, 4), (0, 0, 0), rng.uniform(20, 30), rng.normal((0, -0.3, -1), (0.7, 0.5, 0.2))
    )
    kind, turn = rng.random(), rng.normal(0, 0.5, 3)
    if kind < 0.2:
        parts = [place(sheet(rng, 1.5, 1.5, rng.uniform(0.02, 0.09), 90), (0, 0, 0), (1.57, 0, 0))]
    elif kind < 0.45:
        parts = [place(_thing(rng, 1.3), (0, -0.6, 0))]
    else:
        sizes = [rng.uniform(0.8, 1.4, 3), *rng.uniform(0.15, 0.8, (rng.integers(0, 8), 3))]
        rough = rng.uniform(0.04, 0.2)
        parts = [
            place(blob(rng, size, rough, 64), rng.normal(0, 0.35, 3) * (i > 0), rng.normal(0, 1, 3))
            for i, size in enumerate(sizes)
        ]
    for part in parts:
        scene.add(WALL if rng.random() < 0.8 else any_material(rng), place(part, (0, 0, 0), turn))
    return scene


KINDS = (room, street, single, pile, room, street, grove, single)
