"""From a small shading field to full-size layers, files and edits."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import DTypeLike

from intrinsicgan import edits
from intrinsicgan.edits import Coat, Color, Points
from intrinsicgan.outputs import FORMATS, layer_paths
from intrinsicgan.selection.surface import SIDE, Selection, select_surface
from unshade.errors import UnshadeError
from unshade.photo.bands import in_bands
from unshade.photo.color import decode, encode
from unshade.photo.edited import EditedPhoto
from unshade.photo.mask import read_mask
from unshade.photo.pixels import Photo, Pixels, as_rgb, as_type
from unshade.photo.preview import notebook_png, screen_copy
from unshade.photo.read import Source, with_inputs
from unshade.photo.write import write_linear, write_photo
from unshade.threads import thread_count

DARK = 1e-3
"""Added to linear grey before its logarithm, to keep noise in the blacks out of the shading."""
DIMMEST = 1e-5
Band = Callable[[slice, Pixels, Pixels], Sequence[Pixels]]
"""From a band's rows, albedo and shading to some linear images."""


@dataclass(frozen=True)
class ShadingField:
    """Small maps. At full size, `share` of the detail that `log_grey` lacks joins the shading."""

    log_shading: Pixels
    share: Pixels
    log_grey: Pixels

    def split(self, pixels: Pixels, work: Callable[[slice, Pixels, Pixels], object]) -> None:
        """Call `work(rows, albedo, shading)` for each band: `layers.split`, but in place."""
        channels = pixels.shape[2]

        def band(rows: slice, share: Pixels, coarse: Pixels, *logs: Pixels) -> None:
            # Planes, not pixels: NumPy is slow across an axis of three.
            linear = np.stack([decode(plane) for plane in cv2.split(pixels[rows])])
            detail = np.log(linear.sum(0) * np.float32(1 / channels) + np.float32(DARK))
            detail -= coarse[..., 0]
            detail *= share[..., 0]
            shading = np.stack([log[..., 0] for log in logs] * (channels // len(logs)))
            shading += detail
            np.exp(shading, out=shading)
            shading += DIMMEST
            linear /= shading
            excess = linear.max(0, initial=1)
            linear /= excess
            shading *= excess
            work(rows, *(np.atleast_3d(cv2.merge(list(x))) for x in (linear, shading)))

        in_bands(pixels.shape, (self.share, self.log_grey, *cv2.split(self.log_shading)), band)


class Decomposition:
    """The layers of one photo. Each full-size array is made when it is first asked for."""

    def __init__(self, photo: Photo, field: ShadingField) -> None:
        self.photo, self.field = photo, field

    def _render(
        self, band: Band, count: int, dtype: DTypeLike, linear: bool = False
    ) -> list[Pixels]:
        images = [np.empty(self.photo.pixels.shape, dtype) for _ in range(count)]

        def store(rows: slice, albedo: Pixels, shading: Pixels) -> None:
            for image, values in zip(images, band(rows, albedo, shading), strict=True):
                image[rows] = values if linear else encode(values, dtype)

        self.field.split(self.photo.pixels, store)
        return images

    @cached_property
    def _layers(self) -> list[Pixels]:
        return [
            as_rgb(x) for x in self._render(lambda _, *layers: layers, 2, np.float32, linear=True)
        ]

    @property
    def albedo(self) -> Pixels:
        """Height x width x 3 float32 in [0, 1], in linear light."""
        return self._layers[0]

    @property
    def shading(self) -> Pixels:
        """Height x width x 3 float32 above 0, in linear light. Strong light exceeds 1."""
        return self._layers[1]

    @cached_property
    def shading_white(self) -> float:
        """The shading that PNG files show as white: 1, or more if the photo's light would clip."""
        return max(1.0, float(np.exp(np.percentile(self.field.log_shading[::3, ::3], 99.5))))

    def pictures(self, dtype: DTypeLike = np.uint8) -> list[Photo]:
        """Albedo and shading for viewing: sRGB, with the photo's alpha and camera data."""
        dim = np.float32(1 / self.shading_white)
        layers = self._render(lambda _, albedo, shading: (albedo, shading * dim), 2, dtype)
        return [replace(self.photo, pixels=pixels) for pixels in layers]

    def save(
        self, folder: str | os.PathLike[str], format: str = "png", stem: str | None = None
    ) -> list[Path]:
        """Write STEM_albedo and STEM_shading as "png", "png16" or linear "exr"."""
        if format not in FORMATS:
            raise UnshadeError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
        stem = stem or (self.photo.path.stem if self.photo.path else "photo")
        return self.write(layer_paths(Path(folder), stem, format), format)

    def write(self, paths: Sequence[Path | None], format: str) -> list[Path]:
        """Write albedo and shading to these two paths, leaving out a layer whose path is None."""
        if format == "exr":
            photos = [replace(self.photo, pixels=layer) for layer in self._layers]
        else:
            photos = self.pictures(np.uint16 if format == "png16" else np.uint8)
        write = write_linear if format == "exr" else write_photo
        wanted = [(photo, path) for photo, path in zip(photos, paths, strict=True) if path]
        with ThreadPoolExecutor(thread_count()) as pool:
            return list(pool.map(lambda job: write(*job), wanted))

    def relight(self, lighting: float = 0.5) -> EditedPhoto:
        """The photo with `lighting` of its light and shade: 1 is as shot, 0 is evenly lit."""
        return self.edit(lighting)

    def _selection(self, where: Source | Points, exclude: Points, tolerance: float) -> Selection:
        if not 0 <= tolerance <= 1:
            raise UnshadeError(f"the tolerance must be from 0 to 1, not {tolerance}")
        small, shape = self._small, self.photo.pixels.shape
        excluded = edits.scale_points(exclude, shape, small.albedo.shape)
        if edits.is_points(where, shape):
            if not (included := edits.scale_points(where, shape, small.albedo.shape)):
                raise UnshadeError("give at least one point to select")
            return select_surface(small.albedo, small.shading, included, excluded, tolerance)
        mask = read_mask(cast(Source, where), self.photo)
        if excluded:
            mask = as_type(mask, np.float32) * (1 - self.select(exclude, (), tolerance)[..., None])
        return Selection(mask)

    @cached_property
    def _small(self) -> "Decomposition":
        return Decomposition(screen_copy(self.photo, SIDE), self.field)

    def select(
        self, where: Source | Points, exclude: Points = (), tolerance: float = 0.5
    ) -> Pixels:
        """Height x width float32: 1 on the surfaces at `where`, 0 elsewhere, soft on their edges.

        `where` is an (x, y) pixel, several of them, or a mask. The surfaces at the pixels in
        `exclude` are left out. A higher `tolerance`, from 0 to 1, crosses stronger edges.
        """
        selection, pixels = self._selection(where, exclude, tolerance), self.photo.pixels
        cover, mask = selection.cover_for(pixels.shape), np.empty(pixels.shape[:2], np.float32)

        def band(rows: slice) -> None:
            mask[rows] = selection.matte(cover, rows, as_rgb(decode(pixels[rows])))[0][..., 0]

        in_bands(pixels.shape, (), band)
        return mask

    def coat(
        self, where: Source | Points, color: Color, exclude: Points = (), tolerance: float = 0.5
    ) -> Coat:
        """One repainting of what `select` gives, for `edit`. It fits this photo at any size."""
        coat = Coat.on(self._selection(where, exclude, tolerance), self._small.albedo, color)
        return replace(coat, files=with_inputs(self.photo, cast(Source, where)).inputs)

    def recolor(
        self, where: Source | Points, color: Color, exclude: Points = (), tolerance: float = 0.5
    ) -> EditedPhoto:
        """Repaint what `select` gives. Its shading and grain stay."""
        return self.edit(1.0, [self.coat(where, color, exclude, tolerance)])

    def edit(self, lighting: float = 1.0, coats: Sequence[Coat] = ()) -> EditedPhoto:
        """Several edits in one pass."""
        if not 0 <= lighting <= 1:
            raise UnshadeError(f"the lighting must be from 0 to 1, not {lighting}")
        pixels = self.photo.pixels
        if coats and pixels.shape[2] == 1:
            coloured = Decomposition(replace(self.photo, pixels=as_rgb(pixels)), self.field)
            return coloured.edit(lighting, coats)
        # Even light at the level of the photo's brighter parts, so that nothing gets much darker.
        even = min(1.0, float(np.exp(np.percentile(self.field.log_shading[::3, ::3], 80))))
        covers = [coat.selection.cover_for(pixels.shape) for coat in coats]

        def band(rows: slice, albedo: Pixels, shading: Pixels) -> list[Pixels]:
            painted = edits.paint(albedo, shading, rows, coats, covers)
            return [painted * shading ** np.float32(lighting) * np.float32(even ** (1 - lighting))]

        (edited,) = self._render(band, 1, pixels.dtype)
        masks = [file for coat in coats for file in coat.files]
        return EditedPhoto(with_inputs(replace(self.photo, pixels=edited), *masks))

    def _repr_png_(self) -> bytes:
        return notebook_png(*Decomposition(screen_copy(self.photo), self.field).pictures())
