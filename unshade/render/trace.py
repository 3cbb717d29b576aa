"""Traces a scene once, on grey surfaces, into buffers to light and paint in endless ways."""

from typing import Any

import cv2
import mitsuba
import numpy as np

from unshade.photo.pixels import Pixels, as_type
from unshade.render.geometry import Part, Scene, Vector
from unshade.synthesis.augment import Rng
from unshade.synthesis.paint import PROPS, UNITS_PER_METRE

mi: Any = mitsuba
mi.set_variant("scalar_rgb")
mi.set_log_level(mi.LogLevel.Error)
GREY = 0.6


def _parts(scene: Scene) -> list[Part]:
    return [*(part for part, _ in scene.parts), *(prop.part for prop, _ in scene.props)]


def _mesh(scene: Scene) -> Any:
    """All parts, and then all props, as one grey mesh."""
    parts = _parts(scene)
    counts = [len(points) for points, _ in parts]
    starts = np.cumsum([0, *counts[:-1]])
    faces = np.vstack([part[1] + start for part, start in zip(parts, starts, strict=True)])
    positions = np.vstack([points for points, _ in parts]).astype(np.float32)
    plain = np.zeros((sum(counts[: len(scene.parts)]), 2))
    uv = np.vstack([plain, *(prop.uv for prop, _ in scene.props)]).astype(np.float32)
    mesh = mi.Mesh("scene", faces.astype(np.uint32), positions, texcoords=uv)
    grey = {"type": "diffuse", "reflectance": {"type": "rgb", "value": GREY}}
    mesh.set_bsdf(mi.load_dict({"type": "twosided", "both": grey}))
    return mesh


def _floats(vector: Vector) -> list[float]:
    return [float(x) for x in vector]


def _look(eye: Vector, focus: Vector) -> Any:
    return mi.ScalarTransform4f().look_at(_floats(eye), _floats(focus), [0.01, 1, 0])


def distance_to_surface(scene: Scene, direction: Vector) -> float:
    """How many lengths of `direction` lie between the eye and the first surface."""
    world = mi.load_dict({"type": "scene", "mesh": _mesh(scene)})
    return float(world.ray_intersect(mi.Ray3f(_floats(scene.eye), _floats(direction))).t)


def _smooth(
    light: Pixels, position: Pixels, normal: Pixels, reach: float, steps: tuple[int, ...]
) -> Pixels:
    """Blur along surfaces but not across their edges (an a-trous filter, Dammertz et al. 2010)."""
    for step in steps:
        total, weights = light.copy(), np.ones_like(light)
        for shift in ((y * step, x * step) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y):
            there, facing, other = (np.roll(x, shift, (0, 1)) for x in (position, normal, light))
            apart = np.abs(np.einsum("yxc,yxc->yx", there - position, normal)) / reach
            turned = 1 - np.einsum("yxc,yxc->yx", facing, normal)
            weight = np.exp(-np.minimum(apart + 25 * turned, 30))
            total, weights = total + weight * other, weights + weight
        light = total / weights
    return light


def _surfaces(position: Pixels, normal: Pixels, material: Pixels) -> Pixels:
    """Where each pixel lies on the plane that its surface faces most, and its material."""
    across = np.array([[2, 1], [0, 2], [0, 1]])[np.abs(normal).argmax(2)]
    flat = np.take_along_axis(position, across, 2) * UNITS_PER_METRE + 2**15
    return np.dstack([flat, material]).round().clip(0, 65535).astype(np.uint16)


def _look_up(scene: Scene, triangle: Pixels, uv: Pixels) -> tuple[Pixels, Pixels]:
    """The material of each pixel's triangle and, on props, its colour."""
    ends = np.cumsum([len(triangles) for _, triangles in _parts(scene)])
    part = np.searchsorted(ends, triangle, "right").clip(max=len(ends) - 1)
    materials = [*(m for _, m in scene.parts), *(m + PROPS for _, m in scene.props)]
    colours = np.zeros((*part.shape, 3), np.uint8)
    for index in np.unique(part[part >= len(scene.parts)]):
        texture, seen = scene.props[index - len(scene.parts)][0].texture, part == index
        across, down = (uv[seen] % 1 * (len(texture) - 1)).round().astype(int).T
        colours[seen] = texture[down, across]
    return np.array(materials)[part], colours


