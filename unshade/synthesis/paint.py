"""Turns one traced scene into an exact example, with new paint and new lighting each time."""

from functools import cache

import cv2
import numpy as np

from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import (
    Rng,
    Texture,
    blend,
    colour_matrix,
    log_uniform,
    random_shapes,
    scale_channels,
    smooth_noise,
    spread,
    tint,
)
from unshade.synthesis.shade import SKY

FLOOR, WALL = 1, 2
PICTURES = range(56, 64)
"""Materials that are painted with one whole picture."""
PROPS = PICTURES.stop
"""Added to the material of an artist's model, which has colours of its own."""
UNITS_PER_METRE = 1024
TILE, TILES, PATTERNS = 128, 5, 1200
WARM = -SKY


def _colours(rng: Rng, count: int, vivid: float) -> Pixels:
    """Encoded colours, most of them muted and a little warm, as in the world."""
    saturation = vivid * rng.choice([0.05, 0.15, 0.5], (count, 1), p=[0.4, 0.4, 0.2])
    hue = rng.normal(0, 0.7, (count, 3)) + rng.normal(0.5, 0.8, (count, 1)) * WARM
    colours = np.exp(saturation * hue)
    lightness = 0.14 + 0.81 * rng.beta(2.4, 1.4, (count, 1))
    return (lightness * colours / colours.max(1, keepdims=True)).astype(np.float32)


