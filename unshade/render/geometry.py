"""Triangle meshes from a few primitives. Y is up, and lengths are metres."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import Rng

Vector = Sequence[float] | Pixels
Part = tuple[Pixels, Pixels]
"""Vertices and triangles. Shading is smooth across shared vertices."""


@dataclass(frozen=True)
class Prop:
    """Part of an artist's model, with colours of its own."""

    part: Part
    uv: Pixels
    texture: Pixels

    def at(self, points: Pixels) -> "Prop":
        return replace(self, part=(points, self.part[1]))


@dataclass
class Scene:
    eye: Vector = (0, 1.5, 4)
    focus: Vector = (0, 0.8, 0)
    fov: float = 55
    sun: Vector | None = None
    """The direction that sunlight travels in; None where it could not get in."""
    open_air: bool = False
    """Whether sunlight would reach everything, but for the things that cast shadows."""
    parts: list[tuple[Part, int]] = field(default_factory=list)
    props: list[tuple[Prop, int]] = field(default_factory=list)

    def add(self, material: int, *parts: Part) -> None:
        self.parts += [(part, int(material)) for part in parts]


def place(part: Part, at: Vector, turn: Vector = (0, 0, 0)) -> Part:
    return part[0] @ cv2.Rodrigues(np.array(turn, float))[0].T + np.array(at), part[1]


def grid(points: Pixels) -> Part:
    """A smooth surface through rows x columns x 3 points."""
    index = np.arange(points.shape[0] * points.shape[1]).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return points.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def box(size: Vector, at: Vector = (0, 0, 0), turn: Vector = (0, 0, 0)) -> Part:
    face = np.array([[1, -1, -1], [1, 1, -1], [1, 1, 1], [1, -1, 1]]) / 2
    corners = np.vstack([sign * np.roll(face, axis, 1) for axis in range(3) for sign in (1, -1)])
    triangles = (np.array([0, 1, 2, 0, 2, 3]) + 4 * np.arange(6)[:, None]).reshape(-1, 3)
    return place((corners * np.array(size), triangles), at, turn)


def lathe(radii: Vector, height: float, sides: int = 12) -> Part:
    """A pole, vase or lampshade that stands on the origin."""
    angle, radius = np.linspace(0, 2 * np.pi, sides + 1), np.array(radii)[:, None]
    up = np.linspace(0, height, len(radius))[:, None] + 0 * angle
    return grid(np.dstack([radius * np.cos(angle), up, radius * np.sin(angle)]))


def bumps(rng: Rng, points: Pixels, frequency: float, creased: bool = False) -> Pixels:
    """Noise over 3D points, of about unit size: rolling, or with sharp creases."""
    waves = np.sin(points @ rng.normal(0, frequency, (3, 7)) + rng.uniform(0, 6.3, 7))
    return (np.abs(waves) - 0.64 if creased else waves / 2).sum(-1, keepdims=True)


def blob(rng: Rng, size: Vector, rough: float, detail: int = 24, square: float = 1.0) -> Part:
    """A stone, limb or, with `square` below 1, a cushion."""
    down, around = np.meshgrid(
        np.linspace(0.01, 3.13, detail), np.linspace(0, 2 * np.pi, 2 * detail)
    )
    ball = np.dstack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)])
    ball = np.sign(ball) * np.abs(ball) ** square
    relief = bumps(rng, ball, 1.5) + rng.uniform(0, 0.3) * bumps(rng, ball, 4, rng.random() < 0.5)
    relief += rng.uniform(0, 0.1) * bumps(rng, ball, detail / 5)
    return grid(ball * np.exp(rough * relief) * np.array(size) / 2)


def sheet(rng: Rng, width: float, depth: float, relief: float, detail: int = 48) -> Part:
    """Level ground, cloth or crumpled paper."""
    x, z = np.meshgrid(np.linspace(-0.5, 0.5, detail), np.linspace(-0.5, 0.5, detail))
    flat = np.dstack([x, 0 * x, z]) * (1, 1, rng.choice([0.15, 1]))
    creased = rng.random() < 0.5
    up = bumps(rng, flat, 5, creased) + 0.4 * bumps(rng, flat, detail / 3.5, creased)
    return grid(np.dstack([x * width, relief * up, z * depth]))
