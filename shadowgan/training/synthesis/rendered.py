"""Pairs made from traced scenes, in which things cast their true shadows."""

import cv2
import numpy as np

from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis import paint
from unshade.synthesis.augment import Rng, Texture, blend, log_uniform, smooth_noise, spread
from unshade.synthesis.shade import light_left
from unshade.synthesis.views import View, softened


def is_sunny(view: View) -> bool:
    """Whether it is in the open air, with enough sunlight to show what its shadows hide."""
    sun, full = (
        np.square(view.buffers[role][::8, ::8, 0] / 65535) for role in ("lights", "sunlit")
    )
    return bool(np.minimum(sun, full).sum() > 0.2 * full.sum() > 0.001 * full.size)


def rendered_pair(
    rng: Rng, view: View, side: int, tile: Texture, ground: Texture, backdrop: Pixels
) -> list[Pixels]:
    """A scene with and without its cast shadows. One that is not sunny has none."""
    surfaces = view.buffers["surfaces"]
    lights, sunlit = (as_type(view.buffers[role], np.float32) for role in ("lights", "sunlit"))
    ambient, full = np.square(lights[..., 2]), np.square(sunlit[..., 0]) * is_sunny(view)
    sun = np.minimum(np.square(lights[..., 0]), full)
    ambient = ambient / (np.percentile(ambient[::6, ::6], 85) + 1e-4)
    ambient += rng.uniform(0, 0.8) * (1 - ambient)
    left = light_left(rng, np.ones_like(sun), rng.random() < 0.8)
    # Light that the ground throws back keeps a thing's far side from going black.
    ambient *= 1 + (surfaces[..., 2] >= paint.PROPS) * np.float32(
        log_uniform(rng, 0.01, 0.15) / left[::8, ::8].mean()
    )
    skylight = left * spread(ambient)
    strength = (1 - left) / np.float32(np.percentile(full[::6, ::6], 85) + 0.03)
    albedo = paint.paint(rng, surfaces, tile, view.buffers["colours"], ground)
    wear = [rng.uniform(0, 0.13) * smooth_noise(rng, len(sun), n) for n in (14, len(sun) // 2)]
    albedo *= spread(np.exp(wear[0] + wear[1]))  # Nothing real is as clean as a render.
    pair = [albedo * (skylight + strength * spread(x)) for x in (sun, full)]
    exposure = log_uniform(rng, 0.4, 0.95) / (np.percentile(pair[1][::6, ::6], 96) + 1e-4)
    *pair, solid = softened(rng, side, *pair, (surfaces[..., 2] > 0).astype(np.float32))
    toe = rng.uniform(0, 0.25)

    def photographed(linear: Pixels) -> Pixels:
        image = cv2.pow(linear * np.float32(exposure) + 1e-6, 1 / 2.2)
        image *= (1 + toe) * image / (image + toe)
        return blend(backdrop, image.clip(0, 1), solid)

    return [photographed(x) for x in pair]
