"""The default network. docs/architecture.md describes its stages under the same names."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shadowgan.networks.finish import drop_faint, finish, without_grain
from shadowgan.networks.hint import HintEncoder
from shadowgan.networks.matching import REACHES, SurfaceMatching, edge_steps
from shadowgan.networks.refiner import FACTORS, Refiner
from unshade.modeling.backbone import (
    Backbone,
    DetailHead,
    centred_log,
    channels_last,
    contiguous_float,
    conv,
    dilated_blocks,
    upsample,
    zero_init,
)
from unshade.modeling.predictor import BLACK, WorkingSize, checked_size

STRIDE = 4
"""Pixels to a cell of the backbone's features, at which all but the last stage work."""
CONFIDENCE_BIAS = -1
"""Before training, edge matching applies about a quarter of each step that it measures."""
COLOUR_SCALE, STEP_SCALE = 3, 4
"""Bring log colours and edge steps to about unit variance, as inputs of the second pass."""
OFFSET_SCALE = 0.2
"""Offsets are small beside log gains."""
DARKEST = 0.03
"""The floor under a relit colour, before its logarithm is taken."""
GATE_BIAS = 4
"""The gate opens well before the matte does, to pass penumbras, and shuts on lit pixels."""
LOG_GAIN_LIMITS = -3, 4
REFINER_BATCH = 4
"""Images in each batch that also train the refiner, which is small and needs few."""


class ShadowMaps(NamedTuple):
    """Each N x C x H x W. `image` is the result, which is the input times `scale` plus `offset`."""

    image: Tensor
    scale: Tensor
    offset: Tensor
    matte: Tensor
    attention: Tensor
    """The matte's logits."""
    first_gain: Tensor
    """The first pass's log gain, at a quarter size."""
    refined: Tensor
    """In training, the refiner's results for the first few images; otherwise empty."""


def relight(image: Tensor, log_gain: Tensor) -> Tensor:
    """N x 3 x H x W sRGB, brightened by a log gain of that shape."""
    return (image + BLACK) * log_gain.exp() - BLACK


