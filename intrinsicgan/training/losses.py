"""The paper's data and gradient losses, and their form for mixed data of unknown scale."""

import torch
import torch.nn.functional as F
from torch import Tensor

from intrinsicgan.training.synthesis import Sample
from unshade.photo.color import to_linear
from unshade.training.outline import measure_outline
from unshade.training.recipe import Losses

KEPT_CONTRAST = 0.45
"""The least share of real photos' contrast, away from cast shadows, that albedo should keep."""
GHOST_CELL = 16
"""The side of the squares whose mean albedos are compared between twins."""
LIT_RANGE = -1.2, 0.5
"""How far log shading may stray from its mean, away from cast shadows, at no cost."""


def estimates(log_shading: Tensor, batch: Sample[Tensor]) -> list[Tensor]:
    """N x 3 x H x W albedo and shading, raised to each sample's power as its targets are."""
    log_albedo = torch.log(to_linear(batch.image.contiguous()) + 1e-5) - log_shading
    return [(batch.power * log.clamp(max=3)).exp() for log in (log_albedo, log_shading)]


def _per_image(values: Tensor, known: Tensor) -> Tensor:
    """N x 1 x 1 x 1: each image's mean over its known pixels."""
    total = (values * known).mean((1, 2, 3), keepdim=True)
    return total / (known.mean((1, 2, 3), keepdim=True) + 0.01)


def _gradient_error(error: Tensor, known: Tensor) -> Tensor:
    down = _per_image(error.diff(dim=2).square(), known[:, :, 1:] * known[:, :, :-1])
    return down + _per_image(error.diff(dim=3).square(), known[..., 1:] * known[..., :-1])


def _hue(log: Tensor) -> Tensor:
    return log - log.mean(1, keepdim=True)


def paper_losses(log_shading: Tensor, batch: Sample[Tensor]) -> Losses:
    """Scale-sensitive L2 on both layers, and on their gradients."""
    (albedo, shading), known = estimates(log_shading, batch), batch.known
    errors = albedo - batch.albedo, shading - batch.shading
    return {
        "data": torch.stack([_per_image(error.square(), known).mean() for error in errors]).sum(),
        "gradient": torch.stack([_gradient_error(error, known).mean() for error in errors]).sum(),
    }


def outline_losses(albedo: Tensor, batch: Sample[Tensor]) -> Losses:
    """What a shadow mask says: that albedo has no step at its outline."""
    outline = measure_outline(batch.image, albedo, batch.regions)
    # A step that the shadow-free twin has too is the edge of a thing.
    in_twin = measure_outline(batch.image, batch.image.roll(1, 0), batch.regions).distance
    weight = outline.weight * (-2 * batch.twin * in_twin.square()).exp()
    return {
        "outline step": 0.2 * (weight * outline.step).mean(),
        "outline rim": 0.3 * (weight * outline.rim).mean(),
    }


def lit_losses(albedo: Tensor, log_shading: Tensor, batch: Sample[Tensor], kept: float) -> Losses:
    """Where a real photo has no cast shadow, albedo keeps its colours, level and some contrast.

    Twins and outlines alone are content with a flat albedo, and drift to one.
    """
    lit = batch.regions[:, 1:2]
    area = lit.mean((2, 3), keepdim=True)
    counts = (area > 0.1).float()

    def centred(x: Tensor) -> Tensor:
        return x - (x * lit).mean((2, 3), keepdim=True) / (area + 1e-4)

    ours, photo = (centred((x.mean(1, True) + 0.03).log()) for x in (albedo, batch.image))
    lost = _per_image((photo - ours) * photo, lit) / (_per_image(photo.square(), lit) + 1e-3)
    # Only the batch's mean is held: one photo may be all paint, and another all relief.
    excess = (counts * (lost - (1 - kept))).mean().clamp(min=0)
    tint = (_per_image(centred(_hue(batch.power * log_shading)).square(), lit) + 1e-4).sqrt()
    # A lit thing that is far darker or brighter than the rest is painted so.
    light = centred(log_shading.mean(1, True))
    strayed = (light - light.clamp(*LIT_RANGE)).abs()
    return {
        "lit range": 0.5 * (counts * _per_image(strayed, lit)).mean(),
        "lit contrast": 0.5 * excess,
        "lit colour": (counts * tint).mean(),
        "lit level": 0.2 * (counts * _per_image(albedo - batch.image, lit).abs()).mean(),
    }


def default_losses(
    log_shading: Tensor, batch: Sample[Tensor], kept_contrast: float = KEPT_CONTRAST
) -> Losses:
    """The same two after each layer's best scale, with a weaker pull to albedo's absolute level."""
    batch = Sample(*(x.contiguous() for x in batch))
    known, layers = batch.known, estimates(log_shading, batch)

    def root(error: Tensor) -> Tensor:
        return (error + 1e-4).sqrt().mean()  # So that no hard image drowns out the rest.

    data, gradient = [], []
    for estimate, target in zip(layers, (batch.albedo, batch.shading), strict=True):
        target = 0.5 * target / (_per_image(target.square(), known) + 1e-4).sqrt()
        scale = _per_image(estimate * target, known) / (_per_image(estimate.square(), known) + 1e-6)
        error = scale * estimate - target
        data.append(root(_per_image(error.square(), known)))
        gradient.append(root(_gradient_error(error, known)))
    albedo = layers[0]
    level = _per_image(albedo - batch.albedo, known).abs().mean()
    # The shadowed photo follows its twin, never the reverse: a flat albedo would please both.
    twin = albedo.detach().roll(1, 0)

    def apart(error: Tensor) -> Tensor:
        return (batch.twin * (error.square().mean((1, 2, 3), True) + 1e-4).sqrt()).mean()

    # A shadow's tint is small beside its depth, yet it is all that the eye sees once that is gone.
    tint = _hue(torch.log(layers[1] + 0.02) - torch.log(batch.shading + 0.02))
    tint = tint - (tint * known).mean((2, 3), keepdim=True) / (known.mean((2, 3), True) + 1e-4)
    casts = apart(_hue(torch.log((albedo + 0.1) / (twin + 0.1))))
    # Twins differ in texture, which no shading can mend. A ghost is what a blur leaves.
    ghost = F.avg_pool2d(albedo - twin, GHOST_CELL, ceil_mode=True)
    return {
        "colour": 3 * (root(_per_image(tint.square(), known)) + casts),
        "data": torch.stack(data).sum(),
        "gradient": 0.7 * torch.stack(gradient).sum(),
        "level": 0.5 * level,
        "twins": 2.5 * apart(albedo - twin),
        "ghost": 2 * apart(ghost - ghost.mean((2, 3), keepdim=True)),
        **outline_losses(albedo, batch),
        **lit_losses(albedo, log_shading, batch, kept_contrast),
    }
