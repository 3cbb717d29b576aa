"""The server's half of a tab. The browser's half is in `web/`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import gradio as gr
from gradio_client.utils import encode_file_path

from unshade.cli.plan import output_suffix, stem_of
from unshade.demo.jobs import QUEUE, job
from unshade.demo.workspace import Workspace
from unshade.photo.pixels import Photo
from unshade.photo.read import read_photo

WEB = Path(__file__).parent / "web"
SCRIPTS = ("client.js", "status.js", "files.js", "pointer.js", "editor.js")
MAX_UPLOAD_MB = 100
MAX_BATCH_FILES = 100
Answer = dict[str, Any]
"""JSON for the browser."""


@dataclass(frozen=True)
class Upload:
    """Where the server put a file, and what the visitor calls it."""

    path: str
    orig_name: str | None = None


def file_url(path: Path) -> str:
    """Where Gradio serves a file, relative to the demo's address."""
    return f"gradio_api/file={encode_file_path(path)}"


def download_link(path: Path) -> Answer:
    return {"url": file_url(path), "name": path.name}


class Tab:
    """A task's tab, whose `folder` holds `examples/`, `web/tab.html` and the `scripts`."""

    title: ClassVar[str]
    folder: ClassVar[Path]
    scripts: ClassVar[Sequence[str]] = ("tab.js",)

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.examples = sorted(self.folder.resolve().glob("examples/*.jpg"))

    def actions(self) -> list[Callable[..., Answer]]:
        """The methods that the tab's script calls by name."""
        raise NotImplementedError

    def build_api(self) -> None:
        """Call `endpoint` for each public endpoint."""
        raise NotImplementedError

    def read(self, upload: Upload) -> Photo:
        path = self.workspace.find(upload.path)
        return read_photo(path, upload.orig_name or path.name)

    def result_path(self, upload: Upload, label: str = "") -> Path:
        """Where a download goes: named for the upload, and in its format."""
        source = self.workspace.find(upload.path)
        return self.workspace.new_folder() / f"{stem_of(source)}{label}{output_suffix(source)}"

    def endpoint(self, handler: Callable[..., Any], options: list[Any], *results: str) -> None:
        """Publish `handler(photo, *options)`, which returns a path for each of `results`."""
        with gr.Column(visible=False):
            inputs = [gr.File(label="photo"), *(option.render() for option in options)]
            outputs = [gr.File(label=label) for label in results]
            gr.Button().click(job(handler), inputs, outputs, preprocess=False, **QUEUE)

    def build(self) -> None:
        jobs = {action.__name__: job(action) for action in self.actions()}

        def act(action: str, arguments: dict) -> dict:
            return jobs[action](**arguments)

        own = self.folder / "web"
        scripts = [*(WEB / name for name in SCRIPTS), *(own / name for name in self.scripts)]
        gr.HTML(
            (own / "tab.html").read_text("utf-8"),
            js_on_load="\n".join(script.read_text("utf-8") for script in scripts),
            apply_default_css=False,
            elem_id=self.folder.name,
            elem_classes="editor",
            fn_index=gr.api(act, api_visibility="private", **QUEUE)["id"],
            examples={path.name: file_url(path) for path in self.examples},
            max_upload_mb=MAX_UPLOAD_MB,
            max_batch_files=MAX_BATCH_FILES,
        )
        self.build_api()
