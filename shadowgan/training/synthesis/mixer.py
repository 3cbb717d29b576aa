"""The default preset's examples: real pairs, and what sunlit pavement alone does not teach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from shadowgan.training.synthesis import labels, lighting, objects, unlit
from shadowgan.training.synthesis.rendered import is_sunny, rendered_pair
from unshade.evaluation.shadows import shadow_mask
from unshade.photo.pixels import Pixels, as_type
from unshade.synthesis.augment import (
    Rng,
    blend,
    log_uniform,
    random_shapes,
    scale_channels,
    smooth_noise,
    tint,
)
from unshade.synthesis.pages import on_desk, random_desk, random_page
from unshade.synthesis.paint import TILE
from unshade.synthesis.shade import dappled_matte, penumbra, random_matte
from unshade.synthesis.views import View

MASKED_SHARE = 0.38
"""Of the examples, those made from photos with masks, if there are any."""
DISGUISED_SHARE = 0.11
"""Of the others, those that are a shadow with a hint and paint without one."""


@dataclass(frozen=True)
class Mixer:
    """Makes one input and its target. Each callable gives a new random draw from the data."""

    rng: Rng
    side: int
    pair: Callable[[], list[Pixels]]
    ground: Callable[..., Pixels]
    """The target of a pair: nearly always a floor or a wall. It may be given another side."""
    texture: Callable[..., Pixels]
    """That, or a view of a photo."""
    render: Callable[[], View] | None
    photo: Callable[[], Pixels] | None
    """A whole photo with no shadow to remove."""
    cutout: Callable[[], Pixels] | None
    masked: Callable[[], list[Pixels]] | None
    """A view of a mask, of its photo and, if that has one, of its roughly relit twin."""

    def example(self) -> labels.Labelled:
        if self.masked and self._chance(MASKED_SHARE):
            return self._photo_with_mask(*self.masked())
        if self._chance(DISGUISED_SHARE):
            return self._disguised()
        shares = {
            self._real: 0.55,
            self._scene: 0.11,
            self._street: 0.04,
            self._traced: 0.12 if self.render else 0.03,
            self._page: 0.28,
            self._unlit: 0.1,
        }
        chances = np.array([*shares.values()])
        return labels.from_pair(
            *[*shares][self.rng.choice(len(shares), p=chances / chances.sum())]()
        )

    def _chance(self, share: float) -> bool:
        return self.rng.random() < share

    def _things(self, most: int, horizon: float = 0.0) -> tuple[list[objects.Thing], Pixels]:
        """Some objects, and the shape of the shadows that one sun would give them."""
        rng, things, shade = self.rng, [], np.zeros((self.side, self.side), np.float32)
        sun = np.array([rng.normal(0, 1), rng.choice([-1, 1]) * log_uniform(rng, 0.15, 1.8)])
        for _ in range(rng.integers(1, most + 1)):
            if self.cutout and self._chance(0.78):
                thing, shape = objects.stand(rng, self.cutout(), self.side, sun, horizon)
                shade = np.maximum(shade, shape)
            else:
                thing = objects.made_up_thing(rng, self.side, self.texture)
            things.append(thing)
        return things, shade

    def _clutter(self, share: float, shadow: Pixels) -> list[objects.Thing]:
        """In `share` of cases, things to put before a real shadow: anywhere, or touching it."""
        if not self._chance(share):
            return []
        if self.cutout is None or self._chance(0.4):
            return self._things(2)[0]
        count = self.rng.integers(1, 4)
        return [objects.touching(self.rng, self.cutout(), shadow) for _ in range(count)]

    def _receding(self, image: Pixels, horizon: float) -> Pixels:
        """A view from above, as ground that runs back to `horizon`, a share of the height."""
        side = self.side
        corners = side * np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
        seen = side * np.array([[0, horizon], [1, horizon], [1 + horizon, 1], [-horizon, 1]])
        warp = cv2.getPerspectiveTransform(corners, seen.astype(np.float32))
        return cv2.warpPerspective(image, warp, (side, side), borderMode=cv2.BORDER_REFLECT)

    def _dappled_ground(self) -> Pixels:
        """The shade of trees, across the foot of the frame."""
        horizon, down = self.rng.uniform(0.4, 0.75), np.linspace(0, 1, self.side, dtype=np.float32)
        matte = self._receding(dappled_matte(self.rng, self.side), horizon)
        return matte * (20 * (down[:, None] - horizon)).clip(0, 1)

    def _matte(self, softest: float, dappled: float) -> Pixels:
        if self._chance(dappled):
            return dappled_matte(self.rng, self.side)
        if self.masked and self._chance(0.2) and (shape := self.masked()[0]).mean() > 0.05:
            return penumbra(self.rng, (shape > 0.5).astype(np.float32), softest)
        if self._chance(0.35):
            return lighting.real_matte(*self.pair())
        return random_matte(self.rng, self.side, softest)

    def _marked(self, share: float, *images: Pixels) -> list[Pixels]:
        return objects.add_markings(self.rng, [*images]) if self._chance(share) else [*images]

    def _reshaded(self, image: Pixels, target: Pixels) -> Pixels:
        """A real shadow: most often as it is, else deeper, lighter or crushed."""
        if self._chance(0.35):
            image = lighting.restyle_shadow(self.rng, image, target)
        return lighting.crush_shadow(self.rng, image, target) if self._chance(0.2) else image

    def _photo_with_mask(self, mask: Pixels, *photos: Pixels) -> labels.Labelled:
        """The photo as it is or, most often if it has little shade, under a made-up shadow."""
        if len(photos) == 2 and self._chance(0.1):
            mask, photos = mask / 2, photos[1:]  # A trace of the shadow may be left.
        elif len(photos) == 2:
            photos = self._reshaded(*photos), photos[1]
        things = self._clutter(0.2, mask)
        for _, cover in things:
            mask = mask * (1 - cover)
        photo, *twin = lighting.other_camera(self.rng, [objects.paste(x, things) for x in photos])
        if twin:
            return labels.from_twin(photo, mask, *twin)
        if not self._chance(0.55 if (mask > 0.5).mean() < 0.01 else 0.06):
            return labels.from_mask(photo, mask)
        outdoors = self._chance(0.6)
        matte = (
            self._dappled_ground() if outdoors and self._chance(0.3) else self._matte(0.045, 0.1)
        )
        shadowed = lighting.cast_shadow(self.rng, photo, matte, outdoors)
        return labels.from_mask(photo, mask, shadowed)

    def _disguised(self) -> labels.Labelled:
        """A shadow that passes for print or paint, and the hint that alone gives it away."""
        rng, side = self.rng, self.side
        if self._chance(0.4):
            target = random_page(rng, side, self.texture)
        else:
            target = objects.plain_wall(rng, self.ground()) if self._chance(0.4) else self.texture()
        if not (boxed := self._chance(0.75)):
            shape = random_shapes(rng, side, rng.uniform(0.5, 1.3))
        else:
            shape, (y, x) = np.zeros((side, side), np.float32), rng.integers(side, size=2)
            rows, columns = rng.integers(side // 16, side // 2, 2)
            shape[max(y - rows, 0) : y + rows, max(x - columns, 0) : x + columns] = 1
        left = np.minimum(rng.uniform(0.15, 0.8) * tint(rng, rng.choice([0, 0.1])), 0.9)
        image = blend(target, scale_channels(target, left), shape)
        if boxed and self._chance(0.6):  # With no hint, the same box is paint.
            return labels.from_pair(image, image)
        made = labels.from_pair(image, target)
        return made._replace(hint=labels.random_hint(rng, shape))

    def _unlit(self) -> list[Pixels]:
        """Darkness that is no shadow: a blank frame, the night, a drawing or a product photo."""
        rng, side, kind = self.rng, self.side, self.rng.random()
        if kind < 0.15:
            image = unlit.points_of_light(rng, side)
        elif kind < 0.35:
            image = unlit.flat_drawing(rng, side)
        elif kind < 0.6:
            white = np.full((side, side, 3), min(rng.uniform(0.8, 1.1), 1), np.float32)
            (image,) = lighting.other_camera(rng, [objects.paste(white, self._things(5)[0])])
        else:
            image = unlit.plain_backdrop(rng, side)
            image = objects.paste(image, self._things(3)[0]) if self._chance(0.35) else image
        return [image, image]

    def _real(self) -> list[Pixels]:
        image, target = self.pair()
        image = self._reshaded(image, target)
        things = self._clutter(0.25, shadow_mask(image, target))
        pair = [objects.paste(x, things) for x in self._marked(0.2, image, target)]
        return lighting.other_camera(self.rng, pair)

    def _scene(self) -> list[Pixels]:
        """A shadow that falls across everything, or none."""
        rng, wall = self.rng, self._chance(0.2)
        surface = objects.plain_wall(rng, self.ground()) if wall else self.texture()
        things = self._things(2)[0] if self._chance(0.35) else []
        things += [objects.sky(rng, self.side)] if self._chance(0.08) else []
        (surface,) = self._marked(0.25, surface)
        (target,) = lighting.other_camera(rng, [objects.paste(surface, things)])
        if self._chance(0.22):
            return [target, target]
        outdoors = self._chance(0.3 if wall else 0.85)
        matte = self._matte(0.035, 0.1) if outdoors else self._matte(0.05, 0)
        return [lighting.cast_shadow(rng, target, matte, outdoors), target]

    def _beyond(self) -> Pixels:
        """What lies beyond the ground: a photo, or a sky."""
        rng, side = self.rng, self.side
        if self.photo is None:
            return objects.sky(rng, side)[0]
        photo = cv2.resize(cv2.resize(self.photo(), (2 * side, 2 * side)), (side, side))
        return as_type(cv2.flip(photo, 1) if self._chance(0.5) else photo, np.float32)

    def _distance(self, horizon: float) -> objects.Thing:
        rng, side = self.rng, self.side
        line = side * (horizon + rng.uniform(0, 0.05) * smooth_noise(rng, side, 4)[0])
        return self._beyond(), (line - np.arange(side, dtype=np.float32)[:, None]).clip(0, 1)

    def _street(self) -> list[Pixels]:
        """Objects that stand on receding ground, which alone is in their shadows."""
        rng = self.rng
        horizon = rng.uniform(0.2, 0.65) if self._chance(0.6) else 0.0
        receding = partial(self._receding, horizon=horizon)
        things, shade = self._things(4, horizon)
        matte = penumbra(rng, shade, 0.008)
        if self._chance(0.6):
            matte = np.maximum(matte, receding(self._matte(0.015, 0.45)))
        (ground,) = lighting.other_camera(rng, [receding(*self._marked(0.3, self.ground()))])
        things = [self._distance(horizon), *things] if horizon else things
        shaded = lighting.cast_shadow(rng, ground, matte, True)
        return [objects.paste(x, things) for x in (shaded, ground)]

    def _traced(self) -> list[Pixels]:
        """A rendered scene, most often one in the sun; or a drawn street, if there is none."""
        if self.render is None:
            return self._street()
        for _ in range(4):
            if is_sunny(view := self.render()):
                break
        backdrop = objects.sky(self.rng, self.side)[0] if self._chance(0.4) else self._beyond()
        tile, ground = partial(self.texture, TILE), partial(self.ground, TILE)
        pair = rendered_pair(self.rng, view, self.side, tile, ground, backdrop.clip(0, 1))
        return lighting.other_camera(self.rng, pair)

    def _page(self) -> list[Pixels]:
        """A page, alone or on a desk. Its shadow may cross the desk too, or end with the paper."""
        rng, paper_only = self.rng, self._chance(0.3)
        page = random_page(rng, self.side, self.texture, desk=0 if paper_only else 0.25)
        image = target = lighting.sloping_light(rng, page)
        if self._chance(0.88):
            image = lighting.cast_shadow(rng, target, self._matte(0.08, 0), False)
            if self._chance(0.35):
                faint = rng.uniform(0.2, 0.7) * self._matte(0.08, 0)
                image = lighting.cast_shadow(rng, image, faint, False)
            image = lighting.uneven_light(rng, image) if self._chance(0.5) else image
        if paper_only:
            return on_desk(rng, [image, target], random_desk(rng, self.ground))
        return [image, target]
