"""Made-up photos of pages, with the scan that each should give."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data
from skimage.color import rgb2lab

from unshade.photo.pixels import Pixels, as_rgb, as_type

HEIGHT, WIDTH = 1400, 1000
PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "camera", "immunohistochemistry")
PANELS = (205, 225, 250), (255, 240, 190), (215, 215, 215), (200, 40, 50), (30, 70, 140)
HIGHLIGHTERS = (255, 250, 90), (255, 170, 200), (160, 245, 150)
FIGURES = ("photograph", "panel", "highlighter", "stamp")


@dataclass(frozen=True)
class MadePage:
    """H x W x 3 floats, and H x W masks."""

    lit: Pixels
    """The photo as it would be with no cast shadow."""
    shaded: Pixels
    truth: Pixels
    parts: dict[str, Pixels]
    """Where the blank paper, print, pencil, desk and each kind of figure are."""


class _Sheet:
    def __init__(self, rng: np.random.Generator, width: int) -> None:
        self.rng, self.pixels = rng, np.ones((HEIGHT, width, 3), np.float32)
        self.parts: dict[str, Pixels] = {}

    def stain(self, part: str, cover: Pixels, colour: Pixels | tuple[int, int, int]) -> None:
        self.pixels *= 1 - cover[..., None] * (1 - np.divide(colour, 255))
        self.parts[part] = np.maximum(self.parts.get(part, 0), cover)

    def box(self, part: str, top: int, left: int, height: int, width: int, colour: object) -> None:
        area = np.s_[top : top + height, left : left + width]
        self.pixels[area] *= np.divide(colour, 255)  # type: ignore[call-overload]
        self.parts.setdefault(part, np.zeros(self.pixels.shape[:2], np.float32))[area] = 1

    def photo(self, top: int, left: int, height: int, width: int) -> None:
        pixels = as_rgb(np.atleast_3d(getattr(data, self.rng.choice(PHOTOS))()))
        self.box("photograph", top, left, height, width, cv2.resize(pixels, (width, height)))

    def words(self, top: int, bottom: int, size: int = 20, part: str = "print") -> None:
        cover = Image.new("L", self.pixels.shape[1::-1])
        letters, font = list("etaoinshrdlucmfwyp    "), ImageFont.load_default(size)
        for row in range(top, bottom - size, round(1.5 * size)):
            line = "".join(self.rng.choice(letters, int(1.95 * (cover.width - 140) / size)))
            ImageDraw.Draw(cover).text((70, row), line, 255, font)
        level = 205 if part == "pencil" else 25
        self.stain(part, as_type(np.asarray(cover), np.float32), (level, level, level))

    def stamp(self, x: int, y: int) -> None:
        cover = np.zeros(self.pixels.shape[:2], np.uint8)
        cv2.circle(cover, (x, y), 70, (255,), 8)
        cv2.putText(cover, "PAID", (x - 45, y + 12), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255,), 4)
        self.stain("stamp", as_type(cover, np.float32), (200, 50, 70))


def _sheet(kind: str, rng: np.random.Generator) -> _Sheet:
    sheet = _Sheet(rng, 400 if kind == "receipt" else WIDTH)
    if kind == "article":
        sheet.words(60, 160, 48)
        sheet.words(170, 480)
        sheet.box("highlighter", 228, 200, 28, 420, rng.choice(HIGHLIGHTERS))
        sheet.photo(500, 70, 320, 420)
        sheet.box("panel", 500, 540, 320, 390, rng.choice(PANELS))
        sheet.box("panel", 850, 55, 170, 890, rng.choice(PANELS[:3]))
        sheet.words(865, 1200)
        sheet.words(1230, 1300, 30, "pencil")
        sheet.stamp(820, 1310)
    elif kind == "poster":
        sheet.box("panel", 0, 0, 150, WIDTH, rng.choice(PANELS))
        sheet.photo(210, 70, 780, 860)
        sheet.words(1040, 1340, 26)
    elif kind == "notes":
        sheet.words(100, int(rng.integers(400, 1300)), 36, "pencil")
    else:
        sheet.words(60, 1200, 24)
    return sheet


def _smooth_noise(rng: np.random.Generator, rows: int, columns: int) -> Pixels:
    noise = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(noise, (1200, 1600), interpolation=cv2.INTER_CUBIC)[..., None]


def made_page(kind: str, seed: int, on_desk: bool) -> MadePage:
    """A 1600 x 1200 photo, under uneven tinted light and a cast shadow, with sensor noise.

    `kind` is "article", "poster", "notes" or "receipt".
    """
    rng = np.random.default_rng(seed)
    sheet = _sheet(kind, rng)
    width = sheet.pixels.shape[1]
    on_desk |= kind == "receipt"
    zoom, angle = (rng.uniform(0.75, 1), rng.normal(0, 5)) if on_desk else (1.22, 0)
    turn = cv2.getRotationMatrix2D((width / 2, HEIGHT / 2), angle, zoom)
    turn[:, 2] += (600 - width / 2, 800 - HEIGHT / 2)

    def place(layer: Pixels) -> Pixels:
        return cv2.warpAffine(layer, turn, (1200, 1600))

    desk = 1 - place(np.ones((HEIGHT, width), np.float32))
    wood = rng.choice([(0.75, 0.58, 0.4), (0.3, 0.2, 0.14), (0.6, 0.6, 0.62), (0.88, 0.8, 0.68)])
    truth = place(sheet.pixels) + desk[..., None] * wood * (1 + 0.05 * _smooth_noise(rng, 300, 12))
    parts = {name: place(cover) > 0.9 for name, cover in sheet.parts.items()}
    used = (desk > 0) | (place(np.max([*sheet.parts.values()], axis=0)) > 0)
    parts |= {"desk": desk == 1, "paper": cv2.dilate(np.uint8(used), np.ones((15, 15))) == 0}

    light = rng.uniform(0.65, 0.85) * np.exp(
        rng.normal(0, 0.04, 3) + 0.06 * _smooth_noise(rng, 3, 2)
    )
    arm = np.zeros((1600, 1200), np.float32)
    tip = rng.integers((300, 400), (900, 1000)).tolist()
    cv2.line(arm, (int(rng.integers(1200)), 1900), tip, (1,), int(rng.integers(250, 550)))
    arm = cv2.GaussianBlur(arm, (0, 0), rng.uniform(4, 25))[..., None]
    shade = 1 - arm * (1 - rng.uniform(0.3, 0.7) * np.exp(rng.normal(0, 0.05, 3)))
    truth = cv2.GaussianBlur(truth.astype(np.float32), (0, 0), 0.6)
    noise = rng.normal(0, 0.005, truth.shape)
    lit, shaded = (
        (truth * x + noise).clip(0, 1).astype(np.float32) for x in (light, light * shade)
    )
    return MadePage(lit, shaded, truth, parts)


def colour_error(scan: Pixels, page: MadePage, part: str) -> float:
    """The mean Lab distance (CIE76) between a scan and the truth, over one part of the page."""
    got, wanted = (rgb2lab(x[page.parts[part]]) for x in (scan, page.truth))
    return float(np.linalg.norm(got - wanted, axis=1).mean())