def trace(rng: Rng, scene: Scene, side: int) -> dict[str, Pixels]:
    """The buffers that docs/data.md describes: `lights`, `surfaces`, `colours` and `sunlit`."""
    mesh, seed = _mesh(scene), int(rng.integers(2**31))

    def render(integrator: dict[str, Any], size: int, samples: int, **lights: Any) -> Pixels:
        # One sample at each pixel's centre keeps light and geometry exactly in register.
        sampler = {"type": "stratified", "jitter": samples > 1, "sample_count": samples}
        film = {"type": "hdrfilm", "width": size, "height": size, "rfilter": {"type": "box"}}
        camera = {"type": "perspective", "fov": float(scene.fov), "film": film, "sampler": sampler}
        camera["to_world"] = _look(scene.eye, scene.focus)
        world = {"type": "scene", "mesh": mesh, "camera": camera, "method": integrator, **lights}
        return np.nan_to_num(np.array(mi.render(mi.load_dict(world), seed=seed)))

    aovs = {"type": "aov", "aovs": "p:position,n:sh_normal,u:uv,t:prim_index"}
    geometry = render(aovs, side, 1)[..., -9:]
    position, normal, uv, triangle = map(np.ascontiguousarray, np.split(geometry, [3, 6, 8], 2))
    solid, eye = np.asarray(normal.any(2)), np.array(scene.eye)
    material, colours = _look_up(scene, triangle[..., 0], uv)
    material, colours = material * solid, colours * solid[..., None]
    normal *= np.sign(((eye - position) * normal).sum(2, keepdims=True)).astype(np.float32)
    seen = position[solid] if solid.any() else np.array([scene.focus])
    depth = float(np.median(np.linalg.norm(seen - eye, axis=1)))

    def lamp() -> dict[str, Any]:
        """A bulb or spotlight in the open air between the eye and something that it sees."""
        near, aim = seen[rng.integers(len(seen), size=2)]
        at = eye + (near - eye) * rng.uniform(0.3, 0.9) + (0, rng.uniform(0, 0.4), 0)
        if solid.mean() < 0.6:
            at = eye + rng.normal(0, depth / 1.5, 3)
        if rng.random() < 0.6:
            return {"type": "point", "position": _floats(at)}
        cone = rng.uniform(20, 60)
        beam = {"cutoff_angle": cone, "beam_width": cone * rng.uniform(0.2, 0.95)}
        return {"type": "spot", "to_world": _look(at, aim), **beam}

    sun = lamp() if scene.sun is None else {"type": "directional", "direction": _floats(scene.sun)}
    direct = {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0}
    layers = [render(direct, side, 1, light=light)[..., 0] for light in (sun, lamp())]
    unshaded = layers[0] * scene.open_air
    if scene.open_air:  # Props keep the shade that they give themselves, unless they lie flat.
        toward = -np.array(scene.sun, np.float32)
        facing = (normal @ toward / np.linalg.norm(toward)).clip(min=0)
        ground = (material < PROPS) | (position[..., 1] < 0.05) & (normal[..., 1] > 0.9)
        unshaded = np.where(ground, facing * GREY / np.pi, unshaded)
    softness = [(1, 2, 4)[: rng.choice([0, 0, 1, 3])] for _ in layers]
    *layers, unshaded = (
        _smooth(x, position, normal, depth / 150, steps)
        for x, steps in zip([*layers, unshaded], [*softness, softness[0]], strict=True)
    )
    # A soft box just behind the camera fills rooms that the sky cannot reach.
    ahead = np.subtract(scene.focus, eye)
    fill = {
        "type": "rectangle",
        "to_world": _look(eye - 0.01 * ahead + (0, 0.3, 0), scene.focus).scale(0.5),
        "glow": {
            "type": "area",
            "radiance": {"type": "rgb", "value": depth**2 * rng.uniform(0.1, 0.7)},
        },
    }
    lights = {"fill": fill} if scene.sun is None else {"fill": fill, "sky": {"type": "constant"}}
    ambient = render(
        {"type": "path", "max_depth": 3, "hide_emitters": True}, side // 2, 9, **lights
    )
    ambient = cv2.resize(ambient[..., 0], (side, side))
    layers.append(_smooth(ambient, position, normal, depth / 150, (1, 2, 4, 7)))
    stack = np.dstack([*layers, unshaded]).clip(min=0) * solid[..., None]
    bright = np.percentile(stack[solid], 95, axis=0) if solid.any() else 1
    bright = np.maximum(bright, stack.max((0, 1)) / 30 + 1e-9)
    bright[[0, 3]] = bright[[0, 3]].max()
    stack = as_type(np.sqrt(stack / (4 * bright)), np.uint16)
    return {
        "lights": stack[..., :3].copy(),
        "surfaces": _surfaces(position, normal, material),
        "colours": colours,
        "sunlit": stack[..., 3:].repeat(3, 2),
    }
