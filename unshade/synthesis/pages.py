"""Made-up printed pages."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import (
    Rng,
    Texture,
    blend,
    colour_matrix,
    log_uniform,
    random_view,
    scale_channels,
    spread,
    tint,
)

PAGE_LAYOUTS = 96


@cache
def _print(layout: int) -> Pixels:
    """The ink on one page of made-up words, with headings, rules and gaps."""
    rng, side = np.random.default_rng(layout), 768
    page = Image.new("L", (side, side))
    draw, letters = ImageDraw.Draw(page), list("etaoinshrdlucmfwypvbgk0123TAM.,      ")
    columns, margin, body = (
        int(rng.integers(1, 4)),
        int(rng.integers(20, 110)),
        log_uniform(rng, 8, 24),
    )
    width = (side - 2 * margin) // columns
    for left in range(margin, margin + columns * width, width):
        top = float(margin)
        while top < side - margin:
            kind = rng.random()
            size = body * (rng.uniform(1.5, 3.5) if kind < 0.06 else 1)
            if kind < 0.92:
                length = 1.9 * (width - 16) / size * min(1.0, rng.uniform(0.3, 4))
                words = "".join(rng.choice(letters, max(1, int(length))))
                font = ImageFont.load_default(round(size))
                draw.text((left, top), words, 255, font, stroke_width=int(kind < 0.04))
            elif kind < 0.95:
                draw.line((left, top, left + width - 16, top), 255, int(rng.integers(1, 4)))
            top += size * (rng.uniform(1.15, 1.35) if kind < 0.95 else rng.uniform(2, 9))
    return np.asarray(page)


def _sheet(rng: Rng, side: int, texture: Texture, paper: Pixels | None) -> Pixels:
    """An evenly lit printed page that fills the frame, with pictures and panels on it."""
    (ink,) = random_view(rng, [_print(int(rng.integers(PAGE_LAYOUTS)))], side, 0.45)
    if paper is None:
        paper = np.minimum(rng.uniform(0.5, 0.97) * tint(rng, rng.choice([0.02, 0.07])), 1)
    page = scale_channels(spread(1 - ink * rng.uniform(0.6, 1)), paper)
    for _ in range(rng.integers(0, 5)):
        size = rng.integers(2, (side // 3, side // 2), endpoint=True)
        if rng.random() < 0.3:  # A banner or a side bar, which runs to the page's edge.
            size[rng.integers(2)] = rng.integers(side // 2, 2 * side)
        centre = rng.integers(0, side, 2)
        (top, left), (bottom, right) = (centre - size // 2).clip(0), centre + size // 2
        box = np.s_[top:bottom, left:right]
        if (kind := rng.random()) < 0.35:
            page[box] = cv2.transform(texture()[box], colour_matrix(rng, rng.uniform(0, 2.5), 1))
        elif kind < 0.6:  # A pale panel or a highlighter, under the print.
            pale = tint(rng, 0.18)
            page[box] *= rng.uniform(0.85, 1) * pale / pale.max()
        elif kind < 0.8:
            page[box] *= rng.uniform(0.35, 0.92)
        else:
            page[box] *= np.minimum(rng.uniform(0.1, 1) * tint(rng, 0.5), 1)
    return page


def on_desk(rng: Rng, pages: list[Pixels], desk: Pixels) -> list[Pixels]:
    """Each square page, laid at the same place and angle on a picture of a desk."""
    side = len(desk)
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
    reach = rng.uniform(0.5, 1.05) * np.exp(rng.normal(0, 0.1, 2))
    turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 6), 1)[:, :2]
    skewed = (square * reach + rng.normal(0, 0.04, (4, 2))) @ turn
    corners = (skewed if rng.random() < 0.7 else square * reach) + rng.normal(0, 0.08, 2)
    ends = (np.float32(side / 2) * (x.astype(np.float32) + 1) for x in (square, corners))
    warp = cv2.getPerspectiveTransform(*ends)
    cover = cv2.warpPerspective(np.ones((side, side), np.float32), warp, (side, side))
    laid = (
        cv2.warpPerspective(x, warp, (side, side), borderMode=cv2.BORDER_REPLICATE) for x in pages
    )
    return [blend(desk, page, cover) for page in laid]


def random_desk(rng: Rng, texture: Texture) -> Pixels:
    """A surface of any darkness, from nearly plain to as busy as `texture`."""
    surface = texture()
    mean = np.array(cv2.mean(surface)[:3], np.float32)
    surface = mean + np.float32(rng.random()) * (surface - mean)
    return scale_channels(surface, rng.uniform(0.12, 1.2) * tint(rng, 0.15)).clip(0, 1)


def random_page(
    rng: Rng, side: int, texture: Texture, desk: float = 0.3, paper: Pixels | None = None
) -> Pixels:
    """An evenly lit printed page, side x side x 3, which lies on a desk with the chance `desk`.

    `paper` is its sRGB colour, which is otherwise random.
    """
    page = _sheet(rng, side, texture, paper).clip(0, 1)
    if rng.random() < desk:
        return on_desk(rng, [page], random_desk(rng, texture))[0]
    angle = rng.normal(0, 4) * (rng.random() < 0.8)
    turn = cv2.getRotationMatrix2D(
        (side / 2, side / 2), angle, rng.uniform(0.85, 1.2) if angle else 1
    )
    return cv2.warpAffine(page, turn, (side, side), borderMode=cv2.BORDER_REFLECT)
