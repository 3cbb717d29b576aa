"""Telling paper from figures and surroundings. Colours here are H x W x 3 logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from shadowgan.page.maps import blur, brightest, chroma, close, fill, grey, grow, resize
from unshade.photo.pixels import Pixels

EDGE = 0.045
"""The step in log colour, over two pixels, that parts two regions."""
LEAST_PAPER = 0.03
"""The share of the frame that the main stretch of paper must cover."""
LEAST_FIGURE = 0.003
"""The share of the frame from which a figure's shape is worth examining."""
PALE = 0.35
"""With a crisp edge, an area less than this much darker than paper is a panel, not a shadow."""


@dataclass(frozen=True)
class Layout:
    paper: Pixels
    """H x W mask: bare paper, and the print on it."""
    panels: Pixels
    """H x W mask: areas of one flat colour, which show the light as well as paper does."""
    paint: Pixels
    """H x W x 3: the colour of the panels, relative to paper. 0 elsewhere."""


@dataclass(frozen=True)
class Regions:
    """The connected parts of a mask. Label 0 is the rest of the map."""

    labels: Pixels
    shares: Pixels
    """The part of the map that each region covers. The first is 0."""

    @classmethod
    def of(cls, mask: Pixels) -> "Regions":
        labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1].astype(np.intp)
        return cls(labels, np.append(0, np.bincount(labels.ravel())[1:]) / mask.size)

    def mean(self, values: Pixels) -> Pixels:
        """One mean of an H x W map for each region."""
        return np.bincount(self.labels.ravel(), values.ravel()) / (self.shares * values.size).clip(
            1
        )

    def mask(self, chosen: Pixels) -> Pixels:
        """The pixels of the regions that are set in `chosen`."""
        return np.append(False, chosen[1:])[self.labels]


def _contours(mask: Pixels) -> Sequence[Pixels]:
    return cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _hull(points: Pixels, shape: Sequence[int]) -> Pixels:
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), cv2.convexHull(points), (1,)).view(bool)


def outline(paper: Pixels) -> Pixels:
    """The convex hull of a mask, as a mask."""
    return _hull(np.vstack(_contours(paper)), paper.shape)


def _slope(colours: Pixels) -> Pixels:
    """H x W: the change over two pixels, in the direction and channel where it is greatest."""
    across, down = (cv2.Sobel(colours, -1, *axis, scale=0.25) for axis in ((1, 0), (0, 1)))
    return brightest(cv2.magnitude(across, down))


def _edges(shaded: Pixels, lit: Pixels) -> tuple[Pixels, Pixels]:
    """Masks of the steps that are as crisp as print, and of those that no shadow accounts for."""
    step, detail = _slope(shaded), _slope(shaded - blur(shaded, 2))
    crisp = (detail > 0.8 * EDGE + 0.1 * blur(step, 2)) & (detail > 0.6 * grow(detail, 2))
    # Removal leaves a part of a shadow's step, or overshoots it, or misplaces it a little.
    left = _slope(lit) - 0.6 * grow(_slope(lit - shaded), 2)
    return crisp, np.minimum(step, left) > EDGE


def _main_region(regions: Regions, lit: Pixels, ink: Pixels) -> int | None:
    """Panels carry print too, and a white desk is bright too, but only paper is both."""
    marks = np.where(regions.shares > LEAST_PAPER, regions.shares * regions.mean(ink), 0)
    if not marks.any():
        return None
    whiteness = regions.mean(-brightest(-lit)) + 0.05 * np.log(marks + 1e-12)
    return int(np.argmax(np.where(marks > 0.1 * marks.max(), whiteness, -np.inf)))


def _like_paper(
    regions: Regions, main: int, lit: Pixels, lift: Pixels, ink: Pixels
) -> tuple[Pixels, Pixels]:
    """For each region: whether it looks like more paper, and whether paper is all round it."""
    paper = regions.labels == main
    difference = lit - fill(lit, paper, smooth=3)
    offsets = np.dstack([regions.mean(difference[..., channel]) for channel in range(3)])
    depth, tint = np.abs(brightest(offsets)[0]), chroma(offsets)[0]
    lifted, inked = regions.mean(lift), regions.mean(ink)
    lifted = np.abs(lifted - lifted[main]).clip(max=0.6)
    # The more that the shadow remover changed a region, the less exactly it can match.
    alike = (depth < 0.06 + 0.25 * lifted) & (tint < 0.05 + 0.1 * lifted)
    alike[main] = True
    outside = np.pad(~outline(regions.mask(alike)), 1, constant_values=True)
    framed = regions.mean(grow(outside, 2)[1:-1, 1:-1]) == 0
    # A facing page or a missed shadow has print on it, and reaches the page's border.
    printed = (regions.shares > 0.01) & (inked > 0.3 * inked[main]) & (tint < 0.06 + 0.3 * depth)
    chosen = alike | printed & ~framed
    # A dark island is a printed shape, even if the shadow remover took it for a shadow.
    shaded = grey(lit) - lift
    around = fill(shaded, paper | regions.mask(chosen & ~framed), smooth=2)
    return chosen & ~(framed & (regions.mean(around - shaded) > PALE)), framed


