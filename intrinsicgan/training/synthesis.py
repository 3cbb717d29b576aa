"""Training examples from each kind of data."""

from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from intrinsicgan.training.data import Truth
from unshade.data.cache import Example
from unshade.photo.color import encode, to_linear
from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis import paint
from unshade.synthesis.augment import (
    Rng,
    Texture,
    blend,
    colour_matrix,
    log_uniform,
    random_shapes,
    random_view,
    scale_channels,
    smooth_noise,
    spread,
    tint,
)
from unshade.synthesis.masks import outline_regions
from unshade.synthesis.pages import random_page
from unshade.synthesis.shade import (
    dappled_matte,
    drifting_light,
    light_left,
    penumbra,
    random_matte,
)
from unshade.synthesis.views import random_crop, softened

Array = TypeVar("Array")
GAMMA = 1 / 2.2
WHITE_PAPER = (0.9, 0.95)
"""In sRGB. Office paper reflects over four fifths of the light."""
SUNLIT_TWINS = 0.4
"""Of the made-up twins, those that have a patch of sun and not a shadow."""


class Sample(NamedTuple, Generic[Array]):
    """One example, as H x W x C float32 arrays; or a batch, as N x C x H x W tensors."""

    image: Array
    albedo: Array
    shading: Array
    known: Array
    """One plane: 1 where `albedo` and `shading` hold."""
    regions: Array
    """Of a real photo, as channels: where it is known to be in cast shadow, lit, and between."""
    power: Array
    """One value: the power to which the two layers have been raised."""
    twin: Array
    """One value: 1 if the albedo is that of the sample before it in the batch."""
    patch: Array
    """Two values in [0, 1): how far down and across a discriminator's patch lies."""
    noise: Array
    """Added to the image that the network sees, and not to the one that its shading divides."""


def sample(
    image: Pixels, albedo: Pixels, shading: Pixels, known: Pixels, power: float, twin: bool = False
) -> Sample[Pixels]:
    powers, twins, patch = (np.array([[x]], np.float32) for x in ([power], [twin], [0, 0]))
    known = np.atleast_3d(known).astype(np.float32)
    nothing = np.zeros_like(image)
    return Sample(image, albedo, shading, known, nothing, powers, twins, patch, nothing)


def _photographed(
    rng: Rng, albedo: Pixels, shading: Pixels, known: Pixels, power: float, rolled: float = 0.5
) -> Sample:
    """Set an exposure, clip and round as a camera does."""
    seen = (albedo[::4, ::4] * shading[::4, ::4])[known[::4, ::4] > 0.5]
    bright = np.percentile(seen, rng.uniform(96, 100)) if seen.size else 1
    shading = shading * np.float32(log_uniform(rng, 0.3, 1.05) / (bright + 1e-6))
    if power < 0.5 and rng.random() < rolled:
        # Cameras roll highlights off toward white. That is the light's doing, so it is shading.
        light = albedo * shading * np.float32(rng.uniform(1, 3))
        light += spread(
            rng.uniform(0, 0.5) * (cv2.cvtColor(light, cv2.COLOR_RGB2GRAY) - 0.25).clip(min=0)
        )
        shading = light / np.sqrt(1 + light * light) / (albedo + 1e-4)
    elif power < 0.5 and seen.size and rng.random() < rolled / 2:  # Exposed for the shade.
        shading *= np.float32(min(4, bright / (np.percentile(seen, rng.uniform(75, 95)) + 1e-6)))
    shading = np.minimum(shading, 1 / np.maximum(albedo, 0.02))
    image = as_type(encode(albedo * shading, np.uint8), np.float32)
    return sample(image, cv2.pow(albedo, power), cv2.pow(shading, power), known, power)


def _shadow(rng: Rng, side: int, tinted: float = 0.3) -> Pixels:
    """The linear light left by something out of frame, which sometimes hides nearly all of it."""
    matte = dappled_matte(rng, side) if rng.random() < 0.2 else random_matte(rng, side, 0.05)
    left = light_left(rng, 1 - matte if rng.random() < 0.3 else matte, rng.random() < 0.4)
    return left * _cast(rng, 1 - left[..., 1], 0.23) if rng.random() < tinted else left


def _cast(rng: Rng, matte: Pixels, deviation: float) -> Pixels:
    """H x W x 3 factors that give one random tint to what is under an H x W matte."""
    return cv2.exp(cv2.merge([matte * np.float32(x) for x in rng.normal(0, deviation, 3)]))