class LightFieldNetwork(nn.Module):
    """Predicts a gain and an offset per pixel and channel. It starts as the identity."""

    def __init__(self, encoder: str, finish: bool) -> None:
        super().__init__()
        self.finish = finish
        width = Backbone.channels
        self.backbone = Backbone(encoder, context=True)
        self.first = zero_init(conv(width, 5 + len(REACHES)))
        self.review = conv(6 + 3 * len(REACHES) + 1, width)
        self.down = nn.Sequential(conv(width, 48, stride=2), dilated_blocks(48, 2, 5))
        self.up = conv(48, width, 1)
        self.mix = conv(width, width)
        self.second = zero_init(conv(width, 7, 1))
        self.detail = DetailHead(width, 4, 4)
        self.refiner = Refiner()
        self.surfaces = SurfaceMatching(width)
        self.hint = HintEncoder()

    def working_size(self, size: int) -> WorkingSize:
        """`predict` sees `size` x `size`, and `refine` up to three times that a side.

        Within that, `finish` needs the photo's own pixels: resizing by one would leave a rim.
        """
        size = checked_size(size, least=32, multiple=32)
        return WorkingSize(size, FACTORS[-1] * size, step=1 if self.finish else 2)

    def predict(self, image: Tensor, hint: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Scale, offset and matte, for the same inputs as `forward`."""
        maps = self(image, hint)
        gain = maps.scale, maps.offset
        return *(drop_faint(image, *gain) if self.finish else gain), maps.matte

    def refine(self, fine: Tensor, small: Tensor, *gain: Tensor) -> tuple[Tensor, ...]:
        """From the scale and offset for `small` to the maps of a `Gain` for `fine`."""
        fine, small, *coarse = map(contiguous_float, (fine, small, *gain))
        refined = self.refiner(fine, small, *coarse)
        return finish(fine, small, coarse, refined) if self.finish else refined

    def forward(self, image: Tensor, hint: Tensor | None = None) -> ShadowMaps:
        """Maps for N x 3 x H x W sRGB. `hint` is N x 1 x H x W, and 1 on shadows."""
        image = contiguous_float(image)
        return self.guided(image, (None,) * 3 if hint is None else self.hint(image, hint))

    def guided(self, photo: Tensor, guides: Sequence[Tensor | None]) -> ShadowMaps:
        """`forward`, with features to add to each of the backbone's levels."""
        image = without_grain(photo) if self.finish else photo
        features, log = self.backbone(image, guides), centred_log(image)
        small_log = F.avg_pool2d(log, STRIDE) / 2

        first_gain, logits, trust, confidence = self.first_pass(features)
        gain, steps = self.match_edges(small_log, first_gain, logits, trust, confidence)
        features, gain, offset, logits = self.second_pass(features, small_log, gain, logits, steps)
        gain = self.match_surfaces(features, image, gain, offset, logits)
        gain, offset, logits = self.add_detail(features, log, gain, offset, logits)
        scale, offset = self.gate(gain, offset, logits)

        refined = image[:0]
        if self.training:
            firsts = (x[:REFINER_BATCH] for x in (photo, scale, offset))
            refined = self.refiner.restore_downsampled(*firsts)
        result = photo * scale + offset
        return ShadowMaps(result, scale, offset, logits.sigmoid(), logits, first_gain, refined)

    def first_pass(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """A log gain, the matte's logits, and edge matching's trust and confidence."""
        outputs = contiguous_float(self.first(F.relu(features)))
        gain, logits, trust, confidence = outputs.split([3, 1, 1, len(REACHES)], 1)
        return gain * logits.sigmoid(), logits, trust.sigmoid(), confidence

    def match_edges(
        self, log: Tensor, gain: Tensor, logits: Tensor, trust: Tensor, confidence: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The gain, corrected by the colour steps left across the shadow's edge; and the steps."""
        matte = logits.sigmoid()
        steps = edge_steps(log + gain, matte.detach(), trust)
        shares = (confidence + CONFIDENCE_BIAS).sigmoid().split(1, 1)
        return gain + matte * sum(s * step for s, step in zip(shares, steps, strict=True)), steps

    def second_pass(
        self, features: Tensor, log: Tensor, gain: Tensor, logits: Tensor, steps: list[Tensor]
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """New features, gain, offset and logits, from a look at the image as relit so far."""
        seen = [COLOUR_SCALE * (log + gain), gain, logits.sigmoid()]
        seen += [STEP_SCALE * step for step in steps]
        x = F.relu(features + self.review(channels_last(torch.cat(seen, 1))))
        x = F.relu(self.mix(x + F.interpolate(self.up(self.down(x)), scale_factor=2)))
        more_gain, offset, more_logits = contiguous_float(self.second(x)).split([3, 3, 1], 1)
        return x, gain + more_gain, OFFSET_SCALE * offset, logits + more_logits

    def match_surfaces(
        self, features: Tensor, image: Tensor, gain: Tensor, offset: Tensor, logits: Tensor
    ) -> Tensor:
        """The gain, corrected by comparing shaded patches with lit ones that look alike."""
        relit = relight(F.avg_pool2d(image, STRIDE), gain) + offset
        matte = logits.sigmoid().detach()
        log = (relit + BLACK).clamp(min=DARKEST).log()
        return gain + matte * self.surfaces(features, log, matte)

    def add_detail(
        self, features: Tensor, log: Tensor, gain: Tensor, offset: Tensor, logits: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Gain, offset and logits at the size of `log`, with the image's own edges."""
        gain, offset, logits = (upsample(part, log) for part in (gain, offset, logits))
        seen = torch.cat([log + 2 * gain, gain.mean(1, keepdim=True)], 1)
        fine_gain, fine_logits = self.detail(features, seen).split([3, 1], 1)
        return gain + fine_gain, offset, logits + fine_logits

    def gate(self, gain: Tensor, offset: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The field's scale and offset, which are 1 and 0 far from any shadow."""
        gate = (logits + GATE_BIAS).sigmoid()
        scale = (gate * gain).clamp(*LOG_GAIN_LIMITS).exp()
        return scale, BLACK * (scale - 1) + gate * offset
