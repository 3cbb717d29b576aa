"""The stages with no weights. The last makes a shadow's place look like its surroundings."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from shadowgan.networks.matching import weighted_mean
from unshade.modeling.backbone import upsample
from unshade.modeling.predictor import BLACK
from unshade.modeling.tensors import blur, gradient, nearby

FAINTEST, FAINT = 0.01, 0.03
"""Relative changes up to the first are dropped, and from the second on are kept whole."""
SWAYING = 0.005
"""Detail of about this size is JPEG's or rounding's noise. More would hide faint shadows."""
DETAIL = 1.5
"""Detail is what a blur of this many pixels of the small copy takes away."""
CELLS = 32
"""Texture is compared between this many cells a side."""
TEXTURE_SHARE = 1.15
"""The exponent on the measured gap in texture, which `GRAIN` and averaging understate."""
TEXTURE_LIMITS = 1.0, 2.2
"""Contrast is never lowered: print in the shadow may have only blank paper beside it."""
GRAIN = 0.003
"""Fine contrast below this is noise, and is not worth matching."""
LUMA_NOISE, CHROMA_NOISE = 0.011, 0.03
"""The noise that each unit of gain lifts."""
BLOTCH, BLOTCH_NOISE = 6.0, 0.022
"""The size of JPEG's blotches of colour, in pixels of the small copy, and their noise likewise."""
MOST_CALMED = 0.85
"""The largest share of that noise to take away."""
FRINGE = 0.05
"""The false colour that lenses and JPEG leave along a shadow's edge."""
RIM = 0.1
"""The largest detail along a shadow's edge that passes for a rim, and not for print."""
STEEP = 0.25, 0.7
"""Steps in log gain over two pixels. Between them, detail comes to be taken for a rim."""
OUTLINE = 0.03, 0.09
"""Steps that the blurred result keeps. Between them, an edge comes to be a thing's, and stays."""
BLANK = 0.025
"""For each unit of gain, the contrast under which a place is blank, and its finest detail grain."""


def _ramp(x: Tensor, low: float, high: float) -> Tensor:
    return ((x - low) / (high - low)).clamp(0, 1)


def _grey(x: Tensor) -> Tensor:
    return (x[:, :1] + x[:, 1:2] + x[:, 2:]) / 3  # Far quicker than `mean` under onnxruntime.


def _largest_nearby(x: Tensor, reach: int) -> Tensor:
    return nearby(torch.maximum, x, reach)


def _mean_of_nine(x: Tensor) -> Tensor:
    return nearby(torch.add, x, 1) / 9


def without_grain(image: Tensor) -> Tensor:
    """N x 3 x H x W sRGB less its faintest detail, which would sway the network's close calls."""
    detail = image - blur(image.contiguous(), 2.0)
    return image - detail / (1 + (detail / SWAYING).square())


def drop_faint(image: Tensor, scale: Tensor, offset: Tensor) -> tuple[Tensor, Tensor]:
    """Scale and offset, made exactly 1 and 0 wherever they would hardly change `image`."""
    change = _grey(((image * (scale - 1) + offset) / (image + BLACK)).abs())
    kept = _ramp(_mean_of_nine(_largest_nearby(change, 1)), FAINTEST, FAINT)
    return 1 + kept * (scale - 1), kept * offset


