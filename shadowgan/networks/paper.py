"""The generator of Liu, Tong and Qu (2021). docs/papers.md maps each statement to this code."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unshade.modeling.backbone import conv
from unshade.modeling.predictor import BLACK, WorkingSize, checked_size

STEPS = 4


def _relu(*layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))


class RecurrentAttention(nn.Module):
    """Refines a shadow map four times, with shared weights and a convolutional LSTM."""

    def __init__(self, width: int, dilated: bool) -> None:
        super().__init__()
        self.stem = _relu(conv(4, width))
        self.blocks = nn.ModuleList(
            _relu(conv(width, width, dilation=dilation if dilated else 1), conv(width, width))
            for dilation in (1, 2, 4, 8, 1)
        )
        self.gates = conv(2 * width, 4 * width)
        self.out = conv(width, 1)

    def forward(self, image: Tensor) -> Tensor:
        maps = [torch.full_like(image[:, :1], 0.5)]
        for step in range(STEPS):
            x = self.stem(torch.cat([image, maps[-1]], 1))
            for block in self.blocks:
                x = F.relu(x + block(x))
            if step == 0:
                hidden = cell = torch.zeros_like(x)
            write, keep, show, news = self.gates(torch.cat([x, hidden], 1)).chunk(4, 1)
            cell = keep.sigmoid() * cell + write.sigmoid() * news.tanh()
            hidden = show.sigmoid() * cell.tanh()
            maps.append(self.out(hidden).float())
        return torch.cat(maps[1:], 1)


class Autoencoder(nn.Module):
    """Repaints the image, guided by attention, at a quarter, half and full size."""

    def __init__(self, width: int, dilated: bool) -> None:
        super().__init__()
        a, b, c = 2 * width, 4 * width, 8 * width
        self.full_size = _relu(conv(4, a, 5))
        self.half_size = _relu(conv(a, b, stride=2), conv(b, b))
        dilations = (1, 1, *((2, 4, 8, 16) if dilated else (1, 1, 1, 1)), 1, 1)
        self.middle = _relu(conv(b, c, stride=2), *(conv(c, c, dilation=d) for d in dilations))
        self.up_half = _relu(nn.ConvTranspose2d(c, b, 4, 2, 1))
        self.mix_half = _relu(conv(b, b))
        self.up_full = _relu(nn.ConvTranspose2d(b, a, 4, 2, 1))
        self.mix_full = _relu(conv(a, width))
        self.heads = nn.ModuleList(conv(channels, 3) for channels in (c, b, width))

    def forward(self, x: Tensor) -> list[Tensor]:
        full = self.full_size(x)
        half = self.half_size(full)
        quarter = self.middle(half)
        half = self.mix_half(self.up_half(quarter) + half)
        full = self.mix_full(self.up_full(half) + full)
        return [head(x).float() for head, x in zip(self.heads, (quarter, half, full), strict=True)]


class PaperMaps(NamedTuple):
    """The picture at three sizes, each step's attention as a channel, and the last as a matte."""

    image: Tensor
    half: Tensor
    quarter: Tensor
    maps: Tensor
    matte: Tensor


class PaperNetwork(nn.Module):
    def __init__(self, width: int, dilated_attention: bool, dilated_autoencoder: bool) -> None:
        super().__init__()
        self.attention = RecurrentAttention(width, dilated_attention)
        self.autoencoder = Autoencoder(width, dilated_autoencoder)

    @staticmethod
    def working_size(size: int) -> WorkingSize:
        """Always `size` x `size`: it learns one scale."""
        return WorkingSize(checked_size(size, least=4, multiple=4), size)

    def forward(self, image: Tensor) -> PaperMaps:
        maps = self.attention(image)
        quarter, half, result = self.autoencoder(torch.cat([image, maps[:, -1:]], 1))
        return PaperMaps(result, half, quarter, maps, maps[:, -1:].clamp(0, 1))

    def predict(self, image: Tensor, hint: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """The picture as a scale and an offset, which carry it to any size, and the matte."""
        maps = self(image)
        scale = (maps.image.clamp(0, 1) + BLACK) / (image + BLACK)
        return scale, BLACK * (scale - 1), maps.matte

    def refine(self, fine: Tensor, small: Tensor, *gain: Tensor) -> tuple[Tensor, ...]:
        """The paper has no such stage."""
        return gain
