"""The shadow paper's discriminator, with multiplicative attention."""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from unshade.modeling.backbone import conv

LEAK = 0.2


class MultiplicativeAttention(nn.Module):
    """An N x 1 x H x W map: each position's key, dotted with a query from the whole image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = conv(channels, channels, 1), conv(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        query = self.query(x.mean((2, 3), keepdim=True))
        return ((query * self.key(x)).sum(1, keepdim=True) / x.shape[1] ** 0.5).sigmoid()


class Discriminator(nn.Module):
    """Convolution, attention, two convolutions, attention, and a fully connected layer."""

    def __init__(self, width: int, attention: bool) -> None:
        super().__init__()
        sizes = 3, width, 2 * width, 4 * width
        self.convs = nn.ModuleList(conv(a, b, 5, stride=2) for a, b in pairwise(sizes))
        for weight, bias in (layer.parameters() for layer in self.convs):
            # PyTorch's default would shrink the signal at every layer, and leave only the biases.
            nn.init.kaiming_normal_(weight, LEAK)
            nn.init.zeros_(bias)
        self.attention = nn.ModuleDict(
            {str(index): MultiplicativeAttention(sizes[index + 1]) for index in (0, 2) if attention}
        )
        # Unless the features are few and normalised, one step of Adam swings the logit widely.
        norm = nn.LayerNorm(features := 4 * sizes[-1], elementwise_affine=False)
        self.verdict = nn.Sequential(
            nn.AdaptiveAvgPool2d(2), nn.Flatten(), norm, nn.Linear(features, 1)
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor | None]:
        """From N x 3 x H x W sRGB: N x 1 logits of being real, and the last attention map."""
        x, focus = 2 * image - 1, None
        for index, layer in enumerate(self.convs):
            x = F.leaky_relu(layer(x), LEAK)
            if str(index) in self.attention:
                focus = self.attention[str(index)](x)
                x = x + x * focus  # A map of zeros, as real photos should get, must not blind it.
        return self.verdict(x), focus


class LegacyDiscriminator(nn.Module):
    """Attentive GAN's deeper layout, for resuming the runs that began with it."""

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
