"""The generator's losses, for both presets."""

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shadowgan.networks.default import relight
from unshade.errors import TrainingError


def _rms(error: Tensor) -> Tensor:
    """The mean of per-image RMS errors, which tracks mean PSNR better than a pooled MSE does."""
    return (error.square().mean((1, 2, 3)) + 1e-5).sqrt().mean()


def _visible_edges(error: Tensor, target: Tensor) -> Tensor:
    """Edges in the error, which count most where the target has no edge to hide them."""
    error, grey = F.avg_pool2d(error, 2), F.avg_pool2d(target.mean(1, keepdim=True), 2)
    down, across = (error.diff(dim=d) / (1 + 30 * grey.diff(dim=d).abs()) for d in (2, 3))
    return _rms(down) + _rms(across)


def default_losses(output: dict[str, Tensor], batch: dict[str, Tensor]) -> dict[str, Tensor]:
    image, target, mask = (batch[name].contiguous() for name in ("image", "target", "mask"))
    result = output["image"]
    # Overshooting a clipped target is no error: the result is clipped too.
    error = torch.where((result > 1) & (target >= 1), 0, result - target)
    coarse = F.avg_pool2d(error, 4)
    first = relight(F.avg_pool2d(image, 4), output["first_gain"]) - F.avg_pool2d(target, 4)
    refined = output["refined"] - target[: len(output["refined"])]
    return {
        "pixels": _rms(error),
        "cast": 0.5 * coarse.abs().mean() + _rms(coarse - coarse.mean(1, keepdim=True)),
        "rim": 0.5 * (_rms(coarse.diff(dim=2)) + _rms(coarse.diff(dim=3))),
        "visible rim": _visible_edges(error, target),
        "first pass": 0.2 * _rms(first),
        "refined": 0.3 * (_rms(refined) + _rms(refined.diff(dim=2)) + _rms(refined.diff(dim=3))),
        "attention": 0.03 * F.binary_cross_entropy_with_logits(output["attention"], mask),
    }


def paper_losses(output: dict[str, Tensor], batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Attention at each step, discounted by 0.8, and the picture at three sizes."""
    maps, target = output["maps"].split(1, 1), batch["target"]
    attention = [0.8**age * F.mse_loss(x, batch["mask"]) for age, x in enumerate(reversed(maps))]
    scales = [
        weight * F.mse_loss(output[name], F.avg_pool2d(target, stride))
        for name, stride, weight in (("quarter", 4, 0.6), ("half", 2, 0.8), ("image", 1, 1.0))
    ]
    return {"attention": torch.stack(attention).sum(), "pixels": torch.stack(scales).sum()}


class PerceptualLoss(nn.Module):
    """The MSE between the features of a timm network's first two stages."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        name = name.removeprefix("timm/")
        try:
            self.network = timm.create_model(name, True, features_only=True, out_indices=(0, 1))
        except (OSError, RuntimeError) as error:
            cause = str(error).strip().splitlines()[0]
            raise TrainingError(
                f"cannot load {name}; choose another with --perceptual: {cause}"
            ) from error
        for key in ("mean", "std"):
            values = torch.tensor(self.network.pretrained_cfg[key])  # type: ignore[index]
            self.register_buffer(key, values.view(1, 3, 1, 1))

    def forward(self, result: Tensor, target: Tensor) -> Tensor:
        ours, theirs = (self.network((image - self.mean) / self.std) for image in (result, target))
        errors = [F.mse_loss(a.float(), b.float()) for a, b in zip(ours, theirs, strict=True)]
        return torch.stack(errors).mean()
