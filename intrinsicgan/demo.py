"""The demo's intrinsic decomposition tab."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gradio as gr

from intrinsicgan.edits import Coat, Color
from intrinsicgan.model import IntrinsicGAN
from intrinsicgan.result import Decomposition
from unshade.demo.tab import LIVE, NO_DOWNLOAD, PRIVATE, VIEW, Tab, readable
from unshade.demo.workspace import Workspace
from unshade.photo.preview import in_srgb, screen_copy

MOST_COATS = 20
WEAKNESS = (
    "Best on matte surfaces. Deep shadows and highlights leave traces in the albedo, coloured "
    "light can be taken for paint, and glass, metal, lamps and sky have no true albedo."
)


@dataclass(frozen=True)
class Visit:
    upload: Path
    preview: Decomposition
    coats: tuple[Coat, ...] = ()


def picked(colour: str) -> Color:
    """The colour picker gives hex, or `rgba(...)` with fractions that CSS parsers refuse."""
    if match := re.match(r"rgba?\(([\d.]+), *([\d.]+), *([\d.]+)", colour or ""):
        red, green, blue = (round(float(level)) for level in match.groups())
        return red, green, blue
    return colour


class IntrinsicTab(Tab):
    def __init__(self, model: IntrinsicGAN, workspace: Workspace) -> None:
        super().__init__(workspace, Path(__file__).parent / "examples")
        self.model = model

    def _full_size(self, visit: Visit) -> Decomposition:
        return Decomposition(in_srgb(self.read(visit.upload)), visit.preview.field)

    @readable
    def decompose(self, photo: str, format: str = "png") -> list[str]:
        """Split a photo into albedo and shading, at full size."""
        parts = self.model.decompose(self.read(photo))
        return [str(path) for path in parts.save(self.workspace.new_folder(), format)]

    @readable
    def open(self, upload: dict[str, Any] | None) -> tuple[Any, ...]:
        if not upload:
            return None, None, None
        parts = self.model.decompose(self.read(upload["path"]))
        preview = Decomposition(screen_copy(parts.photo, 1024), parts.field)
        return Visit(Path(upload["path"]), preview), *map(self.show, preview.pictures())

    @readable
    def layer_files(self, visit: Visit | None, format: str) -> list[str] | None:
        if visit is None:
            return None
        return [
            str(path) for path in self._full_size(visit).save(self.workspace.new_folder(), format)
        ]

    @readable
    def preview(self, visit: Visit | None, lighting: float) -> tuple[str | None, Any]:
        shown = self.show(visit.preview.edit(lighting, visit.coats).photo) if visit else None
        return shown, gr.update(**NO_DOWNLOAD)

    @readable
    def edited_file(self, visit: Visit | None, lighting: float) -> Any:
        if visit is None or (lighting == 1 and not visit.coats):
            return gr.update(**NO_DOWNLOAD)
        path = self.result_path(visit.upload, "edited")
        self._full_size(visit).edit(lighting, visit.coats).save(path)
        return gr.update(value=str(path), interactive=True)

    @readable
    def repaint(self, visit: Visit | None, colour: str, click: gr.SelectData) -> Visit | None:
        if visit is None:
            return None
        if len(visit.coats) == MOST_COATS:
            raise gr.Error(
                f"The limit is {MOST_COATS} repaints; undo one first.", print_exception=False
            )
        x, y = click.index
        return replace(visit, coats=(*visit.coats, visit.preview.coat((x, y), picked(colour))))

    def build(self) -> None:
        visit = self.state()
        with gr.Row():
            with gr.Column(scale=1, min_width=280):
                photo = self.photo_input("intrinsic")
            with gr.Column(scale=2, min_width=280):
                with gr.Row():
                    albedo, shading = (
                        gr.Image(label=name.title(), min_width=140, elem_id=name, **VIEW)
                        for name in ("albedo", "shading")
                    )
                formats = [("PNG", "png"), ("16-bit PNG", "png16"), ("Linear EXR", "exr")]
                format = gr.Radio(formats, value="png", label="Download as")
                files = gr.File(
                    label="Full size",
                    file_count="multiple",
                    interactive=False,
                    elem_id="layers",
                )
        gr.Markdown(WEAKNESS)
        with gr.Row():
            with gr.Column(scale=1, min_width=280):
                lighting = gr.Slider(
                    0,
                    1,
                    1,
                    step=0.05,
                    label="Lighting",
                    info="0 is even light, 1 is as shot",
                    elem_id="lighting",
                )
                colour = gr.ColorPicker(
                    "#2f7fc1", label="Paint", info="Pick a colour, then click a surface"
                )
                undo = gr.Button("Undo the last repaint")
                download = gr.DownloadButton(
                    "Download the edit at full size", variant="primary", interactive=False
                )
            with gr.Column(scale=2, min_width=280):
                edited = gr.Image(label="Click a surface to repaint it", elem_id="edited", **VIEW)

        uploaded = self.on_upload(photo, self.open, [visit, albedo, shading])
        painted = edited.select(self.repaint, [visit, colour], visit, **PRIVATE)
        undone = undo.click(
            lambda now: now and replace(now, coats=now.coats[:-1]), visit, visit, **PRIVATE
        )
        for change in (*uploaded, painted.success, undone.success, lighting.change):
            shown = change(self.preview, [visit, lighting], [edited, download], **LIVE)
            shown.success(self.edited_file, [visit, lighting], download, **LIVE)
        for change in (*uploaded, format.change):
            change(self.layer_files, [visit, format], files, trigger_mode="always_last", **PRIVATE)

        file, layers = (
            gr.File(label="photo", visible=False),
            [gr.File(label=name, visible=False) for name in ("albedo", "shading")],
        )
        gr.Button(visible=False).click(
            self.decompose, [file, format], layers, api_name="decompose", concurrency_id="work"
        )
