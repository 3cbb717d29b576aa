"""The demo's intrinsic decomposition tab."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import gradio as gr
from pydantic import Field

from intrinsicgan.decomposer import Decomposer
from intrinsicgan.edits import Coat
from intrinsicgan.outputs import FORMATS, LAYERS, layer_paths
from intrinsicgan.result import Decomposition
from unshade.demo.jobs import Fraction, Point
from unshade.demo.pictures import data_url, overlay_url, size_of
from unshade.demo.tab import Answer, Tab, Upload, download_link
from unshade.demo.workspace import Workspace
from unshade.photo.edited import EditedPhoto
from unshade.photo.preview import in_srgb, screen_copy

Format = Literal["png", "png16", "exr"]
Points = Annotated[tuple[Point, ...], Field(max_length=50)]
PREVIEW_SIDE = 1024
MAX_SURFACES = 20


@dataclass(frozen=True)
class Surface:
    """What to repaint: the surfaces at `points`, but not those at `exclude`."""

    points: Points
    exclude: Points
    tolerance: Fraction
    color: str

    def selection(self, parts: Decomposition) -> dict[str, Any]:
        """The arguments that `parts.select` and `parts.coat` share."""
        height, width = parts.photo.pixels.shape[:2]
        where, exclude = (
            [(min(int(x * width), width - 1), min(int(y * height), height - 1)) for x, y in points]
            for points in (self.points, self.exclude)
        )
        return {"where": where, "exclude": exclude, "tolerance": self.tolerance}


@dataclass(frozen=True)
class Settings:
    lighting: Fraction
    surfaces: Annotated[list[Surface], Field(max_length=MAX_SURFACES)]


class IntrinsicTab(Tab):
    title = "Intrinsic decomposition"
    folder = Path(__file__).parent

    def __init__(self, model: Decomposer, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.model = model
        self.screen_sized = workspace.cached(self._screen_sized)
        self.coat = workspace.cached(self._coat, 2 * MAX_SURFACES)

    def _screen_sized(self, upload: Upload) -> Decomposition:
        parts = self.model.decompose(self.read(upload))
        return Decomposition(screen_copy(parts.photo, PREVIEW_SIDE), parts.field)

    def _full_size(self, upload: Upload) -> Decomposition:
        return Decomposition(in_srgb(self.read(upload)), self.screen_sized(upload).field)

    def _coat(self, upload: Upload, surface: Surface) -> Coat:
        parts = self.screen_sized(upload)
        return parts.coat(color=surface.color, **surface.selection(parts))

    def _edit(self, parts: Decomposition, upload: Upload, settings: Settings) -> EditedPhoto:
        """A preview and its download get the very same coats."""
        coats = [self.coat(upload, surface) for surface in settings.surfaces if surface.points]
        return parts.edit(settings.lighting, coats)

    def open(self, photo: Upload) -> Answer:
        parts = self.screen_sized(photo)
        pictures = dict(zip(LAYERS, map(data_url, parts.pictures()), strict=True))
        return pictures | {"shading_white": parts.shading_white}

    def preview(self, photo: Upload, settings: Settings, overlay: bool) -> Answer:
        """The edit, and with `overlay`, the extent of the last surface."""
        parts, tint = self.screen_sized(photo), None
        if overlay and settings.surfaces and settings.surfaces[-1].points:
            tint = overlay_url(parts.select(**settings.surfaces[-1].selection(parts)))
        edited = self._edit(parts, photo, settings)
        return size_of(parts.photo) | {"edited": data_url(edited.photo), "overlay": tint}

    def download(self, photo: Upload, settings: Settings) -> Answer:
        edited = self._edit(self._full_size(photo), photo, settings)
        return download_link(edited.save(self.result_path(photo, "_edited")))

    def download_layer(
        self, photo: Upload, layer: Literal["albedo", "shading"], format: Format
    ) -> Answer:
        name = self.result_path(photo)
        paths = zip(LAYERS, layer_paths(name.parent, name.stem, format), strict=True)
        wanted = [path if each == layer else None for each, path in paths]
        return download_link(*self._full_size(photo).write(wanted, format))

    def actions(self) -> list[Callable[..., Answer]]:
        return [self.open, self.preview, self.download, self.download_layer]

    def decompose(self, photo: Upload, format: Format = "png") -> list[str]:
        """Split a photo into albedo and shading, at full size."""
        parts = self.model.decompose(self.read(photo))
        return [str(path) for path in parts.save(self.workspace.new_folder(), format)]

    def build_api(self) -> None:
        format = gr.Radio([*FORMATS], value="png", label="format", render=False)
        self.endpoint(self.decompose, [format], *LAYERS)