def from_page(rng: Rng, side: int, picture: Texture) -> Sample:
    """A flat page, on which everything printed is albedo and every shadow is shading."""
    paper = rng.uniform(*WHITE_PAPER) * tint(rng, 0.008)
    if rng.random() < 0.1:
        dye = tint(rng, 0.15)
        paper *= dye / dye.max()
    albedo = to_linear(random_page(rng, side, picture, paper=paper).clip(0.06, 0.97))
    shading = drifting_light(rng, side, rng.uniform(0, 0.35), rng.uniform(0, 0.05))
    shading = scale_channels(shading, tint(rng, 0.06))
    shading = shading * _shadow(rng, side, tinted=0.7) if rng.random() < 0.8 else shading
    # Rolling off a sheet of paper would put its print in the shading.
    return _photographed(rng, albedo, shading, np.ones((side, side), np.float32), GAMMA, rolled=0)


def road_paint(rng: Rng, albedo: Pixels) -> Pixels:
    """Add the worn, pale lines of a road or a court: what a strip of sun is easily taken for."""
    side = len(albedo)
    canvas, thick = np.zeros((side, side), np.uint8), int(side * log_uniform(rng, 0.01, 0.13)) + 1
    along = np.array([np.cos(angle := rng.uniform(0, np.pi)), np.sin(angle)])
    for _ in range(rng.integers(1, 5)):
        run = (along if rng.random() < 0.6 else along[::-1] * (1, -1)) + rng.normal(0, 0.1, 2)
        ends = side * (rng.random(2) + np.outer([-rng.choice([0, 2]), rng.uniform(0.3, 2)], run))
        cv2.line(canvas, *ends.astype(int).tolist(), 255, thick, cv2.LINE_AA)
    wear = 1 - rng.uniform(0, 0.4) * (smooth_noise(rng, side, side // 3) + 0.5).clip(0, 2)
    yellow = np.array([1, rng.uniform(0.55, 0.9), rng.uniform(0.05, 0.5)])
    colour = (yellow, np.ones(3), tint(rng, 0.6))[rng.choice(3, p=[0.45, 0.4, 0.15])]
    grey = cv2.cvtColor(albedo, cv2.COLOR_RGB2GRAY) + 0.02
    grain = spread((grey / cv2.blur(grey, (9, 9))) ** np.float32(rng.uniform(0, 0.8)))
    painted = scale_channels(grain, rng.uniform(0.35, 0.85) * colour / colour.max()).clip(0, 1)
    return blend(albedo, painted, as_type(canvas, np.float32) * wear.astype(np.float32))


def from_ground(rng: Rng, side: int, picture: Texture) -> Sample:
    """Flat ground with lines painted on it, in even light or under a shadow."""
    surface = to_linear(picture())
    surface = cv2.transform(surface, colour_matrix(rng, rng.uniform(0.1, 1.1), 0.2))
    surface = surface.clip(min=0) * np.float32(
        log_uniform(rng, 0.07, 0.3) / (surface.mean() + 0.01)
    )
    albedo = road_paint(rng, surface.clip(0.005, 0.9))
    shading = drifting_light(rng, side, rng.uniform(0, 0.15), 0.01)
    shading = shading * _shadow(rng, side) if rng.random() < 0.55 else shading
    return _photographed(rng, albedo, shading, np.ones((side, side), np.float32), GAMMA, rolled=0)


def _light(rng: Rng, lights: Pixels, albedo: Pixels, graded: bool) -> Pixels:
    """Shading from lights of different colours. A camera balances its white; a film does not."""
    shading = paint.illuminate(rng, lights, 0.8, rng.uniform(0.8, 2.4))
    if rng.random() < 0.4:
        shading = paint.bounce_colour(rng, albedo, shading)
    mean = np.array(cv2.mean(shading)[:3], np.float32) + 1e-6
    balance = rng.uniform(0, 0.5) if graded else rng.uniform(0.5, 1)
    return scale_channels(shading, (mean.mean() / mean) ** np.float32(balance))


def from_render(rng: Rng, render: Example, side: int, picture: Texture | None) -> Sample:
    """Paint and light a crop anew."""
    view = random_crop(rng, render, side, "lights", "surfaces", "colours")
    lights, surfaces, studio = view.buffers["lights"], view.buffers["surfaces"], view.studio
    solid, work = paint.solid(surfaces), len(surfaces)
    albedo = paint.paint(rng, surfaces, picture, view.buffers.get("colours"))
    if not studio and rng.random() < 0.7:
        albedo = paint.stain(rng, albedo, surfaces)
    albedo *= solid
    if picture and rng.random() < 0.4:
        albedo = paint.hang_picture(rng, albedo, surfaces, picture())
    if rng.random() < 0.2:
        albedo = paint.daub(rng, albedo, surfaces)
    if not studio and rng.random() < 0.08:
        albedo = paint.railing(rng, albedo) * solid
    graded = not studio and rng.random() < 0.35
    shading = paint.illuminate(rng, lights, 0.15) if studio else _light(rng, lights, albedo, graded)
    if not studio and rng.random() < 0.15:
        shading *= _shadow(rng, work)
    if rng.random() < 0.15:  # Relief too fine to have been modelled.
        relief = np.exp(
            rng.uniform(0, 0.15) * smooth_noise(rng, work, int(rng.integers(side // 8, side // 2)))
        )
        shading *= spread(relief)
    albedo, shading, solid = softened(rng, side, albedo, shading, solid)
    known = solid[..., 0] > 0.95
    if graded:
        return _photographed(rng, *_graded(rng, albedo, shading), known, 1.0)
    if not studio and rng.random() < 0.5:
        shading = paint.shift_saturation(rng, albedo, shading)
    # Raising both layers to one power keeps their product exact and mimics other tone curves.
    tone = rng.uniform(0.85 if studio else 0.7, 1.1)
    power = 1.0 if studio else GAMMA / tone
    made = _photographed(rng, cv2.pow(albedo, tone), cv2.pow(shading, tone), known, power)
    if picture and not studio and not known.all():  # Something to see where the sky would be.
        beyond = (1 - solid) * (1 - made.known) * cv2.resize(picture(), (side, side))
        return made._replace(image=np.minimum(made.image + beyond, 1))
    return made


def _graded(rng: Rng, albedo: Pixels, shading: Pixels) -> tuple[Pixels, Pixels]:
    """Layers as a film's passes are stored: each with a curve of its own, and the light clipped."""
    white = float(np.percentile(shading[::4, ::4], rng.uniform(75, 100))) + 1e-6
    shading = cv2.pow(np.minimum(shading / white, 1), rng.uniform(0.3, 0.75))
    return cv2.pow(albedo, rng.uniform(0.4, 0.7)), shading


def from_truth(rng: Rng, truth: Truth, side: int, encoded: bool) -> Sample:
    """A crop in new colours, so that a few frames are not learnt by heart."""
    layers = [truth.albedo, truth.shading, truth.mask.astype(np.float32)]
    albedo, shading, known = random_view(rng, layers, side, 0.35 if encoded else 0.6)
    matrix = colour_matrix(rng, rng.uniform(0.5, 1.5), rng.choice([0.15, 1.5])) * rng.uniform(
        0.75, 1.15
    )
    albedo = cv2.pow(cv2.transform(albedo, matrix).clip(0, 1), rng.uniform(0.75, 1.3))
    shading = cv2.pow(shading, rng.uniform(0.75, 1.25))
    # Sintel's frames pass for sRGB photos, and also for linear values, as they are scored.
    power = GAMMA if encoded and rng.random() < 0.5 else 1.0
    return _photographed(
        rng, cv2.pow(albedo, 1 / power), cv2.pow(shading, 1 / power), known > 0.95, power
    )


def from_model_labels(rng: Rng, truth: Truth, side: int, picture: Texture | None) -> Sample:
    """A crop of a real photo's model-labelled layers, often with more paint or shade in it."""
    albedo, shading = random_view(rng, [truth.albedo, truth.shading], side, 0.5, turned=0.05)
    matrix = colour_matrix(rng, rng.uniform(0.8, 1.15), rng.choice([0.03, 0.03, 0.8]))
    albedo, known = cv2.transform(albedo, matrix).clip(0, 1), np.ones((side, side), np.float32)
    # What is added here is known exactly, whatever the teacher got wrong beneath it.
    if picture and rng.random() < 0.3:
        albedo = paint.hang_picture(rng, albedo, np.ones_like(albedo), picture())
    if rng.random() < 0.25:
        albedo = paint.railing(rng, albedo)
    if rng.random() < 0.12:
        albedo = road_paint(rng, albedo)
    if rng.random() < 0.2:
        shading = shading * _shadow(rng, side)
    return _photographed(rng, albedo, shading, known, GAMMA, rolled=0)


def paper_patch(rng: Rng, truth: Truth, side: int) -> Sample:
    """The paper's augmentation: scale 0.8 to 1.2, up to 15 degrees of turn, and a mirror."""
    size = np.array(truth.mask.shape[::-1])
    margin = np.minimum(side / 2, size / 2)
    centre = rng.uniform(margin, size - margin)
    warp = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(-15, 15), rng.uniform(0.8, 1.2))
    warp[:, 2] -= centre
    warp[0] *= rng.choice([-1, 1])
    warp[:, 2] += side / 2
    layers = truth.albedo, truth.shading, truth.mask.astype(np.float32)
    albedo, shading, known = (cv2.warpAffine(x, warp, (side, side)) for x in layers)
    return sample(encode(albedo * shading, np.float32), albedo, shading, known > 0.99, 1.0)


def _unlabelled(rng: Rng, free: Pixels | None, shadowed: Pixels) -> list[Sample]:
    """A shadow-free photo, if there is one, and then its shadowed twin, in new colours."""
    matrix = colour_matrix(rng, rng.uniform(0.8, 1.3), rng.choice([0.05, 0.05, 0.8]))
    matrix = matrix * tint(rng, 0.04) * np.float32(rng.uniform(0.75, 1.25))
    nothing = np.zeros_like(shadowed)

    def made(photo: Pixels, twin: bool) -> Sample:
        photo = cv2.transform(photo, matrix).clip(0, 1)
        return sample(photo, nothing, nothing, nothing[..., 0], GAMMA, twin)

    if free is None:
        return [made(shadowed, False)]
    all_lit = outline_regions(nothing[..., 0])
    return [made(free, False)._replace(regions=all_lit), made(shadowed, True)]


def sun_patch(rng: Rng, photo: Pixels) -> Pixels:
    """An sRGB photo with a window's light on part of it, which pales as it burns out."""
    side = len(photo)
    if rng.random() < 0.5:
        panes = np.pad(np.ones((8, 8), np.float32), 1)
        panes = np.tile(panes, rng.integers(1, 4, 2))
        shape = (rng.normal(0, 0.25, (2, 2)) + np.eye(2)) * rng.uniform(0.2, 0.6, 2) * side
        warp = np.column_stack([shape / panes.shape[::-1], side * rng.uniform(0, 0.7, 2)])
        matte = cv2.warpAffine(panes, warp, (side, side), flags=cv2.INTER_NEAREST)
    else:
        matte = random_shapes(rng, side, rng.uniform(0.4, 0.9))
    linear = to_linear(photo)
    # A patch that is all white could as well be paint.
    strength = min(log_uniform(rng, 2, 30), 0.7 / (float(linear.mean()) + 0.01))
    sun = strength * np.exp(rng.normal(0.05, 0.1) * paint.WARM)
    added = scale_channels(linear * spread(penumbra(rng, matte, 0.015)), sun)
    added += spread(rng.uniform(0, 0.6) * cv2.cvtColor(added, cv2.COLOR_RGB2GRAY))
    room = 1.001 - linear
    return encode(linear + room * np.tanh(added / room), np.float32)


def made_twins(rng: Rng, picture: Pixels, side: int) -> list[Sample]:
    """A picture, and the same in made-up shade or sun. Their albedo is unknown, but it is one."""
    (free,) = random_view(rng, [picture], side, 0.5)
    if rng.random() < SUNLIT_TWINS:
        dye = tint(rng, rng.choice([0, 0.5]))
        free = scale_channels(free, rng.uniform(0.4, 1) * dye / dye.max())
        return _unlabelled(rng, free, sun_patch(rng, free))
    light = _shadow(rng, side)
    if rng.random() < 0.5:
        light = paint.shift_saturation(rng, cv2.pow(free, 1 / GAMMA), light)
    return _unlabelled(rng, free, free * cv2.pow(light, GAMMA))


def from_photo(rng: Rng, example: Example, side: int) -> list[Sample]:
    """A photo of a real shadow, after its shadow-free twin if it has one, and with any mask."""
    roles = [role for role in ("image", "target", "mask") if role in example.files]
    views = random_view(rng, [example[role] for role in roles], side, 0.4, turned=0.1)
    view = dict(zip(roles, views, strict=True))
    free, shadowed = view.get("target"), view["image"]
    if free is not None and rng.random() < 0.3:  # The same shadow, in another colour.
        lit, shaded = (cv2.blur(x[..., 1], (3, 3)) + 0.03 for x in (free, shadowed))
        shadowed = shadowed * _cast(rng, (1 - shaded / lit).clip(0, 1), 0.12)
    samples = _unlabelled(rng, free, shadowed)
    if "mask" in view:
        samples[-1] = samples[-1]._replace(regions=outline_regions(view["mask"][..., 0]))
    return samples
