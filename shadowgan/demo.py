"""The demo's shadow tab."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import cv2
import gradio as gr
import numpy as np
from pydantic import BaseModel, Field

from shadowgan.remover import Remover
from shadowgan.result import LightField, Removal
from unshade.cli.plan import plan
from unshade.demo.jobs import Fraction, Point
from unshade.demo.pictures import data_url, overlay_url, size_of
from unshade.demo.tab import MAX_BATCH_FILES, Answer, Tab, Upload, download_link
from unshade.demo.workspace import Workspace
from unshade.errors import one_line
from unshade.photo.bands import resize_field
from unshade.photo.encoders.pdf import Page, encode_page, write_pdf
from unshade.photo.pixels import Photo, Pixels, as_type
from unshade.photo.preview import screen_copy

Results = Annotated[list[str], Field(min_length=1, max_length=MAX_BATCH_FILES)]
"""The paths that `batch_item` gave."""
MAX_BRUSH_POINTS = 10_000
FEATHER = 0.01
"""The width over which a kept area fades into the result, as a share of the photo's long side."""


@dataclass(frozen=True)
class Stroke:
    """A line of the brush. Its `width` is a share of the photo's long side."""

    tool: Literal["remove", "keep"]
    width: Annotated[float, Field(gt=0, le=0.25)]
    points: Annotated[tuple[Point, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Settings:
    strength: Fraction = 1.0
    page: bool = False
    strokes: tuple[Stroke, ...] = ()

    def __post_init__(self) -> None:
        if sum(len(stroke.points) for stroke in self.strokes) > MAX_BRUSH_POINTS:
            raise ValueError("that is more than the brush can hold; undo the last stroke")


class StoredPage(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """A compressed page that waits on disk for the rest of its PDF."""

    page: Page


def painted(strokes: tuple[Stroke, ...], tool: str, photo: Photo) -> Pixels | None:
    """Height x width uint8: 255 where `tool` was the last to paint. None if it never was."""
    height, width = photo.pixels.shape[:2]
    area = np.zeros((height, width), np.uint8)
    for stroke in strokes:
        line = np.int32(np.multiply([stroke.points[0], *stroke.points], (width, height)))
        thickness = max(1, round(stroke.width * max(height, width)))
        cv2.polylines(area, [line], False, 255 * (stroke.tool == tool), thickness)
    return area if area.any() else None


def mask_of(strokes: tuple[Stroke, ...], photo: Photo) -> Pixels | None:
    """Height x width uint8: 0 where the photo is to be kept, rising to 255 just outside."""
    kept = painted(strokes, "keep", photo)
    if kept is None:
        return None
    distance = cv2.distanceTransform(~kept, cv2.DIST_L2, 5)
    return as_type(distance / (FEATHER * max(kept.shape)), np.uint8)


def findings(result: Removal) -> Answer:
    return {"shadow_found": result.shadow_found, "page_found": result.page_found}


class ShadowTab(Tab):
    title = "Shadow removal"
    folder = Path(__file__).parent
    scripts = ("batch.js", "tab.js")

    def __init__(self, model: Remover, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.model = model
        self.light_field = workspace.cached(self._light_field)

    def _light_field(self, upload: Upload, strokes: tuple[Stroke, ...]) -> tuple[Photo, LightField]:
        """A screen-sized copy, and the field of the full-size photo with the strokes' hint."""
        photo = self.read(upload)
        screen = screen_copy(photo)
        return screen, self.model.light_field(photo, hint=painted(strokes, "remove", screen))

    def _result(self, upload: Upload, settings: Settings, full_size: bool) -> Removal:
        """A preview and its download come from the same field and the same mask."""
        hints = tuple(stroke for stroke in settings.strokes if stroke.tool == "remove")
        screen, field = self.light_field(upload, hints)
        photo = self.read(upload) if full_size else screen
        mask = mask_of(settings.strokes, screen)
        mask = None if mask is None else resize_field(mask[..., None], photo.pixels.shape)
        return field.apply(photo, settings.strength, mask, settings.page)

    def open(self, photo: Upload) -> Answer:
        return {"before": data_url(self.light_field(photo, ())[0])}

    def preview(self, photo: Upload, settings: Settings, overlay: bool) -> Answer:
        result = self._result(photo, settings, full_size=False)
        tint = overlay_url(result.matte) if overlay else None
        pictures = {"after": data_url(result.photo), "overlay": tint}
        return pictures | size_of(result.photo) | findings(result)

    def download(self, photo: Upload, settings: Settings) -> Answer:
        result = self._result(photo, settings, full_size=True)
        return download_link(result.save(self.result_path(photo, "_no_shadow")))

    def batch_item(self, photo: Upload, settings: Settings, kind: Literal["zip", "pdf"]) -> Answer:
        """One photo of a batch. Each is a job of its own, so other visitors' jobs get between."""
        result = self.model.remove(self.read(photo), settings.strength, page=settings.page)
        if kind == "pdf":
            path = self.workspace.new_folder() / "page.json"
            path.write_text(StoredPage(page=encode_page(result.photo)).model_dump_json())
        else:
            path = result.save(self.result_path(photo))
        return {"result": str(path)} | findings(result)

    def pack_zip(self, results: Results, left_out: list[str]) -> Answer:
        folder = self.workspace.new_folder()
        sources = [self.workspace.find(result) for result in results]
        with zipfile.ZipFile(folder / "no_shadows.zip", "w") as archive:
            for job in plan(sources, folder, lambda to, stem, suffix: [to / f"{stem}{suffix}"]):
                archive.write(job.source, job.outputs[0].name)
            if left_out:
                archive.writestr("left_out.txt", "".join(f"{one_line(x)}\n" for x in left_out))
        return download_link(folder / "no_shadows.zip")

    def pack_pdf(self, results: Results) -> Answer:
        sources = [self.workspace.find(result) for result in results]
        pages = (StoredPage.model_validate_json(source.read_bytes()).page for source in sources)
        return download_link(write_pdf(pages, self.workspace.new_folder() / "no_shadows.pdf"))

    def actions(self) -> list[Callable[..., Answer]]:
        return [
            self.open,
            self.preview,
            self.download,
            self.batch_item,
            self.pack_zip,
            self.pack_pdf,
        ]

    def remove_shadows(self, photo: Upload, strength: Fraction = 1.0, page: bool = False) -> str:
        """Remove the shadows from a photo, and return it at full size."""
        result = self.model.remove(self.read(photo), strength, page=page)
        return str(result.save(self.result_path(photo, "_no_shadow")))

    def build_api(self) -> None:
        strength = gr.Slider(0, 1, 1, label="strength", render=False)
        page = gr.Checkbox(False, label="page", render=False)
        self.endpoint(self.remove_shadows, [strength, page], "result")
