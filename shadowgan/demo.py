"""The demo's shadow tab."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from shadowgan.model import ShadowGAN
from shadowgan.result import LightField, check_strength
from unshade.cli.plan import plan
from unshade.demo.tab import LIVE, NO_DOWNLOAD, PRIVATE, VIEW, Tab, as_text, readable
from unshade.demo.workspace import Workspace
from unshade.errors import UnshadeError
from unshade.photo.bands import resize_field
from unshade.photo.pixels import Photo, Pixels, as_type
from unshade.photo.preview import screen_copy

MOST_FILES = 100
PROGRESS = gr.Progress()
WEAKNESS = (
    "Best on shadows cast on the ground, on walls and on pages. It can leave a thin rim, miss "
    "the shade of leaves and lighten dark things. It was not trained on faces."
)


@dataclass(frozen=True)
class Visit:
    upload: Path
    preview: Photo
    field: LightField
    mask: Pixels | None = None

    def mask_for(self, photo: Photo) -> Pixels | None:
        return None if self.mask is None else resize_field(self.mask, photo.pixels.shape)


class ShadowTab(Tab):
    def __init__(self, model: ShadowGAN, workspace: Workspace) -> None:
        super().__init__(workspace, Path(__file__).parent / "examples")
        self.model = model

    @readable
    def remove_shadows(self, photo: str, strength: float = 1.0) -> str:
        """Remove the shadows from a photo, and return it at full size."""
        result = self.model.remove(self.read(photo), strength)
        return str(result.save(self.result_path(Path(photo), "no_shadow")))

    @readable
    def open(self, upload: dict[str, Any] | None) -> tuple[Any, ...]:
        if not upload:
            return None, None, None
        photo = self.read(upload["path"])
        visit = Visit(Path(upload["path"]), screen_copy(photo), self.model.light_field(photo))
        matte = as_type(resize_field(visit.field.matte, visit.preview.pixels.shape), np.uint8)
        canvas: dict[str, Any] = {
            "background": self.show(visit.preview),
            "layers": [],
            "composite": None,
        }
        return visit, self.show(Photo(matte)), canvas

    @readable
    def preview(self, visit: Visit | None, strength: float) -> tuple[Any, Any]:
        if visit is None:
            return None, gr.update(**NO_DOWNLOAD)
        check_strength(strength)
        after = visit.field.apply(visit.preview, strength, visit.mask_for(visit.preview))
        return (self.show(visit.preview), self.show(after.photo)), gr.update(**NO_DOWNLOAD)

    @readable
    def full_size(self, visit: Visit | None, strength: float) -> Any:
        if visit is None:
            return gr.update(**NO_DOWNLOAD)
        photo = self.read(visit.upload)
        result = visit.field.apply(photo, strength, visit.mask_for(photo))
        path = result.save(self.result_path(visit.upload, "no_shadow"))
        return gr.update(value=str(path), interactive=True)

    def use_brush(self, visit: Visit | None, canvas: dict[str, Any] | None) -> Visit | None:
        strokes = [layer[..., 3] for layer in canvas["layers"]] if canvas else []
        if visit is None or not any(stroke.any() for stroke in strokes):
            raise gr.Error("Paint over a shadow first.", print_exception=False)
        return replace(visit, mask=np.max(strokes, axis=0).astype(bool) * np.uint8(255))

    @readable
    def zip_many(
        self, uploads: list[str] | None, strength: float, progress: gr.Progress = PROGRESS
    ) -> str | None:
        if not uploads:
            return None
        if len(uploads) > MOST_FILES:
            raise UnshadeError(
                f"That is {len(uploads)} files; the limit is {MOST_FILES} at a time."
            )
        folder = self.workspace.new_folder()
        jobs = plan(
            [*map(Path, uploads)], folder, lambda to, stem, suffix: [to / f"{stem}{suffix}"]
        )
        with zipfile.ZipFile(folder / "no_shadows.zip", "w") as archive:
            for job in progress.tqdm(jobs, unit="photos"):
                try:
                    path = self.model.remove(self.read(job.source), strength).save(job.outputs[0])
                except UnshadeError as error:
                    gr.Warning(as_text(f"Left out {error}"), duration=None)
                    continue
                archive.write(path, path.name)
                path.unlink()
            return archive.filename if archive.filelist else None

    def build(self) -> None:
        visit = self.state()
        with gr.Row():
            with gr.Column(scale=1, min_width=280):
                photo = self.photo_input("shadow")
            with gr.Column(scale=2, min_width=280):
                slider = gr.ImageSlider(
                    label="Before and after", elem_id="shadow-result", max_height=560, **VIEW
                )
                strength = gr.Slider(0, 1, 1, step=0.05, label="Strength", elem_id="strength")
                download = gr.DownloadButton(
                    "Download at full size", variant="primary", interactive=False
                )
        gr.Markdown(WEAKNESS)
        with gr.Accordion("See the shadow that was found", open=False):
            matte = gr.Image(label="Shadow found", height=420, elem_id="matte", **VIEW)
        with gr.Accordion("Remove only some shadows", open=False):
            canvas = gr.ImageEditor(
                label="Paint over the shadows to remove",
                sources=(),
                transforms=(),
                layers=False,
                brush=gr.Brush(40, ["#ff2d75"], color_mode="fixed"),
                format="png",
                buttons=[],
                height=480,
                elem_id="brush",
            )
            with gr.Row():
                painted, everywhere = (
                    gr.Button("Remove where I painted"),
                    gr.Button("Remove everywhere"),
                )
        with gr.Accordion("Many photos at once", open=False), gr.Row():
            many = gr.File(
                label=f"Up to {MOST_FILES} photos", file_count="multiple", elem_id="many"
            )
            archive = gr.File(label="Results", interactive=False, elem_id="archive")

        uploaded = self.on_upload(photo, self.open, [visit, matte, canvas])
        brushed = painted.click(self.use_brush, [visit, canvas], visit, **PRIVATE)
        cleared = everywhere.click(
            lambda now: now and replace(now, mask=None), visit, visit, **PRIVATE
        )
        for change in (*uploaded, brushed.success, cleared.success, strength.change):
            shown = change(self.preview, [visit, strength], [slider, download], **LIVE)
            shown.success(self.full_size, [visit, strength], download, **LIVE)
        many.change(self.zip_many, [many, strength], archive, **PRIVATE)

        file = gr.File(label="photo", visible=False)
        gr.Button(visible=False).click(
            self.remove_shadows,
            [file, strength],
            gr.File(visible=False),
            api_name="remove_shadows",
            concurrency_id="work",
        )
