"""The shadow paper's discriminator, with multiplicative attention."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.modeling.backbone import conv


class MultiplicativeAttention(nn.Module):
    """Weights each position by the dot product of its key with a query from the whole image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = conv(channels, channels, 1), conv(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        query = self.query(x.mean((2, 3), keepdim=True))
        return ((query * self.key(x)).sum(1, keepdim=True) / x.shape[1] ** 0.5).sigmoid()


class Discriminator(nn.Module):
    """Returns a logit for "no shadow was ever here", and its last attention map if it has one."""

    def __init__(self, width: int, attention: bool) -> None:
        super().__init__()
        a, b, c, d, e = (max(2, int(width * factor)) for factor in (0.25, 0.5, 1, 2, 4))
        self.pairs = nn.ModuleList(
            nn.Sequential(conv(i, j, 5), nn.ReLU(), conv(j, k, 5), nn.ReLU())
            for i, j, k in ((3, a, b), (b, c, d), (d, e, e))
        )
        self.attention = nn.ModuleList(MultiplicativeAttention(n) for n in (b, d, e) if attention)
        self.verdict = nn.Sequential(
            *(part for i, j in ((e, d), (d, d), (d, c)) for part in (conv(i, j, 5, 4), nn.ReLU())),
            nn.AdaptiveAvgPool2d(4),
            nn.Flatten(),
            nn.Linear(16 * c, 32 * width),
            nn.ReLU(),
            nn.Linear(32 * width, 1),
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        focus = None
        for index, pair in enumerate(self.pairs):
            x = pair(x)
            if self.attention:
                focus = self.attention[index](x)
                x = x * focus
        return self.verdict(x), focus


def focus_loss(focus: Tensor, matte: Tensor) -> Tensor:
    """For results then targets: look where the generator looked, and nowhere in a real photo."""
    on_result, on_target = focus.float().chunk(2)
    return 0.05 * (
        F.mse_loss(on_result, matte) + F.mse_loss(on_target, torch.zeros_like(on_target))
    )