def match_texture(detail: Tensor, colour: Tensor, shaded: Tensor, lit: Tensor) -> Tensor:
    """The factor that gives shaded detail the contrast of lit places of like colour.

    Direct sun casts tiny shadows that no smooth gain brings back. All are N x C x S x S; `shaded`
    and `lit` weigh the pixels that are clear of any edge.
    """
    values = torch.cat([detail.abs(), colour], 1)

    def cells(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pooled = F.adaptive_avg_pool2d(torch.cat([values * weight, weight], 1), CELLS)
        total, support = blur(pooled, 0.8).flatten(2).split([4, 1], 1)
        contrast, mean = (total / (support + 1e-4)).split([1, 3], 1)
        return (contrast + GRAIN).log(), mean, support

    own, own_colour, own_support = cells(shaded)
    other, other_colour, support = cells(lit)
    side = torch.arange(CELLS, device=detail.device) / 5
    place = (
        torch.stack(torch.meshgrid(side, side, indexing="ij"))
        .flatten(1)
        .expand(own.shape[0], 2, -1)
    )
    query, key = (
        torch.cat([place, 10 * _grey(x), 20 * (x - _grey(x))], 1)
        for x in (own_colour, other_colour)
    )
    distance = query.square().sum(1)[..., None] + key.square().sum(1, True) - 2 * query.mT @ key
    likeness = support / (1 + distance / 2).square().square()
    # With nothing like it in the light, a cell keeps its own contrast.
    gap = (likeness * (other - own.mT)).sum(2) / (likeness.sum(2) + 0.05)
    grids = (x.reshape(-1, 1, CELLS, CELLS) for x in (gap * own_support[:, 0], own_support))
    total, support = (blur(x, 1.5) for x in grids)
    factor = (TEXTURE_SHARE * total / (support + 1e-3)).exp().clamp(*TEXTURE_LIMITS)
    return upsample(factor, detail)


def _orientation(x: Tensor) -> Tensor:
    """N x 3 x H x W: the gradient's energy, and that times the cos and sin of twice its angle."""
    across, down = gradient(x)
    a, b = across * across, down * down
    return torch.cat([a + b, a - b, 2 * across * down], 1)


def rim_share(detail: Tensor, depth: Tensor) -> Tensor:
    """How much of N x 1 x H x W `detail` runs along the contours of the smaller `depth`.

    A rim does. Texture has no direction, and a line that crosses the edge has the wrong one.
    """
    found = blur(_shrink(_orientation(detail), depth), 0.8)
    edge = blur(_orientation(depth), 1.5)
    aligned = (found[:, 1:] * edge[:, 1:]).sum(1, keepdim=True)
    return _ramp(aligned / ((found[:, :1] + 1e-6) * (edge[:, :1] + 1e-4)), 0.1, 0.55)


def _shrink(fine: Tensor, like: Tensor) -> Tensor:
    return upsample(F.interpolate(fine, scale_factor=0.5, mode="bilinear"), like)


def _slope(x: Tensor) -> Tensor:
    across, down = gradient(x)
    return across.abs() + down.abs()


def plan_finish(depth: Tensor, smooth: Tensor, luma: Tensor, faint: Tensor) -> list[Tensor]:
    """Each N x 1 x S x S: the boost for texture, the share of rim, the gain less 1, and the edge.

    `depth` is the log gain and `smooth` the blurred result, both S x S. `luma` is the result's
    detail at the finer size, and `faint` the part of it that could be a rim.
    """
    edge = _ramp(_largest_nearby(depth, 2) + _largest_nearby(-depth, 2), 0.1, 0.3)
    shaded, lit = _ramp(depth, 0.1, 0.3) * (1 - edge), _ramp(depth, 0.1, 0.05) * (1 - edge)
    size = _shrink(luma.abs(), depth)
    texture = match_texture(size, smooth, shaded, lit)
    edge = edge * (1 - _ramp(_largest_nearby(_grey(_slope(smooth)), 1), *OUTLINE))
    rim = edge * rim_share(faint, depth)
    umbra = _ramp(depth, 0.05, 0.3) * _ramp(depth / (_largest_nearby(depth, 3) + 1e-3), 0.3, 0.9)
    # Detail that is no more than lifted noise is calmed, and not boosted.
    lift, contrast = (depth.exp() - 1).relu(), blur(size, 1.0)
    signal = 1 / (1 + (LUMA_NOISE * (lift - 1).relu() / (1.4 * contrast + 1e-4)) ** 4)
    boost = signal * umbra * (1 - rim) * (texture - 1)
    return [boost - (1 - signal) * MOST_CALMED * _ramp(lift, 1, 6), rim, lift, edge]


def colour_blotches(smooth: Tensor, lift: Tensor) -> Tensor:
    """N x 3 x S x S: the part of `smooth`'s colour that a gain of 1 + `lift` made out of noise."""
    chroma = smooth - _grey(smooth)
    strayed = chroma - weighted_mean(chroma, 1 / (1 + lift), BLOTCH)[0]
    noise = (BLOTCH_NOISE * (lift - 1).relu()).square()
    return strayed * noise / (noise + 3 * _grey(strayed.square())).clamp(min=1e-7)


def finest_boost(boost: Tensor, rim: Tensor, lift: Tensor, gain: Tensor, luma: Tensor) -> Tensor:
    """The boost for detail finer than these N x 1 x H x W maps, of which `luma` is the result's.

    Where that is blank, finer detail is grain or the rest of a rim, and `gain` is undone for it.
    """
    grain = (BLANK * (lift.clamp(max=3) + 2 * rim)).square().square()
    blank = grain / (grain + _mean_of_nine(_slope(luma)).square().square()).clamp(min=1e-12)
    boost = torch.minimum(boost, boost / (1 + lift / 2))
    return boost + blank * ((1 - rim / 2) / gain.clamp(min=1) - 1 - boost)


def finish(
    fine: Tensor, small: Tensor, coarse: Sequence[Tensor], refined: tuple[Tensor, Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """The maps of a `Gain` for `fine`, from its `refined` scale and offset and those of `small`."""
    scale, offset = refined
    gain = _grey(coarse[0]).clamp(min=0.05).log()
    depth = blur(gain, 1.0) * (gain > 1e-4)
    smooth = blur((small * coarse[0] + coarse[1]).clamp(0, 1), DETAIL)
    detail = (fine * scale + offset).clamp(0, 1) - upsample(smooth, fine)
    luma, grey_scale = _grey(detail), _grey(scale)
    steep = _ramp(_slope(grey_scale.clamp(min=0.05).log()), *STEEP)
    chroma, faint = detail - luma, luma / (1 + (luma / (RIM + RIM * steep)).square().square())

    # It fades out as the two sizes meet, as the refiner does.
    growth = fine.new_ones(1) * (fine.shape[2] + fine.shape[3]) / (2 * small.shape[2])
    boost, rim, lift, edge = (
        _ramp(growth, 1, 1.3) * x for x in plan_finish(depth, smooth, luma, faint)
    )
    blotches = upsample(colour_blotches(smooth, lift), fine)
    boost, rim, lift, edge = upsample(torch.cat([boost, rim, lift, edge], 1), fine).split(1, 1)

    rim = torch.maximum(rim, edge * steep)
    noise = (CHROMA_NOISE * lift + FRINGE * edge).square()
    calmed = noise / (noise + 3 * _grey(chroma.square())).clamp(min=1e-7)
    change = boost * luma - rim * faint
    finest = finest_boost(boost, rim, lift, grey_scale, luma + change)
    change = change - calmed * chroma - blotches

    # Detail finer than `fine` passes through `scale` and `luma`, so they change likewise.
    desaturation = (lift / 3).clamp(max=MOST_CALMED)
    less, more = scale * desaturation, grey_scale * (finest + desaturation)
    return scale - less, offset + change + fine * less - _grey(fine) * more, more
