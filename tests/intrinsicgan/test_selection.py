"""Selecting and repainting, in a made-up room whose shading is known."""

from functools import cache

import cv2
import numpy as np
import pytest
from made import distance, save

from intrinsicgan.edits import Coat, paint
from intrinsicgan.result import DARK, Decomposition, ShadingField
from intrinsicgan.selection.surface import Selection
from unshade.errors import UnshadeError
from unshade.photo.color import decode, encode
from unshade.photo.pixels import Photo
from unshade.photo.preview import screen_copy

WALL, SUN, PICTURE, FLOOR, BED = (40, 40), (560, 150), (300, 130), (60, 440), (420, 380)
PAINTS = {
    "wall": (0.55, 0.12, 0.08),
    "floor": (0.1, 0.12, 0.2),
    "picture": (0.15, 0.4, 0.2),
    "bed": (0.7, 0.7, 0.65),
}
CORNERS = {
    "floor": [(0, 350), (640, 390), (640, 480), (0, 480)],
    "picture": [(220, 70), (380, 80), (380, 190), (220, 200)],
    "bed": [(300, 290), (560, 310), (600, 450), (260, 460)],
}


@cache
def room(zoom=1, **paints):
    """The decomposition, and each surface's share of each pixel."""
    size, names = (640 * zoom, 480 * zoom), np.zeros((1920, 2560), np.uint8)
    for number, corners in enumerate(CORNERS.values(), 1):
        cv2.fillPoly(names, [4 * np.array(corners)], number)
    shares = {
        name: cv2.resize(np.float32(names == number), size, interpolation=cv2.INTER_AREA)
        for number, name in enumerate(PAINTS)
    }
    light = np.tile(np.linspace(0.3, 0.55, 640, dtype=np.float32), (480, 1))
    light[100:220, 500:610] = 1.2
    light = cv2.GaussianBlur(light, (0, 0), 2)
    albedo = sum(shares[name][..., None] * paint for name, paint in (PAINTS | paints).items())
    linear = np.float32(albedo) * cv2.resize(light, size)[..., None]
    linear *= np.random.default_rng(0).normal(1, 0.01, linear.shape).astype(np.float32)
    log_grey = np.log(linear.mean(2, keepdims=True) + DARK)
    field = ShadingField(np.log(light)[..., None], 0 * log_grey, log_grey)
    return Decomposition(Photo(encode(linear, np.uint8)), field), shares


def overlap(mask, *shares):
    truth = sum(shares)
    return np.minimum(mask, truth).sum() / np.maximum(mask, truth).sum()


def test_a_click_takes_the_wall_and_its_sunlit_part_and_nothing_else():
    parts, shares = room()
    mask = parts.select(WALL)
    assert (mask.shape, mask.dtype) == ((480, 640), np.float32)
    assert overlap(mask, shares["wall"]) > 0.99 and mask[SUN[::-1]] == 1


def test_points_come_in_any_sequence():
    parts, shares = room()
    for same in (list(BED), [BED], np.array(BED), np.array([BED]), (420.5, 380.5)):
        assert np.array_equal(parts.select(same), parts.select(BED))
    assert overlap(parts.select([BED, PICTURE]), shares["bed"], shares["picture"]) > 0.98
    assert distance(parts.recolor([40, 40], "teal").array, parts.recolor(WALL, "teal").array) == 0


def test_more_tolerance_selects_more():
    parts, _ = room()
    low, usual, high = (parts.select(WALL, tolerance=x).mean() for x in (0, 0.5, 1))
    assert 0 < low < usual < high


def test_excluding_a_point_mends_a_leak_along_the_faintest_edge():
    parts, shares = room(bed=(0.48, 0.105, 0.07))
    assert parts.select(WALL, tolerance=1)[BED[::-1]] == 1
    assert overlap(parts.select(WALL, [BED, FLOOR, PICTURE], tolerance=1), shares["wall"]) > 0.98


def test_points_can_be_excluded_from_a_mask():
    parts, shares = room()
    mask = parts.select(np.ones((480, 640), bool), exclude=[PICTURE, FLOOR])
    assert overlap(mask, shares["wall"], shares["bed"]) > 0.98


def worst_error(edited, wanted):
    return np.percentile(np.abs(decode(edited.array) - decode(wanted.photo.pixels)), 99.95)


def test_a_coat_from_a_small_copy_leaves_no_fringe_at_full_size():
    parts, shares = room(2)
    coat = Decomposition(screen_copy(parts.photo, 640), parts.field).coat(WALL, (0, 128, 128))
    assert worst_error(parts.edit(1, [coat]), room(2, wall=(0, 0.216, 0.216))[0]) < 0.03
    edge = (shares["wall"] > 0.2) & (shares["wall"] < 0.8)
    assert distance(parts.select((80, 80))[edge], shares["wall"][edge]) < 0.08


def test_coats_over_and_beside_each_other_leave_no_fringe():
    parts, _ = room()
    coats = [parts.coat(*x) for x in ((WALL, "white"), (BED, "navy"), (WALL, (0, 128, 128)))]
    wanted, _ = room(wall=(0, 0.216, 0.216), bed=(0, 0, 0.216))
    assert worst_error(parts.edit(1, coats), wanted) < 0.03


def test_the_result_never_replaces_its_mask(tmp_path):
    mask = save(tmp_path / "mask.png", np.tri(480, 640, dtype=bool))
    with pytest.raises(UnshadeError):
        room()[0].recolor(mask, "teal").save(mask)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (7, 5, 1)])
def test_tiny_and_grey_photos(intrinsic, shape):
    parts = intrinsic.decompose(np.full(shape, 150, np.uint8))
    assert parts.select((0, 0))[0, 0] == 1
    assert parts.recolor((0, 0), "blue").array[0, 0].argmax() == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"where": []}, "at least one"),
        ({"where": [1, 2, 3]}, "not an .x, y. point"),
        ({"where": [(1, 2), (3,)]}, "not an .x, y. point"),
        ({"where": (np.nan, 2)}, "outside"),
        ({"where": WALL, "exclude": [(640, 0)]}, "outside the 640x480"),
        ({"where": WALL, "exclude": 3}, "not an .x, y. point"),
        ({"where": WALL, "tolerance": 50}, "tolerance"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    with pytest.raises(UnshadeError, match=cause):
        room()[0].select(**arguments)


def test_new_paint_takes_no_false_colour_from_a_burnt_out_patch():
    albedo = np.full((1, 2, 3), (0.4, 0.05, 0.03), np.float32)
    shading = np.array([[(0.6, 0.5, 0.4), (2.4, 9, 9)]], np.float32)
    cover = np.full((1, 2, 1), 255, np.uint8)
    coat = Coat.on(Selection(cover), albedo, "grey")
    dim, burnt = (paint(albedo, shading, slice(0, 1), [coat], [cover]) * shading)[0]
    assert dim / dim[1] == pytest.approx([1.2, 1, 0.8]) and burnt == pytest.approx([burnt[0]] * 3)