@cache
def pattern(number: int) -> Pixels:
    """One encoded tile of stains, stripes, bricks, patches, scribbles or lettering."""
    rng = np.random.default_rng(number)
    kind, palette = rng.integers(6), _colours(rng, 6, 1.8)
    palette[0] = palette[0] ** 0.4
    tile = np.tile(palette[0], (TILE, TILE, 1))
    if kind == 0:
        noise = sum(rng.random() * smooth_noise(rng, TILE, cells) for cells in (4, 12, 32, 64))
        return blend(tile, tile * palette[1], (0.4 + 0.35 * np.asarray(noise)).clip(0, 1))
    if kind in (1, 2):
        rows, columns = rng.integers(2, 14), rng.choice([1, int(rng.integers(2, 10))])
        shades = palette[rng.integers(2, size=(rows, columns))]
        if kind == 2:
            shades = palette[0] * rng.uniform(0.7, 1, (rows, columns, 1)).astype(np.float32)
        tile = cv2.resize(shades, (TILE, TILE), interpolation=cv2.INTER_NEAREST)
        if kind == 2:
            tile[:: TILE // rows] = tile[:, :: TILE // columns] = palette[1]
        return tile
    if kind == 3:
        for colour in palette[1 : rng.integers(2, 5)]:
            tile = blend(tile, np.tile(colour, (TILE, TILE, 1)), random_shapes(rng, TILE, 0.5))
        return tile
    canvas = as_type(tile, np.uint8)
    for colour in (255 * palette[rng.integers(1, 6, rng.integers(3, 14))] ** 1.5).tolist():
        start, thick = rng.integers(0, TILE, 2), int(rng.integers(1, 4))
        if kind == 4:
            line = start + np.cumsum(np.cumsum(rng.normal(0, 2.5, (12, 2)), 0), 0)
            cv2.polylines(canvas, [line.astype(np.int32)], False, colour, thick, cv2.LINE_AA)
        else:
            word, origin = "".join(map(chr, rng.integers(65, 91, 6))), (start - (30, 0)).tolist()
            cv2.putText(canvas, word, origin, 0, rng.uniform(0.3, 1), colour, thick, cv2.LINE_AA)
    return as_type(canvas, np.float32)


def paint(
    rng: Rng,
    surfaces: Pixels,
    picture: Texture | None,
    colours: Pixels | None = None,
    ground: Texture | None = None,
) -> Pixels:
    """Linear albedo. Most props keep their own `colours`, more or less.

    `picture` gives photos of side `TILE` to use beside the patterns; `ground`, for the floor.
    """
    count, material = 2 * PROPS, surfaces[..., 2] % (2 * PROPS)
    numbers = np.arange(count) % PROPS
    tiles = [
        picture() if picture and rng.random() < 0.6 else pattern(int(rng.integers(PATTERNS)))
        for _ in range(TILES)
    ]
    which = rng.integers(TILES, size=count)
    if real_floor := ground is not None and rng.random() < 0.8:
        tile, strength = ground(), np.float32(rng.uniform(0.25, 1))
        tiles[which[FLOOR]] = strength * tile + (1 - strength) * cv2.blur(tile, (TILE, TILE))
    means = np.array([cv2.mean(tile)[:3] for tile in tiles], np.float32) + 0.02

    # A material is its colour, varied by its tile as far as its contrast says; or the tile itself.
    colour = _colours(rng, count, rng.uniform(0.5, 1.5))
    colour += rng.uniform(0, 0.7) * (colour[0] - colour)
    dark = (rng.random(count) < rng.choice([0, 0.3])) & (numbers != WALL)
    colour[dark] = colour[dark] ** 1.5 * 0.45  # Stained wood, iron, dark cloth.
    contrast = (rng.random((count, 1)) < rng.uniform(0.4, 1)) * rng.uniform(0.1, 1, (count, 1))
    gain, base = colour * contrast / means[which], colour * (1 - contrast)
    whole = (rng.random(count) < 0.25) | (numbers >= PICTURES.start)
    whole[FLOOR] |= real_floor
    gain[whole], base[whole] = 1, 0
    close_up = np.count_nonzero(material[::4, ::4]) < 0.6 * material[::4, ::4].size
    zooms = TILE / UNITS_PER_METRE / np.exp(rng.uniform(-0.7, 0.5 if close_up else 1.3, count))
    if real_floor:  # About one of its pixels to each of ours, so that it is as sharp as a photo.
        steps = np.abs(np.diff(surfaces[len(surfaces) // 2 :: 8, :, :2].astype(np.int32), axis=1))
        zooms[FLOOR] = log_uniform(rng, 0.5, 1.4) / (np.median(steps.max(2)) + 1)

    def each_pixel(*columns: Pixels) -> Pixels:
        return np.column_stack(columns).astype(np.float32).take(material, 0)

    mapping = each_pixel(zooms, rng.uniform(0, TILE, count), which * TILE)
    zoom, shift, row = cv2.split(mapping)

    def mirrored(axis: int) -> Pixels:
        turns = (surfaces[..., axis] * zoom + shift) / (2 * TILE)
        return np.abs(turns - np.rint(turns)) * (2 * TILE - 2)

    albedo = cv2.remap(np.vstack(tiles), mirrored(0), mirrored(1) + row, cv2.INTER_LINEAR)
    kept = (np.arange(count) >= PROPS) & (rng.random(count) < rng.uniform(0.4, 1.3))
    own: Pixels | float = 0.0
    if colours is not None and material.max() >= PROPS:
        gain[kept], base[kept] = 0, 0.03
        dimmed = np.where(dark, rng.uniform(0.15, 0.5, count), rng.uniform(0.75, 1.2, count))
        matrix = colour_matrix(rng, rng.uniform(0.5, 1.2), rng.choice([0.1, 0.1, 1.2]))
        own = cv2.transform(as_type(colours, np.float32), matrix)
        own *= each_pixel((kept * dimmed)[:, None] * np.exp(rng.normal(0, 0.05, (count, 3))))
    albedo = albedo * each_pixel(gain) + each_pixel(base) + own
    return cv2.pow(albedo.clip(0.05, 0.97), 2.2)


def hang_picture(rng: Rng, albedo: Pixels, surfaces: Pixels, picture: Pixels) -> Pixels:
    """Print a framed photo on one surface: whatever light and shade it shows are albedo."""
    side = len(albedo)
    x, y = rng.integers(side // 8, side - side // 8, 2)
    if not surfaces[y, x, 2]:
        return albedo
    matrix = colour_matrix(rng, rng.uniform(0.6, 1.8), 0.5) * rng.uniform(0.7, 1.4)
    print_ = cv2.pow(cv2.transform(picture, matrix).clip(0.08, 0.97), rng.uniform(2, 3))
    frame = (_colours(rng, 1, 1)[0] ** 2.2).tolist()
    cv2.rectangle(print_, (0, 0), (TILE - 1, TILE - 1), frame, int(rng.integers(1, 14)))
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
    corners = (x, y) + side * rng.uniform(0.1, 0.3, 2) * (square + rng.normal(0, 0.08, (4, 2)))
    warp = cv2.getPerspectiveTransform((square + 1) * (TILE - 1) / 2, corners.astype(np.float32))
    hung = cv2.warpPerspective(
        print_, warp, (side, side), albedo.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )
    return np.where(surfaces[..., 2:] == surfaces[y, x, 2], hung, albedo)


def daub(rng: Rng, albedo: Pixels, surfaces: Pixels) -> Pixels:
    """Paint bold shapes, often dark ones, on one surface: what a shadow is easily taken for."""
    x, y = rng.integers(len(albedo), size=2)
    cover = random_shapes(rng, len(albedo), rng.uniform(0.4, 1.2))
    cover *= surfaces[..., 2] == surfaces[y, x, 2]
    colour = _colours(rng, 1, 2)[0] ** 2.2 * log_uniform(rng, 0.05, 1) + 0.003
    return blend(albedo, np.broadcast_to(colour, albedo.shape), cover)


def railing(rng: Rng, albedo: Pixels) -> Pixels:
    """Add black metalwork: a few rails joined by posts, sharp and with a glint along them."""
    side = len(albedo)
    start, along, across = (
        rng.uniform(0, side, 2),
        *rng.normal(0, side * np.array([[0.45], [0.2]]), (2, 2)),
    )
    thick = max(1, round(side * log_uniform(rng, 0.006, 0.045)))
    bars = [(start + at * across, along, thick) for at in np.linspace(0, 1, rng.integers(2, 4))]
    posts = np.linspace(0, 1, rng.integers(2, 12))
    bars += [(start + at * along, across + rng.normal(0, 3, 2), thick // 2 + 1) for at in posts]
    cover, glint = np.zeros((2, side, side), np.uint8)
    for begin, run, width in bars:
        ends = np.array([begin, begin + run], int)
        cv2.line(cover, *ends.tolist(), 255, width, cv2.LINE_AA)
        cv2.line(glint, *(ends - width // 4).tolist(), 255, width // 4 + 1, cv2.LINE_AA)
    shine = spread(cv2.blur(glint, (3, 3)) * np.float32(rng.uniform(0, 3) / 255))
    metal = scale_channels(1 + shine, log_uniform(rng, 0.008, 0.05) * tint(rng, 0.15))
    return blend(albedo, metal, cover / np.float32(255))


def stain(rng: Rng, albedo: Pixels, surfaces: Pixels) -> Pixels:
    """Make some materials black, white or vivid: the ends of the range, which `paint` neglects."""
    count = 2 * PROPS
    numbers = np.arange(count) % PROPS
    shares = rng.uniform(0, (0.35, 0.25, 0.15))
    kind = np.searchsorted(shares.cumsum(), rng.random(count))
    kind[FLOOR] = rng.choice(4, p=[0.04, 0.08, 0.13, 0.75])
    kind[WALL] = rng.choice(4, p=[0.02, 0.28, 0.22, 0.48])
    kind[numbers >= PICTURES.start] = 3
    black = np.exp(rng.uniform(-5, -3, (count, 1)) + rng.normal(0, 0.2, (count, 3)))
    white = rng.uniform(0.65, 0.85, (count, 1)) * np.exp(rng.normal(0, 0.03, (count, 3)))
    vivid = np.exp(rng.normal(0, 0.9, (count, 3)) + rng.normal(0.3, 0.6, (count, 1)) * WARM)
    vivid *= rng.uniform(0.2, 0.75, (count, 1)) / vivid.max(1, keepdims=True)
    colour = np.choose(kind[:, None], [black, white, vivid, np.zeros(3)])
    # Each keeps a trace of its old pattern.
    trace = rng.uniform(0, 1, (count, 1)) * np.where(kind == 1, 0.3, 1)[:, None]
    gain, base = np.where(kind[:, None] == 3, 1, colour * trace), colour * (1 - 0.4 * trace)
    material = surfaces[..., 2] % count
    gain, base = (x.astype(np.float32).take(material, 0) for x in (gain, base))
    return np.minimum(albedo * gain + base, np.float32(0.95))


def bounce_colour(rng: Rng, albedo: Pixels, shading: Pixels) -> Pixels:
    """`shading` with light that has taken the colour of the surfaces nearby."""
    cells = int(rng.integers(3, 10))
    nearby = cv2.resize(albedo * shading, (cells, cells), interpolation=cv2.INTER_AREA)
    nearby = cv2.resize(cv2.GaussianBlur(nearby, (3, 3), 0.7), shading.shape[1::-1])
    return cv2.scaleAdd(nearby, log_uniform(rng, 0.05, 0.5), shading)


def shift_saturation(rng: Rng, albedo: Pixels, shading: Pixels) -> Pixels:
    """`shading` that deepens a colour in shade and pales it in sun, as cameras' tone curves do."""
    level = cv2.log(cv2.cvtColor(shading, cv2.COLOR_RGB2GRAY) + 1e-6)
    level = (level - np.median(level[::4, ::4])).clip(-2, 2.5)
    hue = cv2.transform(cv2.log(cv2.blur(albedo, (5, 5)) + 0.02), np.eye(3) - 1 / 3)
    return shading * cv2.exp(hue * spread(level * np.float32(rng.uniform(-0.25, 0.04))))


def illuminate(rng: Rng, lights: Pixels, coloured: float = 0.55, vivid: float = 1) -> Pixels:
    """Linear shading: a random mix of sun, lamp and ambient light, `coloured` this often.

    `vivid` is a power to which the lights' colours are raised.
    """
    sun, lamp = (rng.random(2) < (0.8, 0.45)) * rng.uniform(0.3, 1, 2)
    strengths = np.array([sun, lamp, log_uniform(rng, 0.03, 0.7)])
    mix = np.ones((3, 3)) * strengths
    if rng.random() < coloured:
        cast = rng.choice([0.04, 0.06, 0.16])
        warmth = rng.normal((0.08, 0.25, -0.1), (0.12, 0.25, 0.16))
        hues = np.exp(WARM[:, None] * warmth) * np.stack([tint(rng, cast) for _ in range(3)], 1)
        mix *= hues**vivid
    shading = cv2.transform(np.square(as_type(lights, np.float32)), mix.astype(np.float32))
    shading += np.float32(log_uniform(rng, 0.002, 0.08) * shading.mean() + 1e-7)
    # Sunlight that bounces brightens whatever is near it.
    bounce = cv2.resize(
        cv2.resize(shading, (6, 6), interpolation=cv2.INTER_AREA), shading.shape[1::-1]
    )
    return shading + np.float32(rng.uniform(0, 0.15)) * bounce


def solid(surfaces: Pixels) -> Pixels:
    return spread((surfaces[..., 2] > 0).astype(np.float32))