def _step(region: Pixels, paper: Pixels, shaded: Pixels, crisp: Pixels) -> Pixels | None:
    """The step in colour from the paper to a region, if it is crisp and the same all round."""
    if not paper.any():
        return None
    distance, nearest = cv2.distanceTransformWithLabels(
        (~paper).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    border = region & grow(~region, 1)
    beside = border & (distance < 7) & grow(crisp, 3)
    if beside.sum() <= 0.3 * border.sum():
        return None
    steps = shaded[beside] - shaded.reshape(-1, 3)[np.flatnonzero(paper)[nearest[beside] - 1]]
    step = np.median(steps, 0)
    steady = np.percentile(np.abs(steps - step).max(1), 60) < 0.05
    return step if steady and step.min() < -0.05 and step.max() < 0.05 else None


def _panels(
    regions: Regions, chosen: Pixels, framed: Pixels, shaded: Pixels, crisp: Pixels
) -> tuple[Pixels, Pixels]:
    """The mask and paint of flat panels.

    They are judged on the photo itself, since the shadow remover may have bleached them.
    """
    paper = regions.mask(chosen)
    panels, paint = np.zeros_like(paper), np.zeros_like(shaded)
    on_page = regions.mean(outline(paper)) > 0.8
    for label in np.flatnonzero(on_page & (regions.shares > LEAST_FIGURE)):
        region = regions.labels == label
        if (step := _step(region, paper & ~region, shaded, crisp)) is None:
            continue
        depth = -step.max()
        coloured = np.ptp(step) > 0.06 + 0.3 * depth
        if not chosen[label] or (depth < PALE and (framed[label] or coloured)):
            panels[region], paint[region] = True, step
    return panels, paint


def _tint(lit: Pixels, lift: Pixels, paper: Pixels) -> Pixels:
    """H x W: how far colour strays from the paper's, past what a shadow or its removal causes."""
    shape = paper.shape
    lit, lift, paper = (x[::3, ::3].copy() for x in (lit, lift, paper))
    if not paper.any():
        return np.zeros(shape, np.float32)
    known, slack = paper, 0.06 + 0.1 * (grow(lift, 3) - np.percentile(lift[paper], 20)).clip(0)
    for smooth in (6, 5, 4, 3):
        difference = lit - fill(lit, known, smooth)
        tint = chroma(difference) - slack + 0.3 * brightest(difference).clip(max=0)
        known = paper & (tint < 0)
    return resize(tint, shape)


def _without_gaps(paper: Pixels, brightness: Pixels) -> Pixels:
    """Thin gaps are not figures, and nor are the wider ones between lit and shadowed paper."""
    inner = ~grow(~paper, 1)
    most, least = (grow(np.where(inner, x, -10), 14) for x in (brightness, -brightness))
    return close(paper | close(paper, 7) & (most + least > 0.3), 2)


def _whole_figures(figures: Pixels) -> Pixels:
    """A mask with the bites filled in that pale parts take out of pictures."""
    whole = figures.copy()
    for contour in _contours(figures):
        if cv2.contourArea(contour) > LEAST_FIGURE * figures.size:
            inside = _hull(contour, figures.shape)
            if figures[inside].mean() > 0.6:
                whole |= inside
    return whole


def find_layout(shaded: Pixels, lit: Pixels, ink: Pixels) -> Layout | None:
    """Find the paper, or None if nothing could be paper.

    `shaded` and `lit` have their print filled in, and are from before and after shadow removal.
    `ink` is H x W: how much print each pixel had.
    """
    (crisp, unexplained), lift = _edges(shaded, lit), grey(lit - shaded)
    regions = Regions.of(~grow(crisp | unexplained, 1))
    if (main := _main_region(regions, lit, ink)) is None:
        return None
    chosen, framed = _like_paper(regions, main, lit, lift, ink)
    panels, paint = _panels(regions, chosen, framed, shaded, crisp)
    paper = grow(regions.mask(chosen) & ~panels, 1)
    tint = _tint(lit, lift, paper)
    paper = _without_gaps(paper & (tint < 0), grey(shaded)) & (tint < 0.15)
    if paper.mean() < LEAST_PAPER:
        return None
    paper &= ~panels & ~_whole_figures(outline(paper) & ~paper)
    return Layout(paper, panels, paint)
