"""Made-up printed pages."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unshade.photo.pixels import Pixels
from unshade.synthesis.augment import (
    Rng,
    Texture,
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


def random_page(rng: Rng, side: int, texture: Texture) -> Pixels:
    """An evenly lit printed page with pictures on it, sometimes lying on a table."""
    (ink,) = random_view(rng, [_print(int(rng.integers(PAGE_LAYOUTS)))], side, 0.45)
    paper = np.minimum(rng.uniform(0.5, 0.95) * tint(rng, rng.choice([0.02, 0.07])), 1)
    page = scale_channels(spread(1 - ink * rng.uniform(0.6, 1)), paper)
    for _ in range(rng.integers(0, 5)):
        top, left = rng.integers(0, side, 2)
        box = np.s_[
            top : top + rng.integers(side // 3) + 2, left : left + rng.integers(side // 2) + 2
        ]
        if (kind := rng.random()) < 0.45:
            page[box] = cv2.transform(texture()[box], colour_matrix(rng, rng.uniform(0, 2.5), 1))
        elif kind < 0.75:  # A pale panel or a highlighter, under the print.
            pale = tint(rng, 0.18)
            page[box] *= rng.uniform(0.85, 1) * pale / pale.max()
        else:
            page[box] *= np.minimum(rng.uniform(0.1, 1) * tint(rng, 0.5), 1)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 4), rng.uniform(0.85, 1.2))
    table = texture() * np.float32(rng.uniform(0.15, 1.1))
    border = cv2.BORDER_TRANSPARENT if rng.random() < 0.5 else cv2.BORDER_REFLECT
    return cv2.warpAffine(page, turn, (side, side), table, borderMode=border).clip(0, 1)
