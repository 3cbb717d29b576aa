"""What both tabs of the demo share."""

import contextvars
import functools
import html
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, ParamSpec, TypeVar

import gradio as gr
from gradio import processing_utils

from unshade.cli.plan import output_suffix, stem_of
from unshade.demo.workspace import Workspace
from unshade.errors import PhotoError, UnshadeError, one_line
from unshade.photo.pixels import Photo
from unshade.photo.read import read_photo
from unshade.photo.write import write_photo

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
PRIVATE: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "work"}
"""For the page's own events. All work shares one limit, which bounds memory."""
LIVE: dict[str, Any] = PRIVATE | {"trigger_mode": "always_last", "show_progress": "hidden"}
VIEW: dict[str, Any] = {"interactive": False, "buttons": ["fullscreen"]}
NO_DOWNLOAD: dict[str, Any] = {"value": None, "interactive": False}
JOBS = 2
WORKERS = ThreadPoolExecutor(JOBS)
"""Gradio runs handlers on any of 40 threads, and each would keep a heap of freed pictures."""


def as_text(message: object) -> str:
    """Gradio shows messages as HTML."""
    return html.escape(one_line(message))


def readable(handler: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run on the workers, and show the visitor what they can fix: only a `gr.Error` gets there."""

    @functools.wraps(handler)
    def wrapped(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            work = functools.partial(handler, *args, **kwargs)
            return WORKERS.submit(contextvars.copy_context().run, work).result()
        except UnshadeError as error:
            raise gr.Error(as_text(error), print_exception=False) from None

    return wrapped


def refuse_downloads() -> None:
    """Gradio fetches any URL given in place of a file, and has no setting against it."""

    async def refuse(url: str, cache_dir: str) -> NoReturn:
        raise gr.Error("Upload the photo itself: this demo fetches no URLs.", print_exception=False)

    processing_utils.async_ssrf_protected_download = refuse


class Tab:
    """A tab keeps only small things for each visitor, and reads the upload again for downloads."""

    def __init__(self, workspace: Workspace, examples: Path) -> None:
        self.workspace, self.examples = workspace, examples

    def read(self, upload: str | Path | None) -> Photo:
        if not upload:
            raise PhotoError("Choose a photo first.")
        path = Path(upload).resolve()
        allowed = path.is_relative_to(self.workspace.root) or path.parent == self.examples.resolve()
        if not (allowed and path.is_file()):
            raise PhotoError("That photo is no longer here. Upload it again.")
        return read_photo(path, path.name)

    def result_path(self, upload: Path, label: str) -> Path:
        """Where a download goes: named for the upload, and in its format."""
        return self.workspace.new_folder() / f"{stem_of(upload)}_{label}{output_suffix(upload)}"

    def on_upload(
        self, photo: gr.Image, handler: Callable[..., Any], outputs: list[Any]
    ) -> list[Any]:
        """Run `handler` on each new photo, and return the triggers for what follows it.

        A bad file clears the outputs. Gradio's own reader is skipped, as it gives no message.
        """
        opened = photo.change(handler, photo, outputs, preprocess=False, **LIVE)
        forgotten = opened.failure(lambda: (None,) * len(outputs), None, outputs, **PRIVATE)
        return [opened.success, forgotten.then]

    def show(self, photo: Photo) -> str:
        """A preview file. Given pixels, Gradio would drop the colour profile."""
        name = "preview.jpg" if photo.alpha is None else "preview.png"
        return str(write_photo(replace(photo, exif=b""), self.workspace.new_folder() / name))

    def photo_input(self, name: str) -> gr.Image:
        photo = gr.Image(
            label="Photo",
            type="filepath",
            image_mode=None,
            sources=["upload", "clipboard", "webcam"],
            webcam_options=gr.WebcamOptions(mirror=False),
            height=280,
            buttons=[],
            elem_id=f"{name}-photo",
        )
        gr.set_static_paths([self.examples])
        files = [str(path) for path in sorted(self.examples.glob("*.jpg"))]
        gr.Examples(
            files, photo, cache_examples=False, api_visibility="private", elem_id=f"{name}-examples"
        )
        return photo

    def state(self) -> gr.State:
        return gr.State(time_to_live=self.workspace.seconds)
