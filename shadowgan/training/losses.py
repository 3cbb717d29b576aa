"""The generator's losses, for both presets."""

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shadowgan.networks.default import STRIDE, ShadowMaps, relight
from shadowgan.networks.matching import weighted_mean
from shadowgan.networks.paper import PaperMaps
from shadowgan.training.synthesis.labels import DOUBTFUL, Labelled
from unshade.data.sources import hub_errors
from unshade.modeling.backbone import upsample
from unshade.modeling.predictor import BLACK
from unshade.training.outline import Outline, gradient_size, measure_outline
from unshade.training.recipe import Losses

SHADOW_WEIGHTS = 4.0, 20.0
"""How many lit pixels a shadow pixel counts for in the matte's loss: more, the less shadow."""


def _rms(error: Tensor) -> Tensor:
    """The mean of per-image RMS errors, which tracks mean PSNR better than a pooled MSE does."""
    return (error.square().mean((1, 2, 3)) + 4e-6).sqrt().mean()


def _visible_edges(error: Tensor, target: Tensor) -> Tensor:
    """Edges in the error, which count most where the target has no edge to hide them."""
    error, grey = F.avg_pool2d(error, 2), F.avg_pool2d(target.mean(1, keepdim=True), 2)
    down, across = (error.diff(dim=d) / (1 + 30 * grey.diff(dim=d).abs()) for d in (2, 3))
    return _rms(down) + _rms(across)


def fog(result: Tensor, target: Tensor, lit: Tensor) -> Tensor:
    """The mean error in log colour, under N x 1 x H x W weights.

    A black coat that turns grey is a small error in levels, and the first that people see.
    """
    ratio = (result.clamp(0, 1) + BLACK) / (target + BLACK)
    return (lit * ratio.log().abs()).mean()


def uneven_gain(image: Tensor, result: Tensor, inside: Tensor) -> Tensor:
    """How far the log gain strays from its wider mean, within N x 1 x H x W shadows.

    Without it, an outline can be hidden by painting the shadow's border in the colour beside it,
    which looks like fog. A tint counts for more than brightness. Near black, the photo's tint is
    mostly noise, so there it is the result's tint that must be even.
    """
    before, after, inside = (F.avg_pool2d(x, STRIDE) for x in (image, result.relu(), inside))
    after, inside = (after + BLACK).log(), inside**3

    def strays(log: Tensor) -> tuple[Tensor, Tensor]:
        strayed = log - weighted_mean(log, inside, 7.0)[0]
        brightness = strayed.mean(1, keepdim=True)
        return brightness.abs(), (strayed - brightness).abs()

    brightness, tint = strays(after - (before + BLACK).log())
    crushed = (2 - before.amin(1, keepdim=True) / BLACK).clamp(0, 1)
    size = inside * (brightness + 3 * torch.lerp(tint, 2 * strays(after)[1], crushed))
    return (size.mean((1, 2, 3)) / (inside.mean((1, 2, 3)) + 0.03)).mean()


def outline_losses(outline: Outline, maps: ShadowMaps, image: Tensor, inside: Tensor) -> Losses:
    """For N x 1 x H x W shadows with no target. An image with none adds nothing."""
    speckle = gradient_size(maps.scale.log()) * F.avg_pool2d(inside, 5, 1, 2) ** 4
    return {
        "outline step": 0.1 * (outline.weight * outline.step).mean(),
        "outline rim": 0.15 * (outline.weight * outline.rim).mean(),
        "speckle": 0.3 * speckle.mean(),
        "uneven gain": 0.1 * uneven_gain(image, maps.image, inside),
    }


def default_losses(maps: ShadowMaps, batch: Labelled[Tensor]) -> Losses:
    """Errors against the target where it is `known`, against the mask, and along its outline."""
    image, target, mask, known, regions, _ = (x.contiguous() for x in batch)
    result = maps.image
    outline = measure_outline(image, result, regions)
    # A thing that touches a shadow has no penumbra, so it must stay as it is up to the mask.
    known = torch.maximum(known, upsample(outline.contact, mask) * (mask < DOUBTFUL))
    # Overshooting a clipped target is no error: the result is clipped too.
    error = known * torch.where((result > 1) & (target >= 1), 0, result - target)
    coarse = F.avg_pool2d(error, STRIDE)
    first = relight(F.avg_pool2d(image, STRIDE), maps.first_gain)
    first = (first - F.avg_pool2d(target, STRIDE)) * F.avg_pool2d(known, STRIDE)
    count = len(maps.refined)
    refined = (maps.refined - target[:count]) * known[:count]
    weight = (1 / (mask.mean((2, 3), keepdim=True) + 1e-3)).clamp(*SHADOW_WEIGHTS)
    # A grey mask is an unsure one.
    sureness = (2 * mask - 1).square() * (1 + (weight - 1) * mask)
    return {
        "pixels": _rms(error),
        "cast": 0.5 * coarse.abs().mean() + _rms(coarse - coarse.mean(1, keepdim=True)),
        "fog": 0.8 * fog(result, target, known * (1 - mask)),
        "rim": 0.5 * (_rms(coarse.diff(dim=2)) + _rms(coarse.diff(dim=3))),
        "visible rim": _visible_edges(error, target),
        "first pass": 0.2 * _rms(first),
        "refined": 0.3 * (_rms(refined) + _rms(refined.diff(dim=2)) + _rms(refined.diff(dim=3))),
        "refined rim": 0.6 * _visible_edges(refined, target[:count]),
        "attention": 0.1 * F.binary_cross_entropy_with_logits(maps.attention, mask, sureness),
        **outline_losses(outline, maps, image, regions[:, :1]),
    }


def paper_losses(maps: PaperMaps, batch: Labelled[Tensor]) -> Losses:
    """MSE of the attention at each step, discounted by 0.8, and of the picture at three sizes."""
    latest_first = reversed(maps.maps.split(1, 1))
    attention = [0.8**age * F.mse_loss(x, batch.mask) for age, x in enumerate(latest_first)]
    scales = [
        weight * F.mse_loss(x, F.avg_pool2d(batch.target, stride))
        for x, stride, weight in ((maps.quarter, 4, 0.6), (maps.half, 2, 0.8), (maps.image, 1, 1.0))
    ]
    return {"attention": torch.stack(attention).sum(), "pixels": torch.stack(scales).sum()}


def focus_loss(focus: Tensor, matte: Tensor) -> Tensor:
    """MSE of the discriminator's attention: against the matte on N results, and 0 on N targets."""
    on_result, on_target = focus.float().chunk(2)
    matte = F.adaptive_avg_pool2d(matte, (focus.shape[2], focus.shape[3]))
    return 0.05 * (F.mse_loss(on_result, matte) + on_target.square().mean())


class PerceptualLoss(nn.Module):
    """The MSE between the features of a timm network's first two stages."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        name = name.removeprefix("timm/")
        with hub_errors(f"cannot load {name}; choose another with --perceptual"):
            self.network = timm.create_model(name, True, features_only=True, out_indices=(0, 1))
        for key in ("mean", "std"):
            values = torch.tensor(self.network.pretrained_cfg[key])  # type: ignore[index]
            self.register_buffer(key, values.view(1, 3, 1, 1))

    def forward(self, result: Tensor, target: Tensor) -> Tensor:
        ours, theirs = (self.network((image - self.mean) / self.std) for image in (result, target))
        errors = [F.mse_loss(a.float(), b.float()) for a, b in zip(ours, theirs, strict=True)]
        return torch.stack(errors).mean()
